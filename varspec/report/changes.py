"""Folds what changed, against a baseline or an older run, so that one cause reads as one entry."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from varspec.causes import GRAVITY, Key, Sighting, key_of, sightings
from varspec.report.breaches import Breach, Facts, breaches
from varspec.report.scores import Outcome
from varspec.report.text import count, some
from varspec.results import Change, ChangeKind
from varspec.wording import sentence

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


@dataclass(frozen=True)
class Regression(Breach):
    """A cause of findings that the older side does not have, or has in another way."""

    changes: tuple[Change, ...]
    """One for each of its findings, in their order."""
    blocked: tuple[Change, ...] = ()
    """The cases whose set-up raises what its findings do."""

    @property
    def label(self) -> str:
        kinds = {change.kind for change in self.changes}
        return next(label for kind, label in LABELS.items() if kind in kinds)

    @property
    def red(self) -> bool:
        return self.changes[0].red

    @property
    def history(self) -> Facts:
        """What the older side had in its place, and what else it has cost."""
        first = self.changes[0]
        facts = [("blocks", _extent(self.blocked))] * bool(self.blocked)
        if first.kind is ChangeKind.REVEALED:
            why = first.message.removeprefix(self.cause.finding.message).strip(" ()")
            facts += [("note", why)] * bool(why)
        if failed := {(change.clause, change.case) for change in self.changes if change.before}:
            old = dict.fromkeys(_symptom(sign) for change in self.changes for sign in change.before)
            told = some([f'"{sentence(symptom)}"' for symptom in old], 2)
            facts.append(("before", f"{count(len(failed), 'case')} failed with {told}"))
        return facts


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
        return _extent(self.changes)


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

    def number(self, *, red: bool) -> int:
        """How many entries are red, or how many only warn."""
        entries: list[Note | Regression] = [*self.offers, *self.regressions, *self.notes]
        return sum(entry.red is red for entry in entries)


def fold(changes: Iterable[Change], outcomes: Sequence[Outcome]) -> Folded:
    found = {key_of(s): s for outcome in outcomes for s in sightings(outcome.breaches)}
    changed: dict[Key, Change] = {}
    offers, rest = [], []
    for change in sorted(changes, key=lambda change: not change.red):
        key = (change.clause, change.case, change.signature)
        if change.kind.shows_finding and key in found:
            changed.setdefault(key, change)
        elif change.kind in (ChangeKind.LOST, ChangeKind.GAINED) and not change.clause:
            offers.append(change)
        else:
            rest.append(change)
    regressions = []
    for regression in _regressions(changed, found, outcomes):
        explained = _consequences(regression, rest)
        blocked = tuple(c for c in rest if c in explained and c.kind is ChangeKind.BLOCKED)
        regressions.append(replace(regression, blocked=blocked))
        rest = [change for change in rest if change not in explained]
    unchanged = breaches(outcomes, (found[key] for key in found if key not in changed))
    remaining = {breach.cause.title for breach in unchanged}
    return Folded(_notes(offers), regressions, _notes(rest, remaining), unchanged)


def _regressions(
    changed: Mapping[Key, Change], found: Mapping[Key, Sighting], outcomes: Sequence[Outcome]
) -> Iterator[Regression]:
    """One bug can break some cases and alter how others fail. What was revealed is older.

    The widest comes first, since the others may well follow from it.
    """
    apart = defaultdict(list)
    for key, change in changed.items():
        apart[not change.red, change.kind is ChangeKind.REVEALED].append(found[key])
    for (is_mild, is_old), part in sorted(apart.items()):
        grouped = breaches(outcomes, part, are_new=not (is_mild or is_old))
        for breach in sorted(
            grouped, key=lambda b: (GRAVITY[b.cause.level], -len(b.cause.clauses))
        ):
            changes = tuple(changed[key_of(member)] for member in breach.cause.members)
            yield Regression(breach.cause, breach.outcomes, changes)


def _consequences(regression: Regression, changes: Iterable[Change]) -> set[Change]:
    """Cases that its exception blocks, and choices that are gone because it fails their case."""
    members = regression.cause.members
    raised = tuple({f"raised {finding.observed}" for _, finding in members})
    undecided = {(result.clause, result.case) for result, _ in members if not result.choice}
    return {
        change
        for change in changes
        if change.red is regression.red
        and (
            (change.kind is ChangeKind.BLOCKED and change.message.endswith(raised))
            or (change.kind is ChangeKind.CHOICE and (change.clause, change.case) in undecided)
        )
    }


def _notes(changes: Iterable[Change], remaining: Container[str] = ()) -> list[Note]:
    grouped = defaultdict(list)
    for change in changes:
        grouped[change.kind, _gist(change, remaining), change.red].append(change)
    notes = [Note(*key, tuple(group)) for key, group in grouped.items()]
    order = list(LABELS)
    return sorted(notes, key=lambda n: (not n.red, order.index(n.kind), -len(n.changes), n.message))


def _gist(change: Change, remaining: Container[str]) -> str:
    """What it says, without the values that differ from case to case.

    `remaining` has the reasons of the baseline that still explain a finding.
    """
    symptom = _symptom(change.signature)
    if not symptom or change.kind not in (ChangeKind.NEW_FINDING, ChangeKind.FIXED):
        return change.message.removeprefix(f"newly {LABELS[change.kind]}: ")
    if change.reason:
        reason = re.sub(r"(?<!\.)\.$", "", change.reason)  # A full stop, and not an ellipsis.
        return reason + " (other cases still fail)" * (change.reason in remaining)
    return sentence(symptom)


def _extent(changes: Sequence[Change]) -> str:
    """As `12 cases of write.stores, move.keeps`; empty if they concern no clause."""
    clauses = ", ".join(dict.fromkeys(change.clause for change in changes if change.clause))
    cases = {(change.clause, change.case) for change in changes if change.case}
    if len(cases) == 1:
        [(_, case)] = cases
        return clauses if case == "default" else f"{clauses} [{case}]"
    return f"{count(len(cases), 'case')} of {clauses}" if cases else clauses


def _symptom(signature: str) -> str:
    return signature.rpartition(" [")[0]
