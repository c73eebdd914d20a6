"""The one comparison: of a run with a baseline, or with an older run that stands in for one.

Each case is judged alone, so neither the order of cases nor their split into shards can matter.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timezone
from functools import cached_property

from msgspec.structs import replace

from varspec import clauses
from varspec.errors import SetupError
from varspec.gate.baseline import ANY, Baseline, Entry, Gap, Hole, Sign
from varspec.gate.fates import Fates, change_of, revealed
from varspec.gate.inheritance import Parent
from varspec.gate.patterns import Point, point
from varspec.gate.pinning import as_of, was_corrected
from varspec.gate.support import NOTHING_COMPARED, Support
from varspec.results import (
    INTERMITTENT,
    AdapterInfo,
    Change,
    ChangeKind,
    Environment,
    Finding,
    Gate,
    Report,
    Result,
    Verdict,
)

_Claimed = dict[Sign, Entry]


def judge(
    report: Report, baseline: Baseline, *, allow_fixed: bool, accept: str, today: date | None = None
) -> Report:
    """The report with its `gate` and each finding's `known` filled in."""
    support = Support.of(baseline, report.adapter, report.environment)
    judge = _Judge(baseline, support, allow_fixed, today or day_of(report))
    judged = [judge.case(result) for result in report.results]
    selected = {"", *(clause.id for clause in report.clauses)}
    changes = [c for c in support.changes(report.spec_version) if c.clause in selected]
    points = (point(result.case, support.now.selectors) for result in report.results)
    if report.results and not any(map(support.is_on_recorded_devices, points)):
        changes += [] if NOTHING_COMPARED in changes or report.run.shard else [NOTHING_COMPARED]
    changes += (change for _, changes in judged for change in changes)
    gate = Gate(baseline=str(baseline.path), changes=tuple(changes), accept=accept)
    return replace(report, results=tuple(result for result, _ in judged), gate=gate)


def judge_result(
    result: Result,
    baseline: Baseline,
    info: AdapterInfo,
    environment: Environment,
    *,
    allow_fixed: bool,
) -> tuple[Result, list[Change]]:
    """One case with its known findings marked, and how it differs from the baseline today."""
    support = Support.of(baseline, info, environment)
    return _Judge(baseline, support, allow_fixed, datetime.now(timezone.utc).date()).case(result)


def judge_support(baseline: Baseline, info: AdapterInfo, environment: Environment) -> list[Change]:
    """What the adapter has lost or gained, which no result of a case can show."""
    return Support.of(baseline, info, environment).changes(clauses.spec_version())


def day_of(report: Report) -> date:
    try:
        return date.fromisoformat(report.run.started[:10])
    except ValueError:
        raise SetupError("a report is damaged: its `started` is no date; repeat the run") from None


@dataclass(frozen=True)
class _Judge:
    baseline: Baseline
    support: Support
    allow_fixed: bool
    today: date

    @cached_property
    def _parent(self) -> Parent:
        return Parent(self.baseline.parent, self.support.info)

    def case(self, result: Result) -> tuple[Result, list[Change]]:
        support = self.support
        if result.verdict is Verdict.ERROR or support.may_need_idle_device(result):
            return result, []
        at = point(result.case, support.now.selectors)
        # A pattern was only ever checked against the cases that existed when it was written.
        is_new_case = support.uses_gain(at)
        claims = [] if is_new_case else list(self.baseline.claimed(result.clause, at))
        claimed = dict(reversed(claims))  # The first entry wins.
        findings = tuple(self._marked(result, f, claimed) for f in result.findings)
        result = replace(result, findings=findings)
        old = as_of(result, support.pin) if support.is_on_recorded_devices(at) else None
        new = [f for f in result.breaches if not self._marked(result, f, claimed).known]
        held = [f for f in new if f.example_class == INTERMITTENT or (old and self._holds(old, f))]
        fates = Fates(old or result, at, claimed, self.baseline, support, self.allow_fixed)
        changes = [
            fates.of_unknown(f) if f in held else revealed(result, f, self._why_new(at), red=False)
            for f in new
        ]
        if old is None or is_new_case:
            return result, changes
        changes += self._expired(old, claims)
        if result.has_broken_route and any(
            support.is_by_gained_route(name) for name in result.blocked if name not in old.blocked
        ):
            changes.append(change_of(ChangeKind.BLOCKED, result, f"newly blocked: {result.reason}"))
        if not any(finding.is_fatal for finding in held):  # What a crash hides is not gone.
            is_corrected = was_corrected(result.clause, support.pin, support.info)
            for change in self._differences(old, at, fates):
                changes.append(self._excused(change, at) if is_corrected else change)
        return result, changes

    def _holds(self, old: Result, finding: Finding) -> bool:
        """A route that the user's adapter has gained is judged at once, whatever the pin."""
        return finding in old.breaches or self.support.is_by_gained_route(finding.example_class)

    def _why_new(self, at: Point) -> str:
        if self.support.is_on_recorded_devices(at):
            return f"it is newer than specification {self.support.pin}"
        return "its device is not recorded"

    def _marked(self, result: Result, finding: Finding, claimed: _Claimed) -> Finding:
        sign = Sign.of(finding, self.support.pin)
        entry = claimed.get(sign) or self._parent.entry(result, finding)
        if sign.example_class == INTERMITTENT:
            entry = self.baseline.flaky(sign, self.support.now.selectors, self.today)
        return replace(finding, known=entry.known if entry else None)

    def _excused(self, change: Change, at: Point) -> Change:
        """A corrected clause may demand less, and give an option to what it called a breach."""
        if change.kind is ChangeKind.CHOICE and self.baseline.options(change.clause, at):
            return change
        return replace(change, red=False, message=f"{change.message} (the clause was corrected)")

    def _expired(self, result: Result, claims: list[tuple[Sign, Entry]]) -> Iterator[Change]:
        for entry in dict.fromkeys(entry for _, entry in claims):
            if entry.has_expired(self.today):
                message = (
                    f"a flaky entry expired on {entry.expires}: mend it, or give it a later "
                    f"`expires` ({entry.known.reason})"
                )
                yield change_of(ChangeKind.EXPIRED, result, message)

    def _differences(self, result: Result, at: Point, fates: Fates) -> Iterator[Change]:
        now = Gap.of(result)
        if now is None:
            return
        had, has = self.baseline.holes(result.clause, at), Hole.all_of(result)
        was = max((hole.gap for hole in had), default=Gap.NONE)
        is_worse = now > was
        if now != was:
            yield self._gap_change(result, was, now)
        elif now is Gap.PARTLY_BLOCKED and Hole(now, ANY) not in had | has:
            if is_worse := bool(has - had):
                message = f"newly blocked on {_classes(has - had)}: {result.reason}"
                yield change_of(ChangeKind.BLOCKED, result, message)
            if had - has:
                yield self._unblocked(result, f"no longer blocked on {_classes(had - has)}")
        if not is_worse and now < Gap.BLOCKED:  # What a case did not get to see is not gone.
            yield from fates.of_gone()
            if was < Gap.BLOCKED:
                yield from _changed_choice(result, self._options(result, at))

    def _options(self, result: Result, at: Point) -> list[str]:
        if own := self.baseline.options(result.clause, at):
            return own
        inherited = self._parent.options(result)
        return [option for option in inherited if option == result.choice] or inherited

    def _gap_change(self, result: Result, was: Gap, now: Gap) -> Change:
        if now > was:
            kind = ChangeKind.LOST if now is Gap.UNSUPPORTED else ChangeKind.BLOCKED
            return change_of(kind, result, f"newly {_words(now)}: {result.reason}")
        message = f"no longer {_words(was)}" + (f", but {_words(now)}" if now else "")
        if was is Gap.UNSUPPORTED:
            return change_of(ChangeKind.GAINED, result, message, red=False)
        return self._unblocked(result, message)

    def _unblocked(self, result: Result, message: str) -> Change:
        """A case that now runs only to fail is not fixed."""
        kind = ChangeKind.GAINED if result.breaches else ChangeKind.FIXED
        return change_of(kind, result, message, red=not self.allow_fixed)


def _changed_choice(result: Result, recorded: list[str]) -> Iterator[Change]:
    if recorded != ([result.choice] if result.choice else []):
        was = " and ".join(recorded) or "not recorded"
        message = f"the choice was {was}, and is now {result.choice or 'none of the options'}"
        yield change_of(ChangeKind.CHOICE, result, message)


def _classes(holes: set[Hole]) -> str:
    return ", ".join(sorted(hole.example_class for hole in holes))


def _words(gap: Gap) -> str:
    return gap.key.replace("-", " ")
