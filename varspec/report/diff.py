"""Compares two runs of one adapter. Only what both judged can be a regression."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from varspec.errors import SetupError
from varspec.report.breaches import findings
from varspec.report.text import count, one_line
from varspec.results import AdapterInfo, Change, ChangeKind, Profile, Report, Result, Run, Verdict


@dataclass(frozen=True)
class Diff:
    old: Report
    new: Report
    changes: list[Change]
    """The red ones are regressions."""
    compared: int
    """How many cases both runs have."""

    @property
    def doubt(self) -> str:
        """Why finding no regression would not mean that there is none."""
        for age, report in (("old", self.old), ("new", self.new)):
            if not report.complete:
                return f"the {age} run is incomplete: {report.incomplete_reason}"
        return "" if self.compared else "the runs have no case in common"

    @property
    def tally(self) -> str:
        """By clauses and capabilities: by cases, one cause would count hundreds of times."""
        regressions = {change.clause or change.message for change in self.changes if change.red}
        fixes, choices = (
            {change.clause for change in self.changes if change.kind is kind}
            for kind in (ChangeKind.FIXED, ChangeKind.CHOICE)
        )
        return (
            f"{count(len(regressions), 'regression')}, {count(len(fixes), 'clause')} with a fix, "
            f"{count(len(choices), 'changed choice')}"
        )

    @property
    def exit_status(self) -> int:
        return 1 if any(change.red for change in self.changes) else 3 if self.doubt else 0


def compare(old: Report, new: Report) -> Diff:
    if old.adapter.name != new.adapter.name:
        names = one_line(f"{old.adapter.name} and {new.adapter.name}")
        raise SetupError(
            f"the reports are of different adapters, {names}; "
            "`varspec report A.json B.json --html FILE` compares frameworks"
        )
    same_draws = _have_same_draws(old.run, new.run)
    before = {(result.clause, result.case): result for result in old.results}
    changes = list(_support(old.adapter, new.adapter))
    for result in new.results:
        changes += _case(before.get((result.clause, result.case)), result, same_draws)
    compared = sum((result.clause, result.case) in before for result in new.results)
    return Diff(old, new, changes, compared)


def _have_same_draws(old: Run, new: Run) -> bool:
    """Whether the old run tried all that the new one drew. A budget draws what time allows."""
    repeatable = old.profile is Profile.DEEP and old.budget is None and new.budget is None
    return repeatable and (old.seed, old.draws) == (new.seed, new.draws)


def _support(old: AdapterInfo, new: AdapterInfo) -> Iterator[Change]:
    if not (old.routes and new.routes):  # a run that ended before it had loaded the adapter
        return
    devices = [device for device in old.devices if device in new.devices]
    had, has = (
        {*info.routes, *(f"{dtype} on {d}" for d in devices for dtype in info.dtypes.get(d, ()))}
        for info in (old, new)
    )
    for name in sorted(had - has):
        yield Change(kind=ChangeKind.LOST, message=f"{name} is no longer supported")
    for name in sorted(has - had):
        yield Change(kind=ChangeKind.GAINED, message=f"{name} is now supported", red=False)


def _case(old: Result | None, new: Result, same_draws: bool) -> Iterator[Change]:
    def change(kind: ChangeKind, message: str, *, red: bool, signature: str = "") -> Change:
        where = {"clause": new.clause, "case": new.case, "signature": signature}
        return Change(kind=kind, message=message, red=red, **where)

    was = findings(old) if old else ()
    # A case that was blocked or crashed may have hidden what it shows now.
    old_finished = old is not None and old.verdict in _FINISHED
    for finding in findings(new):
        if finding.drawn and finding.symptom in {earlier.symptom for earlier in was}:
            continue
        if finding.signature not in {earlier.signature for earlier in was}:
            flaky = finding.known is not None and finding.known.status == "flaky"
            red = old_finished and not flaky and (same_draws or not finding.drawn)
            yield change(
                ChangeKind.NEW_FINDING, finding.message, red=red, signature=finding.signature
            )
    if old is None:
        return
    if old_finished and new.verdict is Verdict.UNSUPPORTED:
        yield change(ChangeKind.LOST, new.reason, red=True)
    elif old_finished and _is_newly_blocked(old, new):
        yield change(ChangeKind.BLOCKED, new.reason, red=True)
    elif new.verdict in _FINISHED:
        now = {finding.signature for finding in new.findings}
        for gone in (f for f in was if f.signature not in now and not f.drawn):
            yield change(ChangeKind.FIXED, gone.message, red=False, signature=gone.signature)
    if old.choice and new.choice and old.choice != new.choice:
        message = f"the choice was {old.choice}, and is now {new.choice}"
        yield change(ChangeKind.CHOICE, message, red=False)


_FINISHED = (Verdict.PASS, Verdict.FAIL)


def _is_newly_blocked(old: Result, new: Result) -> bool:
    """Wholly, or for some examples: then the case has a verdict, and a reason besides."""
    partly = new.verdict in _FINISHED and new.examples < old.examples
    return new.verdict is Verdict.BLOCKED or (partly and bool(new.reason) and not old.reason)
