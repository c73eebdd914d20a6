"""The summary of a run, and the text of a clause, for a person at a terminal."""

from __future__ import annotations

from collections.abc import Sequence

from rich.console import Console

from varspec.report import axes, overview
from varspec.report.breaches import Breach, breaches, facts, place
from varspec.report.changes import Note, fold
from varspec.report.describe import describe_result
from varspec.report.diff import Diff
from varspec.report.scores import Outcome, outcomes, scores
from varspec.report.screen import Part, Screen, prose
from varspec.report.text import count, one_line, some
from varspec.results import Change, Clause, Level, Report

__all__ = ["describe_result", "print_clause", "print_diff", "print_summary"]

_FEW = 3
"""Up to this many breached clauses are shown at length, with their reproducers."""
_SEVERAL = 6
"""Beyond this many, a breached clause that does not fail the run is only named."""
_MOST_LINES = 10
"""Of any list that has a line for each entry."""
_STYLES = {
    Level.MUST: "bold red",
    Level.SHOULD: "bold yellow",
    Level.CHOICE: "bold magenta",
    "PASSED": "bold green",
    "FAILED": "bold red",
    "INCOMPLETE": "bold yellow",
}


def print_summary(report: Report, console: Console) -> None:
    """With a baseline, only what changed. The conclusion comes last, where the eye lands."""
    screen, judged = Screen(console), outcomes(report)
    _header(screen, report)
    if report.gate is None:
        _table(screen, judged)
        _choices(screen, judged)
        _breaches(screen, breaches(judged), strict=report.run.strict)
    else:
        _changes(
            screen, report.gate.changes, judged, mild="" if report.gate.is_parent else " (warning)"
        )
    _blockages(screen, report)
    _retries(screen, report)
    _errors(screen, report)
    _conclusion(screen, report, judged)


def print_clause(clause: Clause, console: Console) -> None:
    screen = Screen(console)
    raw = f" ({clause.raw_level} on raw routes)" if clause.raw_level else ""
    level = (f"{clause.level}{raw}", _STYLES[clause.level])
    screen.line((clause.id, "bold"), "  ", level, "  ", (clause.chapter, "dim"), hang=2)
    screen.line(*prose(clause.text), indent=2)
    for option in clause.options:
        name = (option.name + " (reference)" * option.reference, "bold")
        screen.line("- ", name, ": ", *prose(option.text), indent=2, hang=2)
    screen.line(("Why: ", "dim"), *prose(clause.reason), indent=2)


def print_diff(diff: Diff, console: Console) -> None:
    screen = Screen(console)
    for age, report in (("old ", diff.old), ("new ", diff.new)):
        details = f": {overview.settings(report)}; devices {', '.join(report.adapter.devices)}"
        screen.line((age, "dim"), (overview.title(report), "bold"), details, hang=4)
    _changes(screen, diff.changes, outcomes(diff.new), mild="")
    screen.line()
    alone = len(diff.old.results) + len(diff.new.results) - 2 * diff.compared
    extent = f"{count(diff.compared, 'case')} compared" + f", {alone:,} in one run only" * bool(
        alone
    )
    screen.line((extent, "dim"), hang=2)
    if diff.doubt:
        screen.line(("INCOMPLETE", _STYLES["INCOMPLETE"]), f": {diff.doubt}", hang=2)
    screen.line((diff.tally, _STYLES["FAILED"] if diff.exit_status == 1 else "bold"), hang=2)


def _changes(
    screen: Screen, changes: Sequence[Change], judged: Sequence[Outcome], mild: str
) -> None:
    """One regression tends to breach many clauses, and then only the first is shown at length."""
    folded = fold(changes, judged)
    shown = _FEW if len(folded.regressions) <= _FEW else 1
    first, rest = folded.regressions[:shown], folded.regressions[shown:]
    for breach in first:
        _at_length(screen, breach, most_symptoms=1, prefix="new ")
    if rest or folded.notes:
        screen.line()
    for breach in rest[:_MOST_LINES]:
        *name, _ = _heading(breach, "new ")
        cases = (f"  {count(len(breach.cases), 'case')}  ", "dim")
        screen.line(*name, cases, breach.symptoms[0].name, hang=4)
    if hidden := [breach.clause.id for breach in rest[_MOST_LINES:]]:
        screen.line(("new", "bold red"), f" findings also in {some(hidden)}", hang=4)
    _notes(screen, folded.notes, mild)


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
        screen.line(("CHOICE", _STYLES[Level.CHOICE]), " ", (outcome.clause.id, "bold"))
        every = [case for cases in outcome.choices.values() for case in cases]
        for option, cases in outcome.choices.items():
            where = axes.shared(cases, every)
            extent = count(len(cases), "case") + (f", with {where}" if where else "")
            screen.line(option, (f"  {extent}", "dim"), indent=2, hang=2)


def _breaches(screen: Screen, found: Sequence[Breach], *, strict: bool) -> None:
    if len(found) <= _FEW:
        for breach in found:
            _at_length(screen, breach, most_symptoms=_FEW)
        return
    screen.line()
    named = []
    for breach in found:
        if len(found) <= _SEVERAL or breach.fails_run(strict=strict):
            _in_brief(screen, breach)
        else:
            named.append(breach.clause.id)
    if named:
        screen.line(("SHOULD", _STYLES[Level.SHOULD]), " ", ", ".join(named), hang=2)
    hint = "A run with --clause ID shows one in full, with a reproducer; --html FILE, all."
    screen.line((hint, "dim"))


def _at_length(screen: Screen, breach: Breach, most_symptoms: int, prefix: str = "") -> None:
    screen.line()
    _quote(screen, breach, most_symptoms, prefix)
    for symptom in breach.symptoms[:most_symptoms]:
        where = place(symptom.result, symptom.finding)
        screen.line((symptom.name, "cyan"), (f"  ({where})" * bool(where), "dim"), indent=2, hang=4)
        for label, text in facts(symptom.finding):
            screen.line((f"{label} ", "dim"), one_line(text), indent=4, hang=2)
    if script := breach.symptoms[0].finding.reproducer:
        screen.line()
        screen.verbatim(script)


def _in_brief(screen: Screen, breach: Breach) -> None:
    *name, _ = _heading(breach, "")
    screen.line(*name, ' "', *prose(breach.clause.text), '"', hang=2)
    symptom = breach.symptoms[0]
    parts: list[Part] = [(symptom.name, "cyan")]
    for label, text in _without_shared_note(facts(symptom.finding)):
        parts += [(f"; {label} ", "dim"), one_line(text, 90)]
    screen.line(*parts, indent=4, hang=2)


def _without_shared_note(facts: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """An array ends in its dtype and shape, which say nothing where both sides have the same."""
    split = [text.partition("] (") for _, text in facts]
    if len(split) != 2 or not split[0][1] or split[0][1:] != split[1][1:]:
        return facts
    return [(label, f"{values}]") for (label, _), (values, *_) in zip(facts, split, strict=True)]


def _quote(screen: Screen, breach: Breach, most_symptoms: int, prefix: str = "") -> None:
    hidden = len(breach.symptoms) - most_symptoms
    more = f"; {count(hidden, 'more symptom')}" if hidden > 0 else ""
    screen.line(*_heading(breach, prefix), (more, "dim"), hang=4)
    screen.line('"', *prose(breach.clause.text), '"', indent=2, hang=1)


def _heading(breach: Breach, prefix: str) -> list[Part]:
    style = "bold red" if prefix else _STYLES[breach.level]
    name = (breach.clause.id, "bold")
    return [(f"{prefix}{breach.level}", style), " ", name, (f"  {breach.extent}", "dim")]


def _notes(screen: Screen, notes: Sequence[Note], mild: str) -> None:
    """Each kind gets its share of lines, so that a flood of one cannot hide another."""
    for label, red in dict.fromkeys((note.label, note.red) for note in notes):
        alike = [note for note in notes if (note.label, note.red) == (label, red)]
        tag = (label, "bold red") if red else (label + mild, "bold yellow")
        for note in alike[: _MOST_LINES // 2]:
            extent = (f"  {note.extent}" * bool(note.extent), "dim")
            screen.line(tag, f": {one_line(note.message, 200)}", extent, hang=4)
        if hidden := sum(len(note.changes) for note in alike[_MOST_LINES // 2 :]):
            screen.line(tag, f": {hidden:,} more; --json lists every change", hang=4)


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
        for line in reason.strip().split("\n")[-2 * _MOST_LINES :]:
            screen.line(("| ", "dim"), line, indent=2, hang=2)
    if len(errors) > _FEW:
        screen.line(f"and {count(len(errors) - _FEW, 'other error')}; --json lists them")
    if errors:
        screen.line()
        screen.line(overview.ERROR_READINGS, hang=2)


def _conclusion(screen: Screen, report: Report, judged: Sequence[Outcome]) -> None:
    screen.line()
    screen.line((f"{overview.tally(report)} in {report.run.seconds:.1f} s", "dim"), hang=2)
    if report.complete and report.gate is None and (scored := scores(judged)):
        screen.line("; ".join(map(str, scored)), hang=2)
    word, why = overview.conclusion(report, judged)
    screen.line((word, _STYLES[word]), f": {why}", hang=2)
    if report.gate and (lead := overview.accepting_lead(report)):
        screen.line(lead)
        screen.verbatim(f"  {report.gate.accept}", "bold")
