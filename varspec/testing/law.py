"""A law: the property that tests one clause."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from varspec.clauses import all_clauses
from varspec.protocol.backend import Backend
from varspec.results import Clause, Level
from varspec.testing.cases import Axis, Case, expand

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


class Example(Protocol):
    """One input of a property. Its `str` describes it to a person."""

    @property
    def label(self) -> str:
        """Its class, as `0-d`. It becomes part of a finding's signature."""

    @property
    def size(self) -> int:
        """Orders examples from the simplest up."""

    @property
    def is_extreme(self) -> bool:
        """Whether its values are such that arithmetic on them may overflow or give NaN."""

    @property
    def since(self) -> str:
        """The version of the specification that made it a fixed example."""


class Examples(Protocol):
    """The inputs of a property, for both profiles."""

    def fixed(self, case: Case) -> Sequence[Example]: ...

    def strategy(self, case: Case) -> SearchStrategy[Any]: ...


@runtime_checkable
class Enumerated(Protocol):
    """Examples of which `deep` runs a further list, simplest first, before it draws."""

    def further(self, case: Case) -> Sequence[Example]: ...


@runtime_checkable
class Shaped(Protocol):
    """Examples of which an adapter's `shapes`, or a run's devices, can rule out whole classes."""

    def ruled_out(self, case: Case) -> Sequence[str]: ...


@dataclass(frozen=True, eq=False)
class Law:
    clause: Clause
    function: Callable[..., None]
    needs: tuple[str, ...]
    axes: Mapping[str, Axis]
    examples: Examples | None
    parameters: tuple[str, ...]
    """The axes that the function takes by name."""
    slow: bool = False
    has_twin: bool = False

    @cached_property
    def is_enumerated(self) -> bool:
        return isinstance(self.examples, Enumerated)

    @cached_property
    def shaped(self) -> Shaped | None:
        return self.examples if isinstance(self.examples, Shaped) else None

    def cases(self, backend: Backend) -> list[Case]:
        """The cases that the adapter can run. Raises `Unsupported` if there is none."""
        return expand(Case(backend.as_of(self.clause.since), needs=self.needs), self.axes)

    def level(self, case: Case) -> Level:
        return (case.is_raw and self.clause.raw_level) or self.clause.level


def law(
    clause: str,
    *,
    needs: Sequence[str] = (),
    x: Examples | None = None,
    slow: bool = False,
    has_twin: bool = False,
    **axes: Axis,
) -> Callable[[Callable[..., None]], Law]:
    """Declare a function as the test of a clause.

    The function takes a `Recorder`, then any of the axes by name, and `x`, the example. `needs`
    lists what it cannot do without: `operation`, `operation(option)` or `one|another`. A `slow` law
    runs first, so that the other workers do not wait for it at the end. If it `has_twin`, each of
    its cases runs beside the twin's of that id, so that one can spare the other its steps.
    """

    def declare(function: Callable[..., None]) -> Law:
        parameters = tuple(inspect.signature(function).parameters)[1:]
        if ("x" in parameters) != (x is not None) or not set(parameters) <= {"x", *axes}:
            raise TypeError(f"the parameters of {function.__name__} are not its axes and `x`")
        named = tuple(name for name in parameters if name != "x")
        return Law(all_clauses()[clause], function, tuple(needs), axes, x, named, slow, has_twin)

    return declare
