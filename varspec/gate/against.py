"""Judges a derived adapter's run by a run of its parent."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from varspec.gate.baseline import DRAWN, has_failed_set_up
from varspec.gate.fates import change_of
from varspec.gate.inheritance import Parent
from varspec.gate.patterns import word
from varspec.gate.releases import as_baseline
from varspec.results import UNDECIDED, Change, ChangeKind, Gate, Known, Report, Result, Verdict
from varspec.wording import sentence


def judge_against(report: Report, parents_run: Report) -> Report:
    """The report with its `gate` filled in. Only what is worse than in the parent is red."""
    name = parents_run.adapter.title
    parent = Parent(
        as_baseline(parents_run, parents_run.results, report.spec_version), report.adapter
    )
    inherited = Known(status="bug", reason=f"{name} does the same")
    results, changes = [], list[Change]()
    for result in report.results:
        findings = [
            replace(finding, known=inherited) if parent.entry(result, finding) else finding
            for finding in result.findings
        ]
        results.append(replace(result, findings=tuple(findings)))
        changes += _differences(results[-1], parent, parents_run.adapter.name)
    gate = Gate(baseline=name, changes=tuple(changes), is_parent=True)
    report = replace(report, results=tuple(results), gate=gate)
    if report.complete and not parents_run.complete:
        reason = f"in the run of {name}, {parents_run.incomplete_reason}"
        return replace(report, complete=False, incomplete_reason=reason)
    return report


def _differences(result: Result, parent: Parent, name: str) -> Iterator[Change]:
    for finding in result.breaches:
        if finding.known is None:
            yield change_of(ChangeKind.NEW_FINDING, result, finding.message, finding.signature)
    is_blocked = result.verdict is Verdict.BLOCKED or (result.blocked and has_failed_set_up(result))
    if is_blocked and not parent.is_as_blocked(result):
        is_worse = result.has_broken_route or (
            result.verdict is Verdict.BLOCKED and result.fails_run(strict=False)
        )
        yield change_of(ChangeKind.BLOCKED, result, result.reason, red=is_worse)
    if result.reason.startswith(UNDECIDED):
        yield change_of(ChangeKind.LOST, result, result.reason, red=False)
    if (options := parent.options(result)) and result.choice not in options:
        message = f"takes `{result.choice}`, where {name} takes `{'` or `'.join(options)}`"
        yield change_of(ChangeKind.CHOICE, result, message, red=False)
    for symptom in _avoided(result, parent):
        yield change_of(ChangeKind.FIXED, result, f"only in {name}: {sentence(symptom)}", red=False)


def _avoided(result: Result, parent: Parent) -> list[str]:
    """The parent's findings on examples that the case has run and passed."""
    if result.verdict is not Verdict.PASS:
        return []
    unseen = {DRAWN, *map(word, result.left_out)}
    return sorted({s.symptom for s in parent.signs(result) if s.example_class not in unseen})
