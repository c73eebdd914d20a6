"""Tells apart the ways in which values are wrong, so that a known one cannot excuse another."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from varspec.results import ROUNDED, UNCHANGED
from varspec.trace import Call, Condition, Event, Ref, Seen, leaves_of

_TOLERANCE = 2.0**-7
"""The precision of bfloat16, the coarsest format that a value may have passed through."""


def refine(
    condition: Condition,
    events: Sequence[Event],
    stored: Callable[[Any], Any] = lambda values: values,
) -> str:
    """The difference of a condition that does not hold. `stored` rounds as the storage does."""
    observed, expected = condition.observed, condition.expected
    if condition.difference != "values" or not isinstance(observed, np.ndarray):
        return condition.difference
    with np.errstate(all="ignore"):
        if any(_is_same(observed, stored(values)) for values in _held_before(observed, events)):
            return UNCHANGED
        if isinstance(expected, np.ndarray) and _is_rounded(observed, expected):
            return ROUNDED
    return condition.difference


def _is_same(observed: Any, earlier: Any) -> bool:
    if isinstance(earlier, float):  # a constant initializer
        return bool(np.all(observed == earlier))
    return bool(observed.shape == earlier.shape and observed.tobytes() == earlier.tobytes())


def _is_rounded(observed: Any, expected: Any) -> bool:
    if observed.shape != expected.shape or expected.dtype.kind not in "fciu":
        return False
    near = np.isclose(observed, expected, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True)
    overflowed = np.isinf(observed) & (np.abs(expected) > np.finfo("float16").max)
    return bool(np.all(near | overflowed))


def _held_before(observed: Any, events: Sequence[Event]) -> Iterator[Any]:
    """The values that went into the variable that was read, before the last call that gave it."""
    calls = {id(event.result): event for event in events if isinstance(event, Call)}
    for read in calls.values():
        seen = read.result
        if isinstance(seen, Seen) and seen.what == "read" and seen.value is observed:
            last = calls.get(id(read.args[0]))
            yield from _sources([*last.args[:1], last.kwargs.get("fill")] if last else [], calls)


def _sources(argument: Any, calls: Mapping[int, Call]) -> Iterator[Any]:
    pending, visited = leaves_of(argument), set()
    while pending:
        item = pending.pop()
        if isinstance(item, np.ndarray | float):
            yield item
        elif isinstance(item, Ref) and id(item) in calls and id(item) not in visited:
            visited.add(id(item))
            call = calls[id(item)]
            pending += leaves_of([*call.args, call.kwargs.get("fill")])
