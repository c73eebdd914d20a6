"""GitHub's workflow commands, which put what changed or failed on a pull request's checks."""

from collections.abc import Iterator
from typing import NamedTuple

from varspec.report import overview
from varspec.report.breaches import Breach, breaches
from varspec.report.changes import Note, fold
from varspec.report.describe import describe_breach
from varspec.report.scores import outcomes
from varspec.report.text import count, inert, one_line, some
from varspec.results import Report

MOST = 10
"""GitHub shows this many annotations of one severity for a step, and drops the rest unsaid."""
_LONGEST = 3000


class _Annotation(NamedTuple):
    red: bool
    title: str
    message: str


def annotations(report: Report) -> Iterator[str]:
    """One line each: an error for what makes the run red, a warning for the rest."""
    found = list(_collect(report))
    if report.exit_status and not any(annotation.red for annotation in found):
        found.append(_Annotation(True, "failed", overview.conclusion(report, outcomes(report))[1]))
    for red in (True, False):
        alike = [annotation for annotation in found if annotation.red is red]
        if len(alike) > MOST:
            titles = [annotation.title for annotation in alike[MOST - 1 :]]
            alike[MOST - 1 :] = [_Annotation(red, f"{len(titles)} more", some(titles, 30))]
        for annotation in alike:
            yield _command(annotation, report.adapter.name)


def _collect(report: Report) -> Iterator[_Annotation]:
    judged = outcomes(report)
    if not report.complete:
        yield _Annotation(True, "incomplete run", overview.conclusion(report, judged)[1])
    for reason, results in overview.errors(report).items():
        yield _Annotation(
            True,
            f"error in {count(len(results), 'case')}",
            f"{reason}\n\n{overview.ERROR_READINGS}",
        )
    if deaths := overview.deaths(report):
        yield _Annotation(False, "intermittent", deaths)
    if report.gate is None:
        for breach in breaches(judged):
            red = breach.fails_run(strict=report.run.strict)
            yield _Annotation(red, _title(breach), describe_breach(breach))
        for reason, results in overview.blockages(report).items():
            clauses = some(list(dict.fromkeys(result.clause for result in results)))
            yield _Annotation(
                True, f"blocked {clauses}", f"{count(len(results), 'case')}: {reason}"
            )
        return
    folded = fold(report.gate.changes, judged)
    accept = f"\n\n{overview.how_to_accept(report)}".rstrip()
    yield from (_of_note(note, accept) for note in folded.offers)
    for regression in folded.regressions:
        message = describe_breach(regression, regression.history) + accept
        yield _Annotation(regression.red, f"{regression.label} {_title(regression)}", message)
    yield from (_of_note(note, accept) for note in folded.notes)


def _of_note(note: Note, accept: str) -> _Annotation:
    title = f"{note.label} {one_line(note.extent or note.message, 100)}"
    extent = f"\n{note.extent}" * bool(note.extent)
    return _Annotation(note.red, title, note.message + extent + accept)


def _title(breach: Breach) -> str:
    others = len(breach.cause.clauses) - 1
    also = f" and {count(others, 'other clause')}" * bool(others)
    return f"{breach.cause.level} {breach.clause.id}{also}"


def _command(annotation: _Annotation, adapter: str) -> str:
    title = _escape(inert(one_line(f"varspec {adapter}: {annotation.title}")))
    title = title.replace(":", "%3A").replace(",", "%2C")
    message = inert(annotation.message)
    if len(message) > _LONGEST:
        message = f"{message[: _LONGEST // 2]}\n...\n{message[-_LONGEST // 2 :]}"
    return f"::{'error' if annotation.red else 'warning'} title={title}::{_escape(message)}"


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")
