"""Patterns: sets of cases on sets of runners, as `write=copy|data when backend=jax`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

ID = "#"
"""The axis whose value is a case's whole id."""
PYTHON_AXIS = "@python"
SELECTORS = ("@platform", "@backend", "@device-kind", PYTHON_AXIS)
"""The axes that say which runner a case ran on. The `@` keeps them apart from a law's axes."""
DEVICE_AXES = ("device", "other")
DEFAULT = "default"
"""The value of an axis that a case's id leaves out."""

Point: TypeAlias = Mapping[str, str]
"""One case on one runner: a value for each axis."""

_PATTERN = re.compile(r"(?P<cases>.+?)(?: except (?P<except>.+?))?(?: when (?P<when>.+))?")
_TERM = re.compile(r"([\w-]+) ?= ?([^=]+)")
_COMMA = re.compile(r", ?(?=[\w-]+ ?=)")  # a value may hold commas, as `(2, 3)` does


def word(text: str) -> str:
    """The text as one of several alternatives, which `|` separates."""
    return text.strip().replace("|", "%7C")


def alternatives(text: str) -> frozenset[str]:
    return frozenset(part.strip() for part in text.split("|"))


def point(case: str, runner: Point) -> Point:
    terms = (term.partition("=") for term in _COMMA.split(case) if "=" in term)
    return {**{axis: word(value) for axis, _, value in terms}, **runner, ID: case}


@dataclass(frozen=True)
class Pattern:
    """Some values of some axes. An axis that it leaves out may have any value."""

    terms: frozenset[tuple[str, frozenset[str]]] = frozenset()
    excepted: frozenset[str] = frozenset()
    """Ids of cases that it leaves out."""

    @classmethod
    def parse(cls, text: str) -> Pattern:
        """Raises `ValueError` with the cause and the fix."""
        found = _PATTERN.fullmatch(text.strip())
        if found is None:
            raise ValueError('a pattern is empty: write "*" for every case')
        cases = found["cases"]
        if cases.startswith("only "):
            axes = {ID: _ids(cases.removeprefix("only "))}
        else:
            axes = {} if cases == "*" else _axes(cases)
        for name, values in _axes(found["when"]).items() if found["when"] else ():
            if f"@{name}" not in SELECTORS:
                raise ValueError(
                    f"{name!r} is no selector: use platform, backend, device-kind or python"
                )
            axes[f"@{name}"] = values
        return cls(frozenset(axes.items()), _ids(found["except"] or ""))

    @property
    def axes(self) -> dict[str, frozenset[str]]:
        return dict(self.terms)

    def matches(self, point: Point) -> bool:
        for axis, values in self.terms:  # A gate asks this 200,000 times, and `all` is slower.
            if point.get(axis, DEFAULT) not in values:
                return False
        return point[ID] not in self.excepted

    def selects(self, runner: Point) -> bool:
        return all(runner[axis] in values for axis, values in self.terms if axis in SELECTORS)

    def where(self, axis: str, values: Iterable[str]) -> Pattern:
        return Pattern(frozenset({**self.axes, axis: frozenset(values)}.items()), self.excepted)

    def whatever(self, *axes: str) -> Pattern:
        return Pattern(frozenset(term for term in self.terms if term[0] not in axes), self.excepted)

    def __str__(self) -> str:
        axes = self.axes
        when = {axis[1:]: axes.pop(axis) for axis in SELECTORS if axis in axes}
        text = f"only {_listed(axes[ID])}" if ID in axes else _terms(dict(sorted(axes.items())))
        if self.excepted:
            text += f" except {_listed(self.excepted)}"
        return f"{text} when {_terms(when)}" if when else text


EVERY = Pattern()


def any_matches(patterns: Iterable[Pattern], point: Point) -> bool:
    return any(pattern.matches(point) for pattern in patterns)


def _axes(text: str) -> dict[str, frozenset[str]]:
    axes = {}
    for term in _COMMA.split(text):
        found = _TERM.fullmatch(term.strip())
        if found is None or found[1] in axes or "" in alternatives(found[2]):
            raise ValueError(
                f'{text!r} is no pattern: write "*", or each axis once as "axis=a|b,axis=c"'
            )
        axes[found[1]] = alternatives(found[2])
    return axes


def _ids(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(str.strip, text.split(";"))))


def _listed(ids: Iterable[str]) -> str:
    return "; ".join(sorted(ids))


def _terms(axes: Mapping[str, frozenset[str]]) -> str:
    return ",".join(f"{axis}={'|'.join(sorted(values))}" for axis, values in axes.items()) or "*"
