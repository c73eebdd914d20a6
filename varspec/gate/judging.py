"""Compares results with a baseline.

Each case is judged alone, so neither the order of cases nor their split into shards can matter.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timezone

from msgspec.structs import replace

from varspec.gate.baseline import DRAWN, Baseline, Entry, Gap, Sign, findings_of
from varspec.gate.patterns import point
from varspec.gate.support import Support
from varspec.results import (
    AdapterInfo,
    Change,
    ChangeKind,
    Environment,
    Gate,
    Report,
    Result,
    Verdict,
)


def judge(report: Report, baseline: Baseline, *, allow_fixed: bool, accept: str) -> Report:
    """The report with its `gate` and each finding's `known` filled in."""
    support = Support.of(baseline, report.adapter, report.environment)
    judge = _Judge(baseline, support, allow_fixed, day_of(report))
    judged = [judge.case(result) for result in report.results]
    changes = (*support.changes(), *(change for _, changes in judged for change in changes))
    gate = Gate(baseline=str(baseline.path), changes=changes, accept=accept)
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


def day_of(report: Report) -> date:
    return date.fromisoformat(report.run.started[:10])


@dataclass(frozen=True)
class _Judge:
    baseline: Baseline
    support: Support
    allow_fixed: bool
    today: date

    def case(self, result: Result) -> tuple[Result, list[Change]]:
        if result.verdict is Verdict.ERROR or self.support.may_need_idle_device(result):
            return result, []
        at = point(result.case, self.support.now.selectors)
        # A pattern was only ever checked against the cases that existed when it was written.
        is_new_case = self.support.uses_gain(at)
        claimed = [] if is_new_case else list(self.baseline.claimed(result.clause, at))
        result = _mark_known(result, claimed)
        changes = list(_new_findings(result, claimed))
        if not (self.support.is_adopted(result.clause) and self.support.is_on_recorded_devices(at)):
            return result, [replace(change, red=False) for change in changes]
        if is_new_case:
            return result, changes
        changes += self._expired(result, claimed)
        was, now = self.baseline.gap(result.clause, at), Gap.of(result)
        if now is not None and now != was:
            changes.append(self._gap_change(result, was, now))
        # What a case did not get to see is not gone.
        if now is not None and now <= min(was, Gap.PARTLY_BLOCKED):
            changes += self._fixed(result, claimed)
            if was < Gap.BLOCKED:
                changes += _changed_choice(result, self.baseline.options(result.clause, at))
        return result, changes

    def _expired(self, result: Result, claimed: list[tuple[Sign, Entry]]) -> Iterator[Change]:
        for entry in dict.fromkeys(entry for _, entry in claimed):
            if entry.has_expired(self.today):
                message = (
                    f"a flaky entry expired on {entry.expires}: mend it, or give it a later "
                    f"`expires` ({entry.known.reason})"
                )
                yield _change(ChangeKind.EXPIRED, result, message)

    def _fixed(self, result: Result, claimed: list[tuple[Sign, Entry]]) -> Iterator[Change]:
        seen = {Sign.of(finding) for finding in findings_of(result)}
        due = {s: e for s, e in claimed if e.expires is None and s.example_class != DRAWN}
        for sign in sorted(due.keys() - seen):
            message = f"no longer seen: {sign.symptom}"
            yield _change(ChangeKind.FIXED, result, message, str(sign), red=not self.allow_fixed)

    def _gap_change(self, result: Result, was: Gap, now: Gap) -> Change:
        if now > was:
            kind = ChangeKind.LOST if now is Gap.UNSUPPORTED else ChangeKind.BLOCKED
            return _change(kind, result, f"newly {_words(now)}: {result.reason}")
        message = f"no longer {_words(was)}" + (f", but {_words(now)}" if now else "")
        if was is Gap.UNSUPPORTED:
            return _change(ChangeKind.GAINED, result, message, red=False)
        return _change(ChangeKind.FIXED, result, message, red=not self.allow_fixed)


def _mark_known(result: Result, claimed: list[tuple[Sign, Entry]]) -> Result:
    known = {sign: entry.known for sign, entry in reversed(claimed)}  # the first entry wins
    findings = tuple(replace(f, known=known.get(Sign.of(f))) for f in result.findings)
    return replace(result, findings=findings)


def _new_findings(result: Result, claimed: list[tuple[Sign, Entry]]) -> Iterator[Change]:
    known = {sign for sign, _ in claimed}
    for finding in findings_of(result):
        if Sign.of(finding) not in known:
            yield _change(ChangeKind.NEW_FINDING, result, finding.message, finding.signature)


def _changed_choice(result: Result, recorded: list[str]) -> Iterator[Change]:
    if recorded != ([result.choice] if result.choice else []):
        was = " and ".join(recorded) or "not recorded"
        message = f"the choice was {was}, and is now {result.choice or 'none of the options'}"
        yield _change(ChangeKind.CHOICE, result, message)


def _words(gap: Gap) -> str:
    return gap.key.replace("-", " ")


def _change(
    kind: ChangeKind, result: Result, message: str, signature: str = "", *, red: bool = True
) -> Change:
    clause, case = result.clause, result.case
    return Change(
        kind=kind, clause=clause, case=case, signature=signature, message=message, red=red
    )
