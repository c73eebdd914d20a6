"""Folds what changed, against a baseline or an older run, so that one cause reads as one entry."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from varspec.causes import Sighting, sightings
from varspec.report.breaches import Breach, Facts, breaches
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
_OF_A_FINDING = (ChangeKind.NEW_FINDING, ChangeKind.CHANGED, ChangeKind.REVEALED)

_Key = tuple[str, str, str]


@dataclass(frozen=True)
class Regression(Breach):
    """A cause of findings that the older side does not have, or has in another way."""

    changes: tuple[Change, ...]
    """One for each of its findings, in their order."""

    @property
    def label(self) -> str:
        kinds = {change.kind for change in self.changes}
        return next(label for kind, label in LABELS.items() if kind in kinds)

    @property
    def red(self) -> bool:
        return self.changes[0].red

    @property
    def history(self) -> Facts:
        """What the older side had in its place. Empty if all its cases passed."""
        first = self.changes[0]
        if first.kind is ChangeKind.REVEALED:
            why = first.message.removeprefix(self.cause.finding.message).strip(" ()")
            return [("note", why)] * bool(why)
        failed = {(change.clause, change.case) for change in self.changes if change.before}
        before = dict.fromkeys(_symptom(old) for change in self.changes for old in change.before)
        quoted = some([f'"{symptom}"' for symptom in before])
        return [("before", f"{count(len(failed), 'case')} failed with {quoted}")] * bool(failed)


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
        clauses = ", ".join(dict.fromkeys(c.clause for c in self.changes if c.clause))
        cases = {(change.clause, change.case) for change in self.changes if change.case}
        if len(cases) == 1:
            [(_, case)] = cases
            return clauses if case == "default" else f"{clauses} [{case}]"
        return f"{count(len(cases), 'case')} of {clauses}" if cases else clauses


@dataclass(frozen=True)
class Folded:
    """Every change and every finding of a run, each in one place."""

    offers: list[Note]
    """What the adapter has lost or gained, which is the likely cause of all the rest."""
    regressions: list[Regression]
    """Red before the rest."""
    notes: list[Note]
    """Every other change, red before the rest."""
    unchanged: list[Breach]


def fold(changes: Iterable[Change], outcomes: Sequence[Outcome]) -> Folded:
    found = sightings(result for outcome in outcomes for result in outcome.breaches)
    seen = set(map(_key, found))
    changed: dict[_Key, Change] = {}
    offers, rest = [], []
    for change in sorted(changes, key=lambda change: not change.red):
        key = (change.clause, change.case, change.signature)
        if change.kind in _OF_A_FINDING and key in seen:
            changed.setdefault(key, change)
        elif change.kind in (ChangeKind.LOST, ChangeKind.GAINED) and not change.clause:
            offers.append(change)
        else:
            rest.append(change)
    unchanged = breaches(
        outcomes, (sighting for sighting in found if _key(sighting) not in changed)
    )
    return Folded(_notes(offers), _regressions(changed, found, outcomes), _notes(rest), unchanged)


def _regressions(
    changed: dict[_Key, Change], found: Sequence[Sighting], outcomes: Sequence[Outcome]
) -> list[Regression]:
    """One bug can break some cases and alter how others fail. What was revealed is older."""
    apart = defaultdict(list)
    for sighting in found:
        if change := changed.get(_key(sighting)):
            apart[not change.red, change.kind is ChangeKind.REVEALED].append(sighting)
    return [
        Regression(b.cause, b.outcomes, tuple(changed[_key(member)] for member in b.cause.members))
        for part in sorted(apart)
        for b in breaches(outcomes, apart[part])
    ]


def _notes(changes: Iterable[Change]) -> list[Note]:
    grouped = defaultdict(list)
    for change in changes:
        # The message of a finding holds values, which differ from case to case.
        is_of_finding = change.kind in (ChangeKind.NEW_FINDING, ChangeKind.FIXED)
        symptom = _symptom(change.signature) if is_of_finding else ""
        grouped[change.kind, symptom or change.message, change.red].append(change)
    notes = [Note(*key, tuple(group)) for key, group in grouped.items()]
    order = list(LABELS)
    return sorted(notes, key=lambda n: (not n.red, order.index(n.kind), -len(n.changes), n.message))


def _symptom(signature: str) -> str:
    return signature.rpartition(" [")[0]


def _key(sighting: Sighting) -> _Key:
    result, finding = sighting
    return result.clause, result.case, finding.signature
