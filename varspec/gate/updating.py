"""Brings a baseline up to date with a run."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path

import filelock

from varspec import clauses
from varspec.causes import Sighting, causes, rank, sightings
from varspec.errors import SetupError
from varspec.files import write_atomically
from varspec.gate import reasons, writing
from varspec.gate.baseline import DRAWN, GAPS, Baseline, Entry, Gap, Hole, Runner, Sign
from varspec.gate.document import Document
from varspec.gate.folding import Ran, as_set
from varspec.gate.inheritance import Parent
from varspec.gate.judging import day_of, judge
from varspec.gate.patterns import EVERY, PYTHON_AXIS, SELECTORS, Pattern, any_matches, point
from varspec.gate.pinning import as_of, symptom_as_of
from varspec.gate.reading import read
from varspec.gate.source import Source
from varspec.gate.support import Support, check_adapter, check_devices
from varspec.results import BY, INTERMITTENT, Change, Finding, Known, Report, Result
from varspec.versions import is_newer, key

_LOCK_SECONDS = 120
_FLAKY_FOR = timedelta(days=30)


def obstacle_to_recording(report: Report) -> str:
    """Why no baseline may record the run, and what to do. Empty if one may."""
    if not report.complete:
        why = report.incomplete_reason or "not every case ran"
        return f"the run is incomplete ({why}): mend that first"
    if report.run.cut_short:
        return f"the run was cut short ({report.run.cut_short})"
    if report.run.subset:
        return f"the run has only {report.run.subset}: run the others too"
    return ""


def update_baseline(path: Path, report: Report, extends: Path | None = None) -> str:
    return record_runs(path, [report], extends)


def record_runs(path: Path, reports: Sequence[Report], extends: Path | None = None) -> str:
    """Record all the runs in the file or none, and say what that changed. It need not exist yet.

    With `extends`, the file from now on leaves out what that baseline holds.
    """
    for obstacle in filter(None, map(obstacle_to_recording, reports)):
        raise SetupError(f"{path} was not updated, since {obstacle}")
    # A lock that is a file's mere existence holds on a shared disk too, and leaves nothing behind.
    lock = f"{os.path.realpath(path)}.lock"
    try:
        with filelock.SoftFileLock(lock, timeout=_LOCK_SECONDS):
            return _update(path, reports, extends)
    except filelock.Timeout:
        raise SetupError(
            f"{path} was not updated, since it is locked: if no other update runs, remove {lock}"
        ) from None
    except OSError as error:
        raise SetupError(f"cannot lock {path}: {error.strerror}; name another place") from None


def _update(path: Path, reports: Sequence[Report], extends: Path | None) -> str:
    is_new = not path.exists()
    source = Source(path, "") if is_new else Source.read(path)
    document = writing.blank(reports[0]) if is_new else source.document()
    before = str(document)
    if extends is not None:
        if os.path.realpath(extends) == os.path.realpath(path):
            raise SetupError(f"{path} cannot extend itself: name the parent's baseline")
        document.tables[0].set("extends", Path(os.path.relpath(extends, path.parent)).as_posix())
    old = new = read(source, document)
    for report in reports:
        _record(source, document, new, report)
        document = Document(str(document))
        new = read(source, document)  # never write what cannot be read back
    for report in reports[:-1]:
        _require_green(new, report)
    text, rest = str(document), "".join(dict.fromkeys(_left_out(new, r) for r in reports))
    if text == before:
        return f"{path} is up to date.{rest}"
    write_atomically(path, source.encode(text))
    if is_new:
        return f"Created {path}.{_to_review(old, new)}{rest}"
    accepted = _accepted(old, new, reports)
    rest += _other_pythons(new, reports) if accepted else ""
    return f"Updated {path}{accepted}.{_to_review(old, new)}{rest}"


def _record(source: Source, document: Document, old: Baseline, report: Report) -> None:
    check_adapter(old, report.adapter)
    check_devices(old, report.adapter, report.environment)
    support = Support.of(old, report.adapter, report.environment)
    whole = not report.run.clauses and not _is_shard(report)
    runner = support.updated(spec=report.spec_version, whole=whole)
    for finding in (finding for result in report.results for finding in result.findings):
        # Recording the route without this finding would take the finding out of the gate.
        if support.is_by_gained_route(finding.example_class) and is_newer(
            finding.since, runner.spec
        ):
            raise SetupError(
                f"{old.path} was not updated, since specification {runner.spec} cannot record "
                f"{finding.signature}: update from a run of every case, which adopts a newer one"
            )
    writing.set_runner(document, old, runner)
    _record_results(document, read(source, document), report, support.pin)


def _require_green(baseline: Baseline, report: Report) -> None:
    """A later run must not undo what an earlier one has recorded."""
    for change in _changes(report, baseline):
        if change.red:
            place = f" in {change.clause} [{change.case}]" * bool(change.case)
            raise SetupError(
                f"{baseline.path} was not updated, since the runs contradict each other{place} "
                f"({change.kind}: {change.message}): give one run of each kind of machine"
            )


def _is_shard(report: Report) -> bool:
    return report.run.shard is not None and report.run.shard[1] > 1


def _record_results(document: Document, baseline: Baseline, report: Report, old_pin: str) -> None:
    support = Support.of(baseline, report.adapter, report.environment)
    by_clause = defaultdict(list)
    pinned = filter(None, (as_of(result, support.pin) for result in report.results))
    for result in sorted(pinned, key=lambda result: result.case):
        at = point(result.case, support.now.selectors)
        if support.is_on_recorded_devices(at) and not support.may_need_idle_device(result):
            by_clause[result.clause].append((result, at))
    drafts = [_Draft.of(entry) for entry in baseline.entries]
    parent, numbers = Parent(baseline.parent, report.adapter), _causes(report, baseline)
    for clause in (id for id in clauses.all_clauses() if id in by_clause):
        results, points = zip(*by_clause[clause], strict=True)
        ran = Ran(points, baseline.runners, support.idle_devices, is_shard=_is_shard(report))
        update = _ClauseUpdate(clause, results, ran, support, parent, old_pin, numbers)
        update.record_gaps(document, baseline)
        update.record_choices(document, baseline)
        update.record_findings(drafts, day_of(report))
    count = len(baseline.entries)
    drafts[count:] = sorted(drafts[count:], key=lambda draft: draft.cause)
    drafts += _flaky(baseline, support, report)
    writing.set_entries(document, [(draft.finished(), draft.revised) for draft in drafts])


def _causes(report: Report, baseline: Baseline) -> dict[tuple[str, str, Sign], int]:
    """For each finding that the baseline does not know, its cause. The worst has the number 0."""
    pin = Support.of(baseline, report.adapter, report.environment).pin
    judged = judge(report, baseline, allow_fixed=False, accept="")
    unknown = (sighting for sighting in sightings(judged.results) if not sighting[1].known)
    return {
        (result.clause, result.case, Sign.of(finding, pin)): number
        for number, cause in enumerate(causes(unknown))
        for result, finding in cause.members
    }


def _flaky(baseline: Baseline, support: Support, report: Report) -> Iterable[_Draft]:
    """An entry for each intermittent death that none claims. The next run may well not have it."""
    today, runner = day_of(report), support.now.selectors
    cases = EVERY
    if len({each.machine for each in baseline.runners}) > 1:
        cases = Pattern(frozenset((axis, frozenset([value])) for axis, value in runner.items()))
        cases = cases.whatever(PYTHON_AXIS)
    drafts = {}
    for result in report.results:
        for finding in result.findings:
            sign = Sign.of(finding, support.pin)
            if sign.example_class == INTERMITTENT and not baseline.flaky(sign, runner, today):
                entry = Entry(Known(status="flaky", reason=finding.message), (), today + _FLAKY_FOR)
                drafts[sign] = _Draft(entry, revised={result.clause: {sign: frozenset([cases])}})
    return drafts.values()


@dataclass(eq=False)
class _Draft:
    """An entry while it is being revised."""

    entry: Entry
    claimed: dict[str, writing.Claimed] = field(default_factory=dict)
    """By clause."""
    revised: dict[str, writing.Claimed] = field(default_factory=dict)
    """Only for the clauses in which something changed."""
    seen: dict[reasons.Subject, Sighting] = field(default_factory=dict)
    """For each finding that it claims and the run shows, the best example."""
    cause: int = -1
    """For a new entry, the number of the cause that it is for."""

    @classmethod
    def of(cls, entry: Entry) -> _Draft:
        draft = cls(entry)
        for claim in entry.claims:
            claimed = draft.claimed.setdefault(claim.clause, {})
            claimed |= {sign: claimed.get(sign, frozenset()) | claim.cases for sign in claim.signs}
        return draft

    def finished(self) -> Entry:
        claimed = self.claimed | self.revised
        subjects = [(clause, sign) for clause, signs in claimed.items() for sign in signs]
        return reasons.refreshed(self.entry, subjects, self.seen)


@dataclass(frozen=True)
class _ClauseUpdate:
    clause: str
    results: Sequence[Result]
    ran: Ran
    support: Support
    parent: Parent
    old_pin: str
    """The version by which the entries name their symptoms, if this update adopts a newer one."""
    causes: Mapping[tuple[str, str, Sign], int]

    def record_gaps(self, document: Document, baseline: Baseline) -> None:
        old = baseline.gaps.get(self.clause, {})
        holes = [Hole.all_of(result) for result in self.results]
        new = {}
        for hole in {*old}.union(*holes):
            cases = old.get(hole, frozenset())
            wanted = as_set(hole in each for each in holes)
            new[hole] = self.ran.revise(
                cases, wanted | self.ran.matching(cases) & self._with_gap(None)
            )
        for gap in GAPS:
            revised = {hole: cases for hole, cases in new.items() if hole.gap is gap}
            if any(cases != old.get(hole, frozenset()) for hole, cases in revised.items()):
                by_class = {hole.example_class: cases for hole, cases in revised.items()}
                writing.set_gap(document, gap, self.clause, by_class)

    def record_choices(self, document: Document, baseline: Baseline) -> None:
        old = baseline.choices.get(self.clause, {})
        free = self._with_gap(Gap.BLOCKED, Gap.UNSUPPORTED)  # their choices are never compared
        judged = self._with_gap(Gap.NONE, Gap.PARTLY_BLOCKED)
        inherited = as_set(r.choice in self.parent.options(r) for r in self.results)
        new = {}
        for option in dict.fromkeys([*old, *sorted({r.choice for r in self.results if r.choice})]):
            cases = old.get(option, frozenset())
            taking = as_set(result.choice == option for result in self.results) & judged
            wanted = taking & ~inherited | self.ran.matching(cases) & self._with_gap(None)
            if revised := self.ran.revise(cases, wanted, free | taking & inherited):
                new[option] = revised
        if new != old:
            writing.set_choice(document, self.clause, new)

    def record_findings(self, drafts: list[_Draft], today: date) -> None:
        """Revise the entries, and add new ones for the findings that none explains."""
        seen: dict[Sign, int] = defaultdict(int)
        for n, sign, _ in self._findings():
            seen[sign] |= 1 << n
        wanted = {draft: self._still_true(draft, seen, today) for draft in drafts}
        for sign, cases in sorted(seen.items()):
            for claims in wanted.values():
                cases &= ~claims.get(sign, 0)
            for n in (n for n in range(len(self.results)) if cases >> n & 1):
                claims = wanted.setdefault(self._home(sign, n, drafts, today), {})
                claims[sign] = claims.get(sign, 0) | 1 << n
        for draft, claims in wanted.items():
            if draft.entry.expires is None or draft.entry.has_expired(today):
                self._revise(draft, claims)
            self._note_sightings(draft, claims)

    def _still_true(self, draft: _Draft, seen: dict[Sign, int], today: date) -> dict[Sign, int]:
        """For each sign that the entry claims, the cases in which the run has not refuted it."""
        claimed = draft.claimed.get(self.clause, {})
        if draft.entry.has_expired(today) or not claimed:
            return dict.fromkeys(claimed, 0)
        unseen = self._with_gap(None, Gap.BLOCKED)
        claims = {sign: self.ran.matching(cases) for sign, cases in claimed.items()}
        for sign in claims:
            if draft.entry.expires is None and sign.example_class != DRAWN:
                left_out = as_set(map(sign.is_left_out, self.results))
                claims[sign] &= seen.get(sign, 0) | unseen | left_out
        return claims

    def _revise(self, draft: _Draft, claims: dict[Sign, int]) -> None:
        old = draft.claimed.get(self.clause, {})
        new = {sign: self.ran.revise(old.get(sign, frozenset()), claims[sign]) for sign in claims}
        if new != old:
            draft.revised[self.clause] = {sign: cases for sign, cases in new.items() if cases}

    def _home(self, sign: Sign, n: int, drafts: list[_Draft], today: date) -> _Draft:
        """The entry for a new finding: one that explains it already, or else a new one."""
        at = point(self.results[n].case, self.support.now.selectors)
        known = Known(status="bug", reason="")
        cause = self.causes.get((self.clause, self.results[n].case, sign), -1)
        former = Sign(symptom_as_of(sign.symptom, self.old_pin), sign.example_class)
        plain = Sign(former.symptom, sign.example_class.partition(BY)[0])  # by the case's own route
        for draft in drafts:
            entry, claimed = draft.entry, draft.claimed.get(self.clause, {})
            cases = [pattern for each in (sign, former, plain) for pattern in claimed.get(each, ())]
            if entry.expires is None and any_matches(_on_any_runner(cases), at):
                return draft
            if entry.has_expired(today) and any_matches(cases, at):
                known = Known(status="bug", reason=entry.known.reason, link=entry.known.link)
        for draft in drafts:
            symptoms = {other.symptom for other in draft.claimed.get(self.clause, {})}
            # That a symptom has spread may well be the same bug, but was hardly the same design.
            has_spread = draft.entry.known.status == "bug" and sign.symptom in symptoms
            is_its_cause = draft.entry.known == known and (known.reason or draft.cause == cause)
            if is_its_cause or (has_spread and not known.reason):
                return draft
        drafts.append(_Draft(Entry(known, ()), cause=cause))
        return drafts[-1]

    def _note_sightings(self, draft: _Draft, claims: dict[Sign, int]) -> None:
        for n, sign, finding in self._findings() if claims else ():
            if claims.get(sign, 0) >> n & 1:
                subject, sighting = (self.clause, sign), (self.results[n], finding)
                draft.seen[subject] = min(draft.seen.get(subject, sighting), sighting, key=rank)

    def _findings(self) -> Iterator[tuple[int, Sign, Finding]]:
        """Each with the number of its case, but for the parent's and those of no case."""
        for n, result in enumerate(self.results):
            for finding in result.breaches:
                if finding.example_class != INTERMITTENT and not self.parent.entry(result, finding):
                    yield n, Sign.of(finding, self.support.pin), finding

    def _with_gap(self, *gaps: Gap | None) -> int:
        return as_set(Gap.of(result) in gaps for result in self.results)


def _on_any_runner(patterns: Iterable[Pattern]) -> Iterator[Pattern]:
    return (pattern.whatever(*SELECTORS) for pattern in patterns)


def _changes(report: Report, baseline: Baseline) -> tuple[Change, ...]:
    gate = judge(report, baseline, allow_fixed=False, accept="").gate
    assert gate is not None
    return gate.changes


def _accepted(old: Baseline, new: Baseline, reports: Sequence[Report]) -> str:
    had, left = ({c for report in reports for c in _changes(report, b)} for b in (old, new))
    kinds = Counter(str(change.kind) for change in had - left)
    parts = [f"{count} {kind}" for kind, count in sorted(kinds.items())]
    if new.spec != old.spec:
        parts.append(f"specification {new.spec}")
    return f": accepted {', '.join(parts)}" if parts else ""


def _to_review(old: Baseline, new: Baseline) -> str:
    had = {entry.known for entry in old.entries}
    count = sum(entry.known not in had for entry in new.entries)
    noun = "entry" if count == 1 else "entries"
    return f" Review the status and reason of {count} {noun}." if count else ""


def _other_pythons(new: Baseline, reports: Sequence[Report]) -> str:
    ran = [Runner.of(report.adapter, report.environment, new.spec) for report in reports]
    recorded = {r.python for r in new.runners if r.machine in {each.machine for each in ran}}
    if others := ", ".join(sorted(recorded - {each.python for each in ran}, key=key)):
        return f"\nNothing has changed for Python {others}: update there too, or accept its run."
    return ""


def _left_out(new: Baseline, report: Report) -> str:
    support = Support.of(new, report.adapter, report.environment)
    names = [name for name in support.now.devices if name not in support.recorded.devices]
    if support.recorded.spec != report.spec_version:
        names.append(f"specification {report.spec_version}")
    if not names:
        return ""
    return f"\nNot adopted: {', '.join(names)}. That takes a run of every case on every device."
