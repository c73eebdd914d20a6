"""What a baseline holds, and what of a result it can hold."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from varspec.gate.patterns import SELECTORS, Pattern, Point, any_matches, word
from varspec.results import Finding, Known, Result, Verdict, signature

FORMAT = 1

DRAWN = "drawn"
"""Stands for the class of a drawn example, which changes with the seed."""


class Sign(NamedTuple):
    """A finding's signature, as a baseline records it."""

    symptom: str
    example_class: str

    @classmethod
    def of(cls, finding: Finding) -> Sign:
        return cls(finding.symptom, DRAWN if finding.drawn else word(finding.example_class))

    def __str__(self) -> str:
        return signature(*self)


class Gap(IntEnum):
    """How much of a case did not run, from the least up."""

    NONE = 0
    PARTLY_BLOCKED = 1
    BLOCKED = 2
    UNSUPPORTED = 3

    @classmethod
    def of(cls, result: Result) -> Gap | None:
        """None if the fixed examples were cut short, so that nobody knows."""
        got_to_draws = result.verdict.is_breach and any(
            finding.drawn for finding in result.findings
        )
        if result.verdict in (Verdict.PASS, Verdict.FAIL) or got_to_draws:
            return cls.PARTLY_BLOCKED if result.reason else cls.NONE
        gaps = {Verdict.BLOCKED: cls.BLOCKED, Verdict.UNSUPPORTED: cls.UNSUPPORTED}
        return gaps.get(result.verdict)

    @property
    def key(self) -> str:
        return self.name.lower().replace("_", "-")


GAPS = (Gap.UNSUPPORTED, Gap.BLOCKED, Gap.PARTLY_BLOCKED)


@dataclass(frozen=True)
class Claim:
    """Each of these cases shows each of these symptoms on each of these classes of example."""

    clause: str
    cases: frozenset[Pattern]
    symptoms: frozenset[str]
    examples: frozenset[str]

    @property
    def signs(self) -> list[Sign]:
        pairs = itertools.product(sorted(self.symptoms), sorted(self.examples))
        return list(itertools.starmap(Sign, pairs))


@dataclass(frozen=True, eq=False)
class Entry:
    """One root cause, and the findings that it explains."""

    known: Known
    claims: tuple[Claim, ...]
    expires: date | None = None
    """The last day on which a flaky entry holds. No other entry has one."""

    def has_expired(self, today: date) -> bool:
        return self.expires is not None and self.expires < today


@dataclass(frozen=True)
class Device:
    name: str
    kind: str
    dtypes: tuple[str, ...]


@dataclass(frozen=True)
class Runner:
    """A kind of machine that has updated the baseline, and what the adapter offered there."""

    platform: str
    backend: str
    device_kind: str
    """Of the run's first device, on which a case runs unless its id names another."""
    spec: str
    devices: Mapping[str, Device]
    routes: tuple[str, ...]

    @cached_property
    def selectors(self) -> Point:
        values = (self.platform, self.backend or "none", self.device_kind)
        return dict(zip(SELECTORS, map(word, values), strict=True))


@dataclass(frozen=True, eq=False)
class Baseline:
    """The results that a project has accepted."""

    path: Path
    adapter: str
    adapter_line: int
    spec: str
    runners: tuple[Runner, ...]
    choices: Mapping[str, Mapping[str, frozenset[Pattern]]]
    """By clause, then by option."""
    gaps: Mapping[Gap, Mapping[str, frozenset[Pattern]]]
    """By gap, then by clause."""
    entries: tuple[Entry, ...]

    def claimed(self, clause: str, point: Point) -> Iterator[tuple[Sign, Entry]]:
        for claim, entry in self._claims.get(clause, ()):
            if any_matches(claim.cases, point):
                yield from ((sign, entry) for sign in claim.signs)

    def options(self, clause: str, point: Point) -> list[str]:
        options = self.choices.get(clause, {})
        return [option for option, cases in options.items() if any_matches(cases, point)]

    def gap(self, clause: str, point: Point) -> Gap:
        found = (gap for gap in GAPS if any_matches(self.gaps[gap].get(clause, ()), point))
        return next(found, Gap.NONE)

    @cached_property
    def _claims(self) -> dict[str, list[tuple[Claim, Entry]]]:
        by_clause: dict[str, list[tuple[Claim, Entry]]] = {}
        for entry in self.entries:
            for claim in entry.claims:
                by_clause.setdefault(claim.clause, []).append((claim, entry))
        return by_clause


def findings_of(result: Result) -> tuple[Finding, ...]:
    """The result's findings. A breach always has one, so that it can never pass unseen."""
    if result.findings or not result.verdict.is_breach:
        return result.findings
    symptom = f"the case ends: {result.verdict}"
    return (Finding(signature=signature(symptom, "ordinary"), message=result.reason or symptom),)


def version(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(".")))
