"""The summary of a run, and the text of a clause, for a person at a terminal."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from rich.console import Console

from varspec.report import axes, overview
from varspec.report.breaches import Breach, Facts, breaches, facts
from varspec.report.changes import Folded, Note, Regression, fold
from varspec.report.compliance import compliance
from varspec.report.describe import describe_result
from varspec.report.diff import Diff
from varspec.report.scores import Outcome, outcomes, scores
from varspec.report.screen import Part, Screen, prose
from varspec.report.text import count, one_line, some
from varspec.results import Clause, Level, Report

__all__ = ["describe_result", "print_clause", "print_diff", "print_summary"]

_FEW = 3
"""Up to this many causes are shown at length, with their reproducers."""
_SEVERAL = 6
"""Beyond this many, the causes that need no action share a line."""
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
        _breaches(screen, breaches(judged), strict=report.run.strict, whole=whole)
    else:
        folded = fold(report.gate.changes, judged)
        _known(screen, folded.unchanged, whole=whole)
        _changes(screen, folded, mild="" if report.gate.is_parent else " (warning)", whole=whole)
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
    _changes(screen, fold(diff.changes, outcomes(diff.new)), mild="")
    screen.line()
    alone = len(diff.old.results) + len(diff.new.results) - 2 * diff.compared
    extent = f"{count(diff.compared, 'case')} compared" + f", {alone:,} in one run only" * bool(
        alone
    )
    screen.line((extent, "dim"), hang=2)
    if diff.doubt:
        screen.line(("INCOMPLETE", _STYLES["INCOMPLETE"]), f": {diff.doubt}", hang=2)
    screen.line((diff.tally, _STYLES["FAILED"] if diff.exit_status == 1 else "bold"), hang=2)


def _changes(screen: Screen, folded: Folded, mild: str, *, whole: bool = False) -> None:
    _notes(screen, folded.offers, mild, whole=whole)
    red = [regression for regression in folded.regressions if regression.red]
    at_length = red[: _FEW if len(red) <= _FEW else 1]
    for regression in at_length:
        _at_length(screen, regression, _tag(regression, mild), regression.history)
    rest = folded.regressions[len(at_length) :]
    if rest:
        screen.line()
    shown = rest if whole else rest[:_MOST_LINES]
    for regression in shown:
        _in_brief(screen, regression, _tag(regression, mild), regression.history)
    left = defaultdict(list)
    for regression in rest[len(shown) :]:
        left[_tag(regression, mild)].append(regression)
    for tag, alike in left.items():
        _in_one_line(screen, alike, tag)
    _notes(screen, folded.notes, mild, whole=whole)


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


def _breaches(screen: Screen, found: Sequence[Breach], *, strict: bool, whole: bool) -> None:
    if len(found) <= _FEW:
        for breach in found:
            _at_length(screen, breach, _level(breach.cause.level))
        return
    screen.line()
    shown, rest = _split(found, strict=strict, whole=whole)
    for breach in shown:
        _in_brief(screen, breach, _level(breach.cause.level))
    _in_one_line(screen, rest, _level(Level.SHOULD))
    hint = "A run with --clause ID shows one in full, with a reproducer; --html FILE, all."
    screen.line((hint, "dim"))


def _known(screen: Screen, found: Sequence[Breach], *, whole: bool) -> None:
    """Quietly, since none of it turns the gate red."""
    if found:
        screen.line()
    shown, rest = _split(found, strict=False, whole=whole)
    for breach in shown:
        tag = (f"{overview.standing(breach.cause)} {breach.cause.level}", "dim")
        screen.line(*_heading(breach, tag), (f"  {breach.extent}", "dim"), hang=4)
    _in_one_line(screen, rest, (f"known {Level.SHOULD}", "dim"))


def _split(
    found: Sequence[Breach], *, strict: bool, whole: bool
) -> tuple[list[Breach], list[Breach]]:
    """Those that get an entry of their own, and the rest."""
    shown: list[Breach] = []
    rest: list[Breach] = []
    for breach in found:
        is_shown = whole or len(found) <= _SEVERAL or breach.fails_run(strict=strict)
        (shown if is_shown else rest).append(breach)
    return shown, rest


def _at_length(screen: Screen, breach: Breach, tag: Part, history: Facts = ()) -> None:
    cause = breach.cause
    screen.line()
    screen.line(*_heading(breach, tag), hang=4)
    screen.line('"', *prose(breach.clause.text), '"', indent=2, hang=1)
    for label, text in [*breach.details, *history]:
        screen.line((f"{label:<9}", "dim"), one_line(text), indent=2, hang=9)
    if cause.finding.reproducer:
        screen.line()
        screen.verbatim(cause.finding.reproducer)


def _in_brief(screen: Screen, breach: Breach, tag: Part, history: Facts = ()) -> None:
    screen.line(*_heading(breach, tag), hang=4)
    shown = [*_without_shared_note(facts(breach.cause.finding)), *history]
    if seen := "; ".join(f"{label} {one_line(text, 90)}" for label, text in shown):
        screen.line(seen, indent=4, hang=2)
    screen.line((breach.extent, "dim"), indent=4, hang=2)


def _in_one_line(screen: Screen, found: Sequence[Breach], tag: Part) -> None:
    if cases := {case: None for breach in found for case in breach.cause.cases}:
        clauses = ", ".join(sorted({clause for clause, _ in cases}))
        extent = f"{count(len(found), 'more cause')} in {count(len(cases), 'case')} of "
        screen.line(tag, f": {extent}", (clauses, "dim"), hang=4)


def _without_shared_note(facts: Facts) -> Facts:
    """An array ends in its dtype and shape, which say nothing where both sides have the same."""
    split = [text.partition("] (") for _, text in facts]
    if len(split) != 2 or not split[0][1] or split[0][1:] != split[1][1:]:
        return facts
    return [(label, f"{values}]") for (label, _), (values, *_) in zip(facts, split, strict=True)]


def _heading(breach: Breach, tag: Part) -> list[Part]:
    return [tag, " ", (breach.clause.id, "bold"), f": {one_line(breach.cause.title, 300)}"]


def _level(level: Level) -> Part:
    return str(level), _STYLES[level]


def _tag(regression: Regression, mild: str) -> Part:
    if regression.red:
        return f"{regression.label} {regression.cause.level}", "bold red"
    return f"{regression.label}{mild} {regression.cause.level}", "bold yellow"


def _notes(screen: Screen, notes: Sequence[Note], mild: str, *, whole: bool) -> None:
    """Each kind gets its share of lines, so that a flood of one cannot hide another."""
    if notes:
        screen.line()
    share = len(notes) if whole else _MOST_LINES // 2
    for label, red in dict.fromkeys((note.label, note.red) for note in notes):
        alike = [note for note in notes if (note.label, note.red) == (label, red)]
        tag = (label, "bold red") if red else (label + mild, "bold yellow")
        for note in alike[:share]:
            extent = (f"  {note.extent}" * bool(note.extent), "dim")
            screen.line(tag, f": {one_line(note.message, 200)}", extent, hang=4)
        if hidden := sum(len(note.changes) for note in alike[share:]):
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
    if report.complete:
        if scored := scores(judged):
            screen.line("; ".join(map(str, scored)), hang=2)
        screen.line(compliance(report).sentence, hang=2)
    word, why = overview.conclusion(report, judged)
    screen.line((word, _STYLES[word]), f": {why}", hang=2)
    if report.gate and (lead := overview.accepting_lead(report)):
        screen.line(lead)
        screen.verbatim(f"  {report.gate.accept}", "bold")
