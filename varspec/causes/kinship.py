"""Tells from the results alone which findings one bug is likely to explain.

Findings of one check that fail in one way are one symptom. Two symptoms are kin if the clues that
they share weigh enough, and a cause is a family of kin. Two items for one bug cost a reader less
than one item for two, so no vague clue suffices, and nor do a few.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set

from varspec.causes.triggers import (
    Sighting,
    Trigger,
    always_called,
    broken_routes,
    class_of,
    ever_named,
    telling,
)
from varspec.results import ROUNDED, Finding

_ENOUGH = 10
_WEIGHTS = {
    "example": 10,  # One run of one example failed both checks.
    "exception": 10,  # With the same words, whichever call raised it.
    "arrays": 6,  # The same few classes of array, and no other example.
    "dtype": 3,  # Never float32.
    "classes": 2,  # The same examples, of which none is the ordinary one.
    "outcome": 3,  # The same was expected, and the same was observed.
    "aspect": 4,  # The same thing is wrong, and it is more specific than the values.
    "difference": 2,
    "exception type": 2,
    "check": 3,
    "clause": 3,
    "chapter": 2,
    "route": 3,  # One that their cases are about.
    "routes": 2,  # Their cases are about the very same ones.
    "call": 2,  # One that not every law makes.
}
_CONTRARY = 6
"""What it weighs against kinship that each needs arrays, or dtypes, of which the other has none."""

_SIMULTANEOUS = 3
"""What it weighs that both came with one change to the framework."""
_SWEEPING = 10
"""A cause that breaches this many clauses lies in code that the framework itself builds on."""

_VAGUE = ("values", ROUNDED, "absent", "accepted", "differs")
_SAYS_NOTHING = ("True", "False", "None", "two objects")
_RAISED = re.compile(r"\b(raises \w+|refused|accidental \w+)$")
_PARTICULAR = re.compile(r"\S*[=0-9'\"`(/]\S*")
"""A word of a message that may differ from call to call: a number, a name or a path."""


class _Symptom:
    """Findings of one check that fail in one way, with the clues to their cause."""

    def __init__(self, found: Sequence[Sighting]) -> None:
        self.found = found
        self.clause = found[0][0].clause
        self.trigger = Trigger.of(found)
        self.broken = {route for sighting in found for route in broken_routes(sighting)}
        self.clues = {kind: set(values) for kind, values in self._clues().items() if values}

    @property
    def is_firm(self) -> bool:
        """Whether it points at a cause by itself."""
        return bool(self.broken or self.trigger.arrays or "exception" in self.clues)

    def is_kin(self, other: _Symptom, enough: int) -> bool:
        if self._explains(other) or other._explains(self):
            return True
        both = self.clues.keys() & other.clues.keys()
        weight = sum(_WEIGHTS[k] for k in both if not self.clues[k].isdisjoint(other.clues[k]))
        ours, theirs = self.trigger, other.trigger
        is_contrary = _exclude(ours.arrays, theirs.arrays) or _exclude(ours.dtypes, theirs.dtypes)
        return weight - _CONTRARY * is_contrary >= enough

    def _explains(self, other: _Symptom) -> bool:
        return bool(self.broken) and all(self.broken & always_called([s]) for s in other.found)

    def _clues(self) -> Mapping[str, Iterable[Hashable]]:
        found, trigger = self.found, self.trigger
        result, finding = found[0]
        check, _, difference = finding.symptom.rpartition(": ")
        difference = difference.removeprefix("array_")
        classes = frozenset(class_of(f) for _, f in found)
        named = ever_named(found)
        clues: dict[str, Iterable[Hashable]] = {
            "example": [(r.clause, r.case, f.example_class) for r, f in found],
            "arrays": [trigger.arrays] * bool(trigger.arrays),
            "dtype": trigger.dtypes,
            "classes": [classes] * ("ordinary" not in classes),
            "clause": [result.clause],
            "chapter": [result.clause.partition(".")[0]],
            "route": trigger.routes,
            "routes": [named] * bool(named),
            "call": telling(always_called(found)),
        }
        if words := _exception(finding):
            # A bare `AssertionError` could be anyone's.
            return {**clues, "exception": [words] * (len(words) > 1), "exception type": words[:1]}
        return {
            **clues,
            "check": [re.split(r" \(|, ", check)[0]],
            "difference": [difference.partition(" ")[0]],
            "aspect": [difference] * (difference not in _VAGUE),
            "outcome": [
                (f.expected, f.observed) for _, f in found if f.observed not in _SAYS_NOTHING
            ],
        }


def families(found: Iterable[Sighting], *, are_new: bool = False) -> list[list[Sighting]]:
    """Each finding is in one. Their order has no say in which."""
    alike = defaultdict(list)
    for result, finding in found:
        alike[result.clause, finding.symptom, _exception(finding)].append((result, finding))
    groups = _linked(map(_Symptom, alike.values()), _ENOUGH - _SIMULTANEOUS * are_new)
    return [
        [sighting for symptom in group for sighting in symptom.found] for group in _swept(groups)
    ]


def _linked(symptoms: Iterable[_Symptom], enough: int) -> list[list[_Symptom]]:
    groups: list[list[_Symptom]] = []
    for symptom in symptoms:
        joined, apart = [symptom], []
        for group in groups:
            if any(symptom.is_kin(other, enough) for other in group):
                joined += group
            else:
                apart.append(group)
        groups = [*apart, joined]
    return groups


def _swept(groups: list[list[_Symptom]]) -> list[list[_Symptom]]:
    """A broken route that explains most of a run takes in all that points at no cause of its own.

    The results do not show what the framework calls within itself, as an optimizer calls a write.
    """
    widest = max(groups, key=_reach, default=[])
    others = [group for group in groups if group is not widest]
    is_sweeping = _reach(widest) >= max(_SWEEPING, sum(map(_reach, others)) + 1)
    if not (is_sweeping and any(symptom.broken for symptom in widest)):
        return groups
    firm = [group for group in others if any(symptom.is_firm for symptom in group)]
    return [[symptom for group in groups if group not in firm for symptom in group], *firm]


def _reach(group: Iterable[_Symptom]) -> int:
    return len({symptom.clause for symptom in group})


def _exception(finding: Finding) -> tuple[str, ...]:
    """Its type and the first general words of its message. Empty if nothing was raised."""
    kind, _, message = finding.observed.partition(": ")
    if not (_RAISED.search(finding.symptom) and kind.isidentifier() and kind[0].isupper()):
        return ()
    return kind, *re.findall(r"\w+", _PARTICULAR.sub("", message))[:12]


def _exclude(ours: Set[str], theirs: Set[str]) -> bool:
    return bool(ours and theirs) and ours.isdisjoint(theirs)
