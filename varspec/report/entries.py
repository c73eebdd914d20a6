"""A run's causes and changes at a terminal: a few at length, and many in brief."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from varspec.report import overview
from varspec.report.breaches import Breach, Facts, facts
from varspec.report.changes import Folded, Note, Regression
from varspec.report.screen import STYLES, Part, Screen, prose
from varspec.report.text import count, one_line
from varspec.results import Level

_FEW = 3
"""Up to this many causes are shown at length, with their reproducers."""
_SEVERAL = 6
"""Beyond this many, the causes that need no action share a line."""
_MOST_LINES = 10
"""Of any list that has a line for each entry."""


def print_breaches(screen: Screen, found: Sequence[Breach], *, strict: bool, whole: bool) -> None:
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


def print_known(screen: Screen, found: Sequence[Breach], *, whole: bool) -> None:
    """Quietly, since none of it turns the gate red."""
    if found:
        screen.line()
    shown, rest = _split(found, strict=False, whole=whole)
    for breach in shown:
        tag = (f"{overview.standing(breach.cause)} {breach.cause.level}", "dim")
        screen.line(*_heading(breach, tag), hang=2)
        screen.line((breach.extent, "dim"), indent=4, hang=2)
    _in_one_line(screen, rest, (f"known {Level.SHOULD}", "dim"))


def print_changes(screen: Screen, folded: Folded, mild: str, *, whole: bool = False) -> None:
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
    screen.line(*_heading(breach, tag), hang=2)
    shown = _briefly(facts(breach.cause.finding))
    if seen := "; ".join(f"{label} {one_line(text, 90)}" for label, text in shown):
        screen.line(seen, indent=4, hang=2)
    for line in (breach.extent, *map(" ".join, history)):
        screen.line((line, "dim"), indent=4, hang=2)


def _in_one_line(screen: Screen, found: Sequence[Breach], tag: Part) -> None:
    if cases := {case: None for breach in found for case in breach.cause.cases}:
        clauses = ", ".join(sorted({clause for clause, _ in cases}))
        extent = f"{count(len(found), 'more cause')} in {count(len(cases), 'case')} of "
        screen.line(tag, f": {extent}", (clauses, "dim"), hang=4)


def _briefly(facts: Facts) -> Facts:
    """Without what goes unsaid: that no exception was expected, or a dtype and shape that agree."""
    facts = [fact for fact in facts if fact != ("expected", "no exception")]
    split = [text.partition("] (") for _, text in facts]
    if len(split) != 2 or not split[0][1] or split[0][1:] != split[1][1:]:
        return facts
    return [(label, f"{values}]") for (label, _), (values, *_) in zip(facts, split, strict=True)]


def _heading(breach: Breach, tag: Part) -> list[Part]:
    return [tag, " ", (breach.clause.id, "bold"), f": {one_line(breach.cause.title, 300)}"]


def _level(level: Level) -> Part:
    return str(level), STYLES[level]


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
