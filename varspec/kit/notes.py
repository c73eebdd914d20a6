"""What the doctor and the process that examines an adapter tell each other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from varspec.results import AdapterInfo
from varspec.runner.plan import decode, encode

_Kind = TypeVar("_Kind")


class Status(Enum):
    """How a probe ended, from the worst to the best."""

    MISTAKE = "mistake"  # the adapter's own line or result is wrong
    CRASHED = "crashed"
    FAILED = "failed"  # the framework refused: the idiom is wrong, or the framework is
    NOT_RUN = "not run"
    OK = "ok"


class Probe(Struct, frozen=True):
    """One plainly valid use of a route or of a dtype."""

    subject: str
    """The route's id, or the dtype's name."""
    device: str = ""
    kind: str = ""
    """`variable` or `parameter`, where it is tried on both."""


class Outcome(Struct, frozen=True, tag=True):
    probe: Probe
    status: Status
    message: str = ""
    is_fatal: bool = False
    """Whether the route itself ended the process, and so must not be called again there."""


class Step(Struct, frozen=True):
    """What to add to the adapter next, and the clauses that then lack nothing else known."""

    additions: tuple[str, ...]
    clauses: tuple[str, ...]


class Reach(Struct, frozen=True):
    """How much of the specification applies to the adapter, and how to get at the rest."""

    applicable: int
    total: int
    steps: tuple[Step, ...]


class Usage(Struct, frozen=True, tag=True):
    """How far the search for routes that no case calls has come."""

    uncalled: tuple[str, ...]
    running: str = ""
    """The id of the case that is about to run. Empty once the search is over."""


class LateError(Struct, frozen=True):
    """A call that returned, and whose error a later call raised."""

    route: str
    location: str
    blamed: str
    """The route of the later call."""
    message: str


class Lateness(Struct, frozen=True, tag=True):
    """The search for a late error, which is noted as it begins and as it ends."""

    is_over: bool = False
    found: LateError | None = None


class Order(Struct, frozen=True, tag=True):
    """What the examining process is to do."""

    adapter: str
    folder: str
    timeout: float


class Refused(Struct, frozen=True, tag=True):
    """The adapter does not load."""

    message: str


class Planned(Struct, frozen=True, tag=True):
    adapter: AdapterInfo
    probes: tuple[Probe, ...]
    reach: Reach
    inherited: tuple[str, ...]
    """The routes that it has from a bundled adapter."""


class Calling(Struct, frozen=True, tag=True):
    """Written before each call, so that it outlives a crash."""

    probe: Probe
    route: str
    location: str


Note = Order | Refused | Planned | Calling | Outcome | Lateness | Usage


@dataclass(frozen=True)
class Journal:
    """A file of notes, from which one process goes on where another has died."""

    path: Path

    def add(self, note: Note) -> None:
        with self.path.open("a", encoding="ascii") as file:
            file.write(f"{encode(note)}\n")

    def notes(self) -> list[Note]:
        return [decode(line, Note) for line in self.path.read_text("ascii").splitlines()]

    def of(self, kind: type[_Kind]) -> list[_Kind]:
        return [note for note in self.notes() if isinstance(note, kind)]


def fatal_routes(outcomes: Sequence[Outcome], devices: Sequence[str]) -> set[str]:
    return {o.probe.subject for o in outcomes if o.is_fatal and o.probe.device in devices}
