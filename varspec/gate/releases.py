"""Compares two saved runs. The older stands in for a baseline, and is judged against as one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from varspec.errors import SetupError
from varspec.gate.baseline import Baseline, Claim, Entry, Hole, Runner, Sign
from varspec.gate.fates import revealed
from varspec.gate.judging import judge
from varspec.gate.patterns import EVERY, ID, Pattern, word
from varspec.gate.pinning import as_of, was_corrected
from varspec.protocol.lineage import stands_for
from varspec.results import (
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
_OF_A_FINDING = (ChangeKind.NEW_FINDING, ChangeKind.CHANGED, ChangeKind.REVEALED)


def compare(old: Report, new: Report) -> list[Change]:
    """The red changes are regressions: unlike a gate, nobody has to accept a fix or a choice."""
    pairs = (old.adapter, new.adapter), (new.adapter, old.adapter)
    if not any(one.name in stands_for(other) for one, other in pairs):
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
    gate = judge(
        new, baseline, allow_fixed=True, accept="", today=date.min
    ).gate  # No entry expires.
    assert gate is not None
    same_draws = _have_same_draws(old.run, new.run)
    ran = {(result.clause, result.case): result for result in new.results}
    changes = []
    for change in gate.changes:
        was = before.get((change.clause, change.case))
        if change.kind in _OF_A_FINDING and change.signature:
            now = ran[change.clause, change.case]
            changes.append(_weighed(change, was, now, same_draws=same_draws))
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


def _weighed(change: Change, old: Result | None, new: Result, *, same_draws: bool) -> Change:
    """A finding is a regression only if the old run looked for it, and so was without it."""
    findings = {finding.signature: finding for finding in new.breaches}
    finding = findings[change.signature]
    sign = Sign(finding.symptom, word(finding.example_class))
    why = _why_unsought(finding, sign, old, same_draws=same_draws)
    if change.kind is ChangeKind.NEW_FINDING and why:
        return revealed(new, finding, why, red=False)
    gone = (Sign.parse(each) for each in change.before if each not in findings)
    got_further = not finding.is_fatal and any(s.ends_example and s.may_hide(sign) for s in gone)
    is_news = not (why or got_further or change.kind is ChangeKind.REVEALED)
    return replace(change, red=change.red and is_news)


def _why_unsought(finding: Finding, sign: Sign, old: Result | None, *, same_draws: bool) -> str:
    """What only a saved run can tell, and no baseline."""
    if old is None or not (old.verdict in (Verdict.PASS, Verdict.FAIL) or old.examples):
        return "the case did not run"
    if finding.known is not None and finding.known.status == "flaky":
        return "it comes and goes"
    if finding.drawn and not same_draws:
        return "its example was not drawn"
    return "its examples did not run" if sign.is_left_out(old) else ""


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
