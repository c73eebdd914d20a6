"""Folds what changed, against a baseline or an older run, so that one cause reads as one entry."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from varspec.report.breaches import Breach, gravest_first, sightings, symptoms
from varspec.report.scores import Outcome
from varspec.report.text import count, some
from varspec.results import Change, ChangeKind

LABELS = {
    ChangeKind.NEW_FINDING: "new",
    ChangeKind.CHANGED: "changed",
    ChangeKind.REVEALED: "revealed",
    ChangeKind.LOST: "lost",
    ChangeKind.BLOCKED: "blocked",
    ChangeKind.CHOICE: "choice",
    ChangeKind.EXPIRED: "expired",
    ChangeKind.FIXED: "fixed",
    ChangeKind.GAINED: "gained",
}
"""The worst kind first."""
_OF_ONE_FINDING = (ChangeKind.NEW_FINDING, ChangeKind.REVEALED, ChangeKind.FIXED)


@dataclass(frozen=True)
class Note:
    """Changes of one kind that say the same."""

    kind: ChangeKind
    message: str
    red: bool
    changes: tuple[Change, ...]

    @property
    def label(self) -> str:
        return LABELS[self.kind]

    @property
    def extent(self) -> str:
        """As `12 cases of write.stores, move.keeps`; empty if it concerns no clause."""
        clauses = some(list(dict.fromkeys(c.clause for c in self.changes if c.clause)))
        cases = {(change.clause, change.case) for change in self.changes if change.case}
        if len(cases) == 1:
            [(_, case)] = cases
            return clauses if case == "default" else f"{clauses} [{case}]"
        return f"{count(len(cases), 'case')} of {clauses}" if cases else clauses


@dataclass(frozen=True)
class Folded:
    regressions: list[Breach]
    """The clauses with a new finding that turns the gate red, each with only what is new."""
    notes: list[Note]
    """Everything else, red before the rest."""


def fold(changes: Iterable[Change], outcomes: Sequence[Outcome]) -> Folded:
    rest = list(changes)
    new = {_key(c) for c in rest if c.kind is ChangeKind.NEW_FINDING and c.red}
    regressions, shown = [], set()
    for outcome in outcomes:
        seen = {(r.clause, r.case, f.signature): (r, f) for r, f in sightings(outcome.breaches)}
        if keys := seen.keys() & new:
            regressions.append(Breach(outcome, symptoms(seen[key] for key in keys)))
            shown |= keys
    rest = [c for c in rest if c.kind is not ChangeKind.NEW_FINDING or _key(c) not in shown]
    # The clause that a regression breaches most widely tends to be the one that describes it.
    regressions.sort(key=lambda breach: -len(breach.cases))
    return Folded(gravest_first(regressions), _notes(rest))


def _notes(changes: Iterable[Change]) -> list[Note]:
    grouped = defaultdict(list)
    for change in changes:
        # The message of a finding holds values, which differ from case to case.
        about_finding = change.kind in _OF_ONE_FINDING
        symptom = change.signature.rpartition(" [")[0] if about_finding else ""
        grouped[change.kind, symptom or change.message, change.red].append(change)
    notes = [Note(*key, tuple(group)) for key, group in grouped.items()]
    order = list(LABELS)
    return sorted(notes, key=lambda n: (not n.red, order.index(n.kind), -len(n.changes), n.message))


def _key(change: Change) -> tuple[str, str, str]:
    return change.clause, change.case, change.signature
