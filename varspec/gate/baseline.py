"""What a baseline holds, and what of a result it can hold."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from varspec.gate.patterns import SELECTORS, Pattern, Point, any_matches, word
from varspec.gate.pinning import symptom_as_of
from varspec.results import (
    BY,
    INTERMITTENT,
    AdapterInfo,
    Environment,
    Finding,
    Known,
    Result,
    RouteInfo,
    Storage,
    Verdict,
    signature,
)
from varspec.versions import FIRST, is_newer

FORMAT = 2

DRAWN = "drawn"
"""Stands for the class of a drawn example, which changes with the seed."""
ANY = ""
"""Stands for any class of example."""
PYTHON = re.compile(r"[0-9]{1,3}\.[0-9]{1,3}")
_ENDING = re.compile(r" (raises \w+|is refused|crashes|hangs)$|^the case ends: ")


class Sign(NamedTuple):
    """A finding's signature, as a baseline records it."""

    symptom: str
    example_class: str

    @classmethod
    def of(cls, finding: Finding, version: str) -> Sign:
        is_drawn = finding.drawn and finding.example_class != INTERMITTENT
        example_class = DRAWN if is_drawn else word(finding.example_class)
        return cls(symptom_as_of(finding.symptom, version), example_class)

    @classmethod
    def parse(cls, text: str) -> Sign:
        symptom, _, example_class = text.removesuffix("]").rpartition(" [")
        return cls(symptom, example_class)

    @property
    def classes(self) -> set[str]:
        """Its own, and for a substitute that of the example which has to run before it."""
        return {self.example_class, self.example_class.partition(BY)[0]}

    @property
    def ends_example(self) -> bool:
        return _ENDING.search(self.symptom) is not None

    def is_left_out(self, result: Result) -> bool:
        return not self.classes.isdisjoint(map(word, result.left_out))

    def may_hide(self, other: Sign) -> bool:
        """Whether a run that shows this may leave the other's check unmade, or failing."""
        check, others = (sign.symptom.rpartition(": ")[0] for sign in (self, other))
        if self.ends_example:
            return self.example_class in other.classes
        return (check, self.example_class) == (others, other.example_class)

    def __str__(self) -> str:
        return signature(*self)


def has_failed_set_up(result: Result) -> bool:
    """Whether what did not run is the framework's doing, and not for lack of a route."""
    return result.has_broken_route or result.reason.startswith("set-up failed")


class Gap(IntEnum):
    """How much of a case did not run, from the least up."""

    NONE = 0
    PARTLY_BLOCKED = 1
    BLOCKED = 2
    UNSUPPORTED = 3

    @classmethod
    def of(cls, result: Result) -> Gap | None:
        """None if no example ran to its end, so that nobody knows."""
        has_run = result.verdict.is_breach and result.examples
        if result.verdict in (Verdict.PASS, Verdict.FAIL) or has_run:
            return cls.PARTLY_BLOCKED if result.reason else cls.NONE
        gaps = {Verdict.BLOCKED: cls.BLOCKED, Verdict.UNSUPPORTED: cls.UNSUPPORTED}
        return gaps.get(result.verdict)

    @property
    def key(self) -> str:
        return self.name.lower().replace("_", "-")


GAPS = (Gap.UNSUPPORTED, Gap.BLOCKED, Gap.PARTLY_BLOCKED)


class Hole(NamedTuple):
    """A gap in a case, and for a partly blocked one a class of example that is blocked."""

    gap: Gap
    example_class: str = ANY

    @classmethod
    def all_of(cls, result: Result) -> set[Hole]:
        gap = Gap.of(result)
        if gap is Gap.PARTLY_BLOCKED:
            return {cls(gap, word(name)) for name in result.blocked or [ANY]}
        return {cls(gap)} if gap else set()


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
    generated: str = ""
    """The checksum of a reason that varspec wrote: see `reasons`."""

    def has_expired(self, today: date) -> bool:
        return self.expires is not None and self.expires < today


@dataclass(frozen=True)
class Device:
    name: str
    kind: str
    dtypes: tuple[str, ...]
    like: str = ""
    """The kind of device whose routes it has too."""


@dataclass(frozen=True)
class Runner:
    """A kind of machine that has updated the baseline, and what the adapter offered there."""

    platform: str
    backend: str
    device_kind: str
    """Of the run's first device, on which a case runs unless its id names another."""
    python: str
    """As `3.12`. Empty in a record that does not say, which stands for any."""
    spec: str
    devices: Mapping[str, Device]
    """In the adapter's order, as the routes are: many cases take the first."""
    routes: Mapping[str, RouteInfo]
    shapes: tuple[tuple[int, ...], ...] | None
    """None in a record of format 1, which has neither these nor the details of routes."""
    storage: Storage

    @classmethod
    def of(cls, info: AdapterInfo, environment: Environment, spec: str) -> Runner:
        """What the adapter offers to this version of the suite."""
        kinds = {name: info.device_kinds.get(name, name) for name in info.devices}
        devices = {
            name: Device(name, kind, info.dtypes.get(name, ()), info.devices_like.get(kind, ""))
            for name, kind in kinds.items()
        }
        details = {id: info.route_details.get(id, RouteInfo()) for id in info.routes}
        routes = {
            id: replace(route, since=FIRST)
            for id, route in details.items()
            if not is_newer(route.since, spec)
        }
        kind = next((device.kind for device in devices.values()), "cpu")
        python = found[0] if (found := PYTHON.match(environment.python)) else ""
        where = (environment.platform, info.backend, kind, python)
        return cls(*where, spec, devices, routes, info.shapes, info.storage)

    @property
    def machine(self) -> tuple[str, str, str]:
        """What it shares with the runners that differ from it only in their Python."""
        return self.platform, self.backend, self.device_kind

    @property
    def offer(self) -> tuple[object, ...]:
        """For a comparison in which the order of devices and routes counts."""
        return list(self.devices.values()), list(self.routes.items()), self.shapes, self.storage

    @property
    def first_device(self) -> str:
        return next(iter(self.devices), "")

    @cached_property
    def selectors(self) -> Point:
        values = (self.platform, self.backend or "none", self.device_kind, self.python or "any")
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
    gaps: Mapping[str, Mapping[Hole, frozenset[Pattern]]]
    """By clause."""
    entries: tuple[Entry, ...]
    parent: Baseline | None = None
    """The baseline that it extends, whose findings and choices it need not repeat."""
    calls: Mapping[tuple[str, str, Sign], tuple[str, ...]] = field(default_factory=dict)
    """By clause, case and finding, the routes that led to it. Only a saved run knows them."""

    def claimed(self, clause: str, point: Point) -> Iterator[tuple[Sign, Entry]]:
        for claim, entry in self._claims.get(clause, ()):
            if any_matches(claim.cases, point):
                yield from ((sign, entry) for sign in claim.signs)

    def options(self, clause: str, point: Point) -> list[str]:
        options = self.choices.get(clause, {})
        return [option for option, cases in options.items() if any_matches(cases, point)]

    def holes(self, clause: str, point: Point) -> set[Hole]:
        holes = self.gaps.get(clause, {})
        return {hole for hole, cases in holes.items() if any_matches(cases, point)}

    def flaky(self, sign: Sign, runner: Point, today: date) -> Entry | None:
        """The entry that claims an intermittent death. In which case a worker dies is chance."""
        for entry in self.entries:
            patterns = (p for claim in entry.claims if sign in claim.signs for p in claim.cases)
            is_current = entry.expires is not None and not entry.has_expired(today)
            if is_current and any(pattern.selects(runner) for pattern in patterns):
                return entry
        return None

    @cached_property
    def _claims(self) -> dict[str, list[tuple[Claim, Entry]]]:
        by_clause: dict[str, list[tuple[Claim, Entry]]] = {}
        for entry in self.entries:
            for claim in entry.claims:
                by_clause.setdefault(claim.clause, []).append((claim, entry))
        return by_clause
