"""What the page shows when a cell is opened, packed small. templates/detail.js reads it."""

from __future__ import annotations

import base64
import gzip
from collections.abc import Collection, Sequence

from varspec.causes import sightings
from varspec.report import axes
from varspec.report.breaches import Symptom, facts, origin, symptoms
from varspec.report.changes import fold
from varspec.report.inline import plain, web_link
from varspec.report.json import encode
from varspec.report.matrix import Column, Row
from varspec.report.scores import Outcome
from varspec.report.text import one_line, printable
from varspec.results import Change, ChangeKind, Finding, Result

Data = dict[str, object]


def pack(column: Column, rows: Sequence[Row]) -> str:
    """JSON by clause, gzipped, in base64.

    A clause's reproducers are nearly alike and lie side by side, so gzip stores each in a few dozen
    bytes. And base64 has no character that could end the element that holds it.
    """
    wording = {row.clause.id: row.clause.text for row in rows}
    changes = column.report.gate.changes if column.report.gate else ()
    data = {
        one_line(outcome.clause.id): _clause(outcome, wording[outcome.clause.id], changes)
        for outcome in column.outcomes
    }
    return base64.b64encode(gzip.compress(encode(data, indent=-1), mtime=0)).decode()


def _clause(outcome: Outcome, shown_text: str, changes: Sequence[Change]) -> Data:
    own = [change for change in changes if change.clause == outcome.clause.id]
    new = {(c.case, c.signature) for c in own if c.kind is ChangeKind.NEW_FINDING}
    ran = [result.case for result in outcome.ran]
    notes = fold((c for c in own if c.kind is not ChangeKind.NEW_FINDING), []).notes
    found = symptoms(sightings(outcome.breaches))
    new_symptoms = {signature.rpartition(" [")[0] for _, signature in new}
    return {
        "wording": ""
        if outcome.clause.text == shown_text
        else one_line(plain(outcome.clause.text)),
        "changes": [one_line(f"{note.message} ({note.extent})") for note in notes],
        "choices": [
            {"option": one_line(option), **_extent(cases, ran)}
            for option, cases in outcome.choices.items()
        ],
        "symptoms": [
            _symptom(s, ran, new) for s in sorted(found, key=lambda s: s.name not in new_symptoms)
        ],
        "cases": [
            [one_line(r.case), str(r.verdict), one_line(r.choice or ""), printable(r.reason)]
            for r in outcome.results
        ],
    }


def _extent(cases: Collection[str], among: Collection[str]) -> Data:
    return {"count": len(cases), "of": len(among), "where": one_line(axes.shared(cases, among))}


def _symptom(symptom: Symptom, ran: Collection[str], new: Collection[tuple[str, str]]) -> Data:
    findings = [_finding(r, f, (r.case, f.signature) in new) for r, f in symptom.sightings]
    findings.sort(key=lambda finding: not finding["new"])
    return {"name": one_line(symptom.name), **_extent(symptom.cases, ran), "findings": findings}


def _finding(result: Result, finding: Finding, new: bool) -> Data:
    known = finding.known
    return {
        "case": one_line(result.case),
        "level": str(result.level),
        "kind": one_line(finding.example_class),
        "example": one_line(finding.example + f" ({origin(finding)})" * finding.drawn),
        "facts": [[label, printable(text)] for label, text in facts(finding)],
        "new": new,
        "known": known and [known.status, printable(known.reason), web_link(known.link)],
        "reproducer": printable(finding.reproducer),
    }
