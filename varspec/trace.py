"""The record of one example: each call that it made and each branch that it took.

A reproducer is this record printed as a script. That works because a test never holds a
framework's object or a bare observation, only the `Ref` or `Seen` that a `Call` gave it.
"""

from __future__ import annotations

import marshal
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray


@dataclass(slots=True, eq=False)
class Ref:
    """An object of the framework. A test can only pass it on."""

    value: Any


@dataclass(slots=True, eq=False)
class Seen:
    """Plain data that a call returned. A test compares it through a `Condition`."""

    value: Any
    what: str
    """What was observed, as `shape`; it names the difference in a signature."""

    def __bool__(self) -> NoReturn:
        raise TypeError("branch on an observation with fw.sees(...), so that it is recorded")


@dataclass(frozen=True, slots=True)
class Lambda:
    """A function as data: the source of a lambda, in which `np` is NumPy."""

    source: str
    routes: tuple[tuple[str, Callable[..., Any]], ...] = ()
    """The operations that it calls by name, each with the adapter's method. See `fw.function`."""

    def build(self) -> Callable[..., Any]:
        # Each gets code of its own, since a compiler may keep its work by code object.
        code = marshal.loads(_compile(self.source))
        function: Callable[..., Any] = eval(code, {"np": np, **dict(self.routes)})
        return function


class SetUp(str):
    """Code that prepares another Python as the adapter has prepared this one.

    It defines the adapter's classes there, for one. A reproducer has its own beginning instead.
    """


@cache
def _compile(source: str) -> bytes:
    return marshal.dumps(compile(source, "<lambda>", "eval"))


@dataclass(slots=True, eq=False)
class Condition:
    """A statement about observations, and whether it held."""

    holds: bool
    template: str
    """The statement as a Python expression, with `{0}`, `{1}` for the operands."""
    operands: tuple[Any, ...]
    """Each a `Ref`, a `Seen`, a `Condition` or plain data."""
    difference: str = ""
    """The kind of difference, if it did not hold."""
    expected: Any = None
    observed: Any = None

    def __bool__(self) -> NoReturn:
        raise TypeError("branch on a condition with fw.sees(...), so that it is recorded")


class Mode(Enum):
    """What an exception from a call means."""

    SETUP = "setup"  # the example is blocked
    REQUIRED = "required"  # a finding
    ATTEMPT = "attempt"  # a refusal


class Cost(Enum):
    """How long a call may take, which decides when it counts as a hang."""

    ORDINARY = "ordinary"
    COMPILES = "compiles"
    STARTS_PYTHON = "starts another Python"


@dataclass(slots=True, eq=False)
class Call:
    """One call of an adapter's method, or of a plain function of the suite."""

    name: str
    """`operation`, `operation.route`, or the plain function's name."""
    function: Callable[..., Any]
    args: tuple[Any, ...]
    """`Ref`s, `Seen`s, `Lambda`s, NumPy arrays, literals, and lists, tuples and dicts of these."""
    kwargs: dict[str, Any]
    mode: Mode
    threaded: bool = False
    """Whether it ran in a thread of its own."""
    cost: Cost = Cost.ORDINARY
    result: Ref | Seen | None = None
    raised: str | None = None
    """The name of the exception's type."""


@dataclass(slots=True, eq=False)
class Branch:
    """The test went on as it did because `condition.holds` was as it was."""

    condition: Condition


@dataclass(slots=True, eq=False)
class Check:
    """The test demanded the condition."""

    label: str
    condition: Condition


@dataclass(slots=True, eq=False)
class Enter:
    """A `with` block began, unless this raised: then no `Exit` follows."""

    manager: Ref
    raised: str | None = None


@dataclass(slots=True, eq=False)
class Exit:
    """The innermost `with` block ended."""

    raised: str | None = None


@dataclass(slots=True, eq=False)
class Release:
    """The test dropped its reference to an object."""

    ref: Ref


@dataclass(slots=True, eq=False)
class Accident:
    """The refusal of the call before this was no deliberate one."""

    message: str


Event = Call | Branch | Check | Enter | Exit | Release | Accident


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """The same lists, tuples and dicts, with the function applied to all else that they hold."""
    kind = type(value)
    if kind is list or kind is tuple:
        return kind([map_leaves(function, item) for item in value])
    if kind is dict:
        return {key: map_leaves(function, item) for key, item in value.items()}
    return function(value)


def leaves_of(value: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, value)
    return found


def private_copy(values: NDArray[Any]) -> NDArray[Any]:
    """What an adapter gets in place of an array argument, which it may then alias or overwrite.

    A non-contiguous array stays so, in the most awkward way: column-major and with gaps.
    """
    if values.flags.c_contiguous:
        return values.copy()
    return np.asfortranarray(np.repeat(values, 2, axis=0))[::2]
