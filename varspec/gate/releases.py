"""Compares two saved runs. The older stands in for a baseline, and is judged against as one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from varspec.causes import axes_of
from varspec.errors import SetupError
from varspec.gate.baseline import Baseline, Claim, Entry, Hole, Runner, Sign
from varspec.gate.fates import revealed
from varspec.gate.judging import judge
from varspec.gate.patterns import EVERY, ID, Pattern, word
from varspec.gate.pinning import as_of, was_corrected
from varspec.protocol.lineage import are_alike
from varspec.results import (
    BY,
    Change,
    ChangeKind,
    Finding,
    Known,
    Profile,
    Report,
    Result,
    Run,
    Verdict,
)
from varspec.versions import oldest

_Fact = TypeVar("_Fact")
_Cases = Mapping[tuple[str, str], Result]
_BEFORE_ANY_EXPIRY = date.min


def compare(old: Report, new: Report) -> list[Change]:
    """The red changes are regressions: unlike a gate, nobody has to accept a fix or a choice.

    A red one that is `revealed` may be a regression, and the two runs cannot tell.
    """
    if not are_alike(old.adapter, new.adapter):
        raise SetupError(
            f"the reports are of different adapters, {old.adapter.name} and "
            f"{new.adapter.name}; `varspec report A.json B.json --html FILE` compares frameworks"
        )
    if not (old.results and new.results):  # A run may have ended before it loaded its adapter.
        return []
    pin = oldest([old.spec_version, new.spec_version])
    pinned = filter(None, (as_of(result, pin) for result in old.results))
    before = {(r.clause, r.case): r for r in pinned if r.verdict is not Verdict.ERROR}
    baseline = as_baseline(old, before.values(), pin)
    gate = judge(new, baseline, allow_fixed=True, accept="", today=_BEFORE_ANY_EXPIRY).gate
    assert gate is not None
    ran = {(result.clause, result.case): result for result in new.results}
    gone = [result for at, result in before.items() if at not in ran and new.run.has_every_case]
    changes = []
    for change in gate.changes:
        was = before.get((change.clause, change.case))
        if change.kind.shows_finding and change.signature:
            now = ran[change.clause, change.case]
            changes.append(_weighed(change, was or _split_from(change, gone), now, old, new.run))
        elif was is not None or (change.clause, change.case) not in ran:
            changes.append(replace(change, red=change.red and change.kind is not ChangeKind.CHOICE))
    if old.adapter.shapes is None and not any(c.kind is ChangeKind.LOST for c in changes):
        changes += _vanished(before, new, pin, is_fixed=old.run.profile is Profile.GATE)
    return changes


def as_baseline(report: Report, results: Iterable[Result], pin: str) -> Baseline:
    results = list(results)
    signs = _by_case((r, Sign.of(f, pin)) for r in results for f in r.breaches)
    claims = tuple(
        Claim(clause, cases, frozenset([sign.symptom]), frozenset([sign.example_class]))
        for clause, found in signs.items()
        for sign, cases in found.items()
    )
    return Baseline(
        path=Path(),
        adapter=report.adapter.name,
        adapter_line=0,
        spec=pin,
        runners=(Runner.of(report.adapter, report.environment, pin),),
        choices=_by_case((r, r.choice) for r in results if r.choice),
        gaps=_by_case((r, hole) for r in results for hole in Hole.all_of(r)),
        entries=(Entry(Known(status="bug", reason=""), claims),),
        calls={(r.clause, r.case, Sign.of(f, pin)): f.routes for r in results for f in r.breaches},
    )


def _by_case(facts: Iterable[tuple[Result, _Fact]]) -> dict[str, dict[_Fact, frozenset[Pattern]]]:
    """By clause and fact, a pattern that lists the cases."""
    ids: dict[str, dict[_Fact, list[str]]] = defaultdict(lambda: defaultdict(list))
    for result, fact in facts:
        ids[result.clause][fact].append(result.case)
    return {
        clause: {fact: frozenset([EVERY.where(ID, cases)]) for fact, cases in found.items()}
        for clause, found in ids.items()
    }


def _weighed(change: Change, was: Result | None, now: Result, old: Report, run: Run) -> Change:
    """A finding is no regression if the old run cannot have had it. `run` is the new one's."""
    findings = {finding.signature: finding for finding in now.breaches}
    finding = findings[change.signature]
    sign = Sign(finding.symptom, word(finding.example_class))
    why = _why_unsought(finding, sign, was, old, run)
    if change.kind is ChangeKind.NEW_FINDING and why:
        return revealed(now, finding, why, red=False)
    if change.kind is ChangeKind.NEW_FINDING and was and was.case != now.case:
        return revealed(now, finding, "its case has been split", red=True)
    gone = (Sign.parse(each) for each in change.before if each not in findings)
    got_further = not finding.is_fatal and any(s.ends_example and s.may_hide(sign) for s in gone)
    return replace(change, red=change.red and not (why or got_further))


def _why_unsought(finding: Finding, sign: Sign, was: Result | None, old: Report, run: Run) -> str:
    """What only a saved run can tell, and no baseline."""
    if was is None or not (was.verdict in (Verdict.PASS, Verdict.FAIL) or was.examples):
        return "the case did not run"
    if finding.known is not None and finding.known.status == "flaky":
        return "it comes and goes"
    if finding.drawn and not _have_same_draws(old.run, run):
        return "its example was not drawn"
    is_by_new_route = sign.example_class.partition(BY)[2] not in ("", *old.adapter.routes)
    return "its examples did not run" if is_by_new_route or sign.is_left_out(was) else ""


def _split_from(change: Change, gone: Iterable[Result]) -> Result | None:
    """The old case of which a further axis has made this one, unless it had the finding too."""
    axes = axes_of(change.case).items()
    for was in gone:
        if was.clause == change.clause and axes_of(was.case).items() < axes:
            return None if change.signature in (f.signature for f in was.breaches) else was
    return None


def _have_same_draws(old: Run, new: Run) -> bool:
    """Whether the old run tried all that the new one drew. A budget draws what time allows."""
    repeatable = old.profile is Profile.DEEP and old.budget is None and new.budget is None
    return repeatable and (old.seed, old.draws) == (new.seed, new.draws)


def _vanished(before: _Cases, new: Report, pin: str, *, is_fixed: bool) -> Iterator[Change]:
    """A report that is too old to describe its adapter in full still lists its cases.

    `is_fixed` says that it counts no drawn examples.
    """
    after = {(result.clause, result.case): as_of(result, pin) for result in new.results}
    due = (
        {clause.id for clause in new.clauses} if new.complete and new.run.has_every_case else set()
    )
    for (clause, case), was in before.items():
        now, message = after.get((clause, case)), ""
        if (clause, case) not in after:
            is_due = clause in due and set(was.devices) <= set(new.adapter.devices)
            message = "the case no longer runs" if is_due and was.examples else ""
        elif is_fixed and now and not now.reason and 0 < now.examples < was.examples:
            message = "the case has lost examples"
        if message:
            red = not was_corrected(clause, pin, new.adapter)
            yield Change(kind=ChangeKind.LOST, clause=clause, case=case, message=message, red=red)
