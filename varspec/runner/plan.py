"""What the controller and the processes that it starts tell each other."""

from __future__ import annotations

import json
import math
import os
import platform
import sys
from collections.abc import Sequence
from typing import Any

from msgspec import Struct, convert, structs, to_builtins

from varspec.results import DRAWS, AdapterInfo, Clause, Environment, Profile

TIMEOUT = 30.0
MAX_CRASHES = 3
IMPORT_TIMEOUTS = 10
"""How many times the timeout of a call the import of the framework may take."""

_MOST_WORKERS = 8
_CLAUSES_PER_WORKER = 20


class Sweep(Struct, frozen=True, kw_only=True):
    """A pytest session that only draws, with `count` seeds, after the fixed examples have run."""

    first: int
    count: int
    until: float
    """The `time.time()` at which the budget is spent."""
    case_seconds: float
    """The most seconds for one case."""
    known: dict[str, tuple[str, ...]]
    """The cases to search, each with the symptoms that it has shown."""

    @property
    def seeds(self) -> range:
        return range(self.first, self.first + self.count)


class Plan(Struct, frozen=True, kw_only=True):
    """What to run. Every process derives the same cases from it."""

    adapter: str
    folder: str
    """Where the run was started."""
    clauses: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    """Only these of the clauses' cases, as `CLAUSE[CASE]`."""
    devices: tuple[str, ...] = ()
    require_kinds: tuple[str, ...] = ()
    mirror: AdapterInfo | None = None
    """A derived adapter, whose cases this run is to repeat as nearly as it can."""
    profile: Profile = Profile.GATE
    seed: int = 0
    draws: int = DRAWS
    budget: float | None = None
    strict: bool = False
    sweep: Sweep | None = None
    shard: tuple[int, int] | None = None
    timeout: float = TIMEOUT
    """Seconds for one call; 0 for no limit."""
    max_crashes: int = MAX_CRASHES
    quarantined: tuple[str, ...] = ()
    fatal: tuple[tuple[str, str], ...] = ()
    """For a retry, the calls that ended the retries before it, each with its examples."""
    short_timeout: bool = False
    """Whether the run is red whatever follows, so that a hang is not worth the whole wait."""

    @property
    def import_timeout(self) -> float:
        return self.timeout * IMPORT_TIMEOUTS

    def with_quarantine(self, routes: Sequence[str]) -> Plan:
        is_red = self.short_timeout or bool(routes)
        return structs.replace(self, quarantined=tuple(routes), short_timeout=is_red)


class Loaded(Struct, frozen=True):
    """A worker has loaded the adapter."""

    adapter: AdapterInfo
    environment: Environment


def environment(**packages: str) -> Environment:
    python, machine = platform.python_version(), platform.machine()
    return Environment(python=python, platform=sys.platform, machine=machine, packages=packages)


def encode(message: object) -> str:
    # The standard library's JSON, since a path or an error's text may hold lone surrogates.
    return json.dumps(to_builtins(message))


def decode(text: str, kind: Any) -> Any:
    return convert(json.loads(text), kind)


def default_workers(clauses: Sequence[Clause], profile: Profile) -> int:
    """One for each core, unless there is too little work to repay importing the framework."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if profile is Profile.DEEP:
        useful = _MOST_WORKERS
    else:  # the clauses of sequences share their runs, which keep one more worker busy
        has_sequences = any(clause.id.startswith("sequence.") for clause in clauses)
        useful = math.ceil(len(clauses) / _CLAUSES_PER_WORKER) + has_sequences
    return max(1, min(cores or 1, useful, _MOST_WORKERS))
