"""The evidence of one run, packed small for the page's scripts."""

from __future__ import annotations

import base64
import gzip
import hashlib
from collections import Counter
from collections.abc import Collection, Sequence

from varspec.causes import Cause, Key, causes, key_of, sightings
from varspec.report import axes
from varspec.report.breaches import Symptom, facts, origin, symptoms
from varspec.report.inline import plain, web_link
from varspec.report.json import encode
from varspec.report.matrix import Column, Row
from varspec.report.scores import Outcome
from varspec.report.text import one_line, printable
from varspec.results import Change, ChangeKind, Finding, Result

Data = dict[str, object]


def pack(column: Column, rows: Sequence[Row]) -> str:
    """JSON, gzipped, in base64.

    A clause's reproducers are nearly alike and lie side by side, so gzip stores each in a few dozen
    bytes. And base64 has no character that could end the element that holds it.
    """
    wording = {row.clause.id: row.clause.text for row in rows}
    changes = column.report.gate.changes if column.report.gate else ()
    others = [change for change in changes if change.kind is not ChangeKind.NEW_FINDING]
    found = sightings(result for outcome in column.outcomes for result in outcome.breaches)
    reported = {(c.clause, c.case, c.signature) for c in changes if c.kind.shows_finding}
    new = reported.intersection(key_of((result, f)) for result, f in found if not f.known)
    news = [sighting for sighting in found if key_of(sighting) in new]
    rest = [sighting for sighting in found if key_of(sighting) not in new]
    data = {
        "clauses": {
            one_line(o.clause.id): _clause(o, wording[o.clause.id], new, others)
            for o in column.outcomes
        },
        "causes": [_cause(cause) for cause in (*causes(news, are_new=True), *causes(rest))],
        "changes": _changes(others),
    }
    return base64.b64encode(gzip.compress(encode(data, indent=-1), mtime=0)).decode()


def _clause(outcome: Outcome, shown_text: str, new: set[Key], changes: Sequence[Change]) -> Data:
    clause = outcome.clause
    ran = [result.case for result in outcome.ran]
    found = sorted(
        symptoms(sightings(outcome.breaches)),
        key=lambda symptom: new.isdisjoint(key_of(sighting) for sighting in symptom.sightings),
    )
    return {
        "wording": "" if clause.text == shown_text else one_line(plain(clause.text)),
        "changes": _changes([change for change in changes if change.clause == clause.id]),
        "choices": [
            {"option": one_line(option), **_extent(cases, ran)}
            for option, cases in outcome.choices.items()
        ],
        "symptoms": [_symptom(symptom, ran, new) for symptom in found],
        "cases": [
            [one_line(r.case), str(r.verdict), one_line(r.choice or ""), printable(r.reason)]
            for r in outcome.results
        ],
    }


def _changes(changes: Sequence[Change]) -> list[Data]:
    """Each message once for each clause, with the number of cases that it is about."""
    said = Counter((change.clause, change.message) for change in changes)
    return [
        {"clause": one_line(clause), "message": one_line(message), "count": number}
        for (clause, message), number in said.items()
    ]


def _extent(cases: Collection[str], among: Collection[str]) -> Data:
    return {"count": len(cases), "of": len(among), "where": one_line(axes.shared(cases, among))}


def _symptom(symptom: Symptom, ran: Collection[str], new: set[Key]) -> Data:
    members = sorted(symptom.sightings, key=lambda sighting: key_of(sighting) not in new)
    return {
        "name": one_line(symptom.finding.summary),
        **_extent(symptom.cases, ran),
        "findings": [_finding(r, f, key_of((r, f)) in new) for r, f in members],
    }


def _finding(result: Result, finding: Finding, new: bool) -> Data:
    known = finding.known
    return {
        "case": one_line(result.case),
        "signature": one_line(finding.signature),
        "level": str(result.level),
        "kind": one_line(finding.example_class),
        "example": one_line(finding.example + f" ({origin(finding)})" * finding.drawn),
        "facts": [[label, printable(text)] for label, text in facts(finding)],
        "new": new,
        "known": known and [known.status, printable(known.reason), web_link(known.link)],
        "reproducer": printable(finding.reproducer),
    }


def _cause(cause: Cause) -> Data:
    """It points to its example, which its clause holds. The id outlives a change of order."""
    example = [one_line(part) for part in key_of(cause.members[0])]
    return {
        "id": hashlib.sha256(" ".join(example).encode()).hexdigest()[:6],
        "title": one_line(cause.title),
        "example": example,
        "clauses": [one_line(clause) for clause in cause.clauses],
        "cases": len(cause.cases),
    }
