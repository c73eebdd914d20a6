"""The summary of a run, and the text of a clause, for a person at a terminal."""

from __future__ import annotations

from collections.abc import Sequence

from rich.console import Console

from varspec.report import axes, entries, overview
from varspec.report.breaches import breaches
from varspec.report.changes import Folded, fold
from varspec.report.compliance import compliance
from varspec.report.describe import describe_result
from varspec.report.diff import Diff
from varspec.report.scores import Outcome, outcomes, scores
from varspec.report.screen import STYLES, Screen, prose
from varspec.report.text import count, one_line, some
from varspec.results import ChangeKind, Clause, Level, Report

__all__ = ["describe_result", "print_clause", "print_diff", "print_summary"]

_FEW = 3
"""Of the choices, blockages or errors that are shown."""
_TRACEBACK_LINES = 20


def print_summary(report: Report, console: Console, *, whole: bool = False) -> None:
    """What changed and the conclusion come last, where the eye lands.

    With `whole`, every cause has an entry of its own, however many there are.
    """
    screen, judged = Screen(console), outcomes(report)
    _header(screen, report)
    if report.gate is None or whole:
        _table(screen, judged)
    if report.gate is None:
        _choices(screen, judged)
        entries.print_breaches(screen, breaches(judged), strict=report.run.strict, whole=whole)
    else:
        folded = fold(report.gate.changes, judged)
        if whole or not report.gate.is_parent:  # A backend's author asks for what is theirs.
            entries.print_known(screen, folded.unchanged, whole=whole)
        entries.print_changes(
            screen, folded, mild="" if report.gate.is_parent else " (warning)", whole=whole
        )
    _blockages(screen, report)
    _retries(screen, report)
    _errors(screen, report)
    _conclusion(screen, report, judged)


def print_clause(clause: Clause, console: Console) -> None:
    screen = Screen(console)
    raw = f" ({clause.raw_level} on raw routes)" if clause.raw_level else ""
    level = (f"{clause.level}{raw}", STYLES[clause.level])
    screen.line((clause.id, "bold"), "  ", level, "  ", (clause.chapter, "dim"), hang=2)
    screen.line(*prose(clause.text), indent=2)
    for option in clause.options:
        name = (option.name + " (reference)" * option.reference, "bold")
        screen.line("- ", name, ": ", *prose(option.text), indent=2, hang=2)
    screen.line(("Why: ", "dim"), *prose(clause.reason), indent=2)


def print_diff(diff: Diff, summary: str, console: Console) -> None:
    screen = Screen(console)
    for age, report in (("old ", diff.old), ("new ", diff.new)):
        details = f": {overview.settings(report)}; devices {', '.join(report.adapter.devices)}"
        screen.line((age, "dim"), (overview.title(report), "bold"), details, hang=4)
    folded = fold(diff.changes, outcomes(diff.new))
    entries.print_changes(screen, folded, mild="")
    screen.line()
    alone = len(diff.old.results) + len(diff.new.results) - 2 * diff.compared
    screen.line(
        summary, (f" Only one run has {count(alone, 'case')}." * bool(alone), "dim"), hang=2
    )
    if diff.doubt:
        screen.line(("INCOMPLETE", STYLES["INCOMPLETE"]), f": {diff.doubt}", hang=2)
    if diff.exit_status == 1:
        screen.line(("FAILED", STYLES["FAILED"]), f": {_regressions(folded)}", hang=2)
    elif not diff.doubt:
        screen.line(("PASSED", STYLES["PASSED"]), ": no regression")


def _regressions(folded: Folded) -> str:
    possible = sum(
        each.red and each.changes[0].kind is ChangeKind.REVEALED for each in folded.regressions
    )
    numbers = {"regression": folded.number(red=True) - possible, "possible regression": possible}
    told = " and ".join(count(number, noun) for noun, number in numbers.items() if number)
    return told + "; to tell, run the reproducer on the old release" * bool(possible)


def _header(screen: Screen, report: Report) -> None:
    adapter = report.adapter
    screen.line((overview.title(report), "bold"), f": {overview.settings(report)}", hang=2)
    if adapter.location:
        screen.line(("imported from ", "dim"), adapter.location, hang=2)
    unused = [device for device in adapter.found_devices if device not in adapter.devices]
    left_out = f" (left out: {', '.join(unused)})" if unused else ""
    used = ", ".join(adapter.devices) or "none"
    missing = (
        f"; no {kind}: {one_line(why, 200)}" for kind, why in adapter.missing_devices.items()
    )
    screen.line(("devices ", "dim"), used, left_out, ("".join(missing), "dim"), hang=2)


def _table(screen: Screen, judged: Sequence[Outcome]) -> None:
    rows = overview.chapter_rows(judged)
    if not any(outcome.results for outcome in judged):
        return
    screen.line()
    colours = ["", "red", "yellow", "red", ""]
    styled = [
        [(cell, colour * _falls_short(cell)) for cell, colour in zip(row, colours, strict=True)]
        for row in rows
    ]
    head = overview.TABLE_HEAD
    screen.table(head if any(row[-1] for row in rows) else (*head[:-1], ""), styled)


def _falls_short(cell: str) -> bool:
    return len(set(cell.split("/"))) > 1


def _choices(screen: Screen, judged: Sequence[Outcome]) -> None:
    """Who runs a few CHOICE clauses wants their answers. For a whole run they would be noise."""
    chosen = [outcome for outcome in judged if outcome.choices]
    if len(chosen) > _FEW:
        return
    for outcome in chosen:
        screen.line()
        screen.line(("CHOICE", STYLES[Level.CHOICE]), " ", (outcome.clause.id, "bold"))
        every = [case for cases in outcome.choices.values() for case in cases]
        for option, cases in outcome.choices.items():
            where = axes.shared(cases, every)
            extent = count(len(cases), "case") + (f", with {where}" if where else "")
            screen.line(option, (f"  {extent}", "dim"), indent=2, hang=2)


def _retries(screen: Screen, report: Report) -> None:
    if deaths := overview.deaths(report):
        screen.line()
        screen.line(("intermittent", "bold yellow"), f": {deaths}", hang=4)


def _blockages(screen: Screen, report: Report) -> None:
    blockages = list(overview.blockages(report).items())
    if blockages:
        screen.line()
    for reason, results in blockages[:_FEW]:
        clauses = some(list(dict.fromkeys(result.clause for result in results)))
        extent = (f"  {count(len(results), 'case')} of {clauses}", "dim")
        screen.line(("blocked", "bold red"), f": {one_line(reason, 200)}", extent, hang=4)
    if hidden := sum(len(results) for _, results in blockages[_FEW:]):
        screen.line(("blocked", "bold red"), f": {hidden:,} more; --json lists them", hang=4)


def _errors(screen: Screen, report: Report) -> None:
    errors = list(overview.errors(report).items())
    for reason, results in errors[:_FEW]:
        clauses = some(list(dict.fromkeys(result.clause for result in results)))
        screen.line()
        screen.line(("ERROR", "bold yellow"), f" in {count(len(results), 'case')} of {clauses}")
        for line in reason.strip().split("\n")[-_TRACEBACK_LINES:]:
            screen.line(("| ", "dim"), line, indent=2, hang=2)
    if len(errors) > _FEW:
        screen.line(f"and {count(len(errors) - _FEW, 'other error')}; --json lists them")
    if errors:
        screen.line()
        screen.line(overview.ERROR_READINGS, hang=2)


def _conclusion(screen: Screen, report: Report, judged: Sequence[Outcome]) -> None:
    screen.line()
    screen.line((f"{overview.tally(report)} in {report.run.seconds:.1f} s", "dim"), hang=2)
    if report.complete:
        if scored := scores(judged):
            screen.line("; ".join(map(str, scored)), hang=2)
        screen.line(compliance(report).sentence, hang=2)
    word, why = overview.conclusion(report, judged)
    screen.line((word, STYLES[word]), f": {why}", hang=2)
    if report.gate and (lead := overview.accepting_lead(report)):
        screen.line(lead)
        screen.verbatim(f"  {report.gate.accept}", "bold")
