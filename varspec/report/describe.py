"""Plain text about findings, for a pytest failure, a JUnit file or an annotation."""

from __future__ import annotations

from varspec.causes import sightings
from varspec.report.breaches import Breach, Facts, Symptom, evidence, symptoms
from varspec.report.inline import plain
from varspec.report.overview import ERROR_READINGS
from varspec.report.text import inert, one_line
from varspec.results import Clause, Level, Result, Verdict


def describe_result(result: Result, clause: Clause, *, reproducer: bool = True) -> str:
    """The clause, each symptom on its most ordinary example, and the first one's reproducer."""
    found = symptoms(sightings([result]))
    paragraphs = [_quote(clause, result.level), *map(_describe_symptom, found)]
    if result.reason and not result.verdict.is_breach:
        paragraphs.append(f"{result.verdict}: {result.reason}")
    if result.verdict is Verdict.ERROR:
        paragraphs.append(ERROR_READINGS)
    if reproducer and found and found[0].finding.reproducer:
        paragraphs.append(f"Reproducer:\n\n{found[0].finding.reproducer.rstrip()}")
    return inert("\n\n".join(paragraphs))


def describe_breach(breach: Breach, history: Facts = ()) -> str:
    cause = breach.cause
    details = _paragraph(cause.title, [*breach.details, *history])
    return inert(f"{details}\n{_quote(breach.clause, cause.level)}")


def _quote(clause: Clause, level: Level) -> str:
    return one_line(f'{clause.id} ({level}): "{plain(clause.text)}"')


def _describe_symptom(symptom: Symptom) -> str:
    finding = symptom.finding
    facts = list(evidence(symptom.result, finding))
    if finding.known:
        facts.append(("known", f"{finding.known.status}: {finding.known.reason}"))
        facts.append(("listed", f'as "{symptom.name}"'))
    return _paragraph(finding.summary, facts)


def _paragraph(title: str, facts: Facts) -> str:
    lines = (f"  {label:<8} {one_line(text)}" for label, text in facts if text)
    return "\n".join([one_line(title), *lines])
