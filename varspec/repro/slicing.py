"""Keeps the part of a trace that its last event depends on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from varspec.protocol.signatures import OPERATIONS
from varspec.trace import (
    Accident,
    Branch,
    Call,
    Check,
    Condition,
    Enter,
    Event,
    Ref,
    Release,
    Seen,
    leaves_of,
)


def relevant(events: Sequence[Event], later: Sequence[Event], *, is_lazy: bool) -> list[Event]:
    """The trace without other checks, and without the observations that only they used.

    An observation that nothing uses stays: the test made it for its effect. In a framework that
    computes on demand, so does one that an earlier check failed on: it may have done the damage.
    Where work is counted, every read stays, since it does some.
    """
    *earlier, last = events
    if isinstance(last, Accident):
        earlier = earlier[: max(n for n, e in enumerate(earlier) if getattr(e, "raised", None)) + 1]
    kept = [last]
    needed = set(inputs(last))
    used = {result for event in later for result in inputs(event)}
    counts_work = any(isinstance(event, Call) and operation(event) == "work" for event in earlier)
    for event in reversed(earlier):
        if is_lazy and isinstance(event, Check) and not event.condition.holds:
            needed.update(inputs(event))
        elif isinstance(event, Check | Accident) or (
            isinstance(event, Call)
            and only_looks(event)
            and not (counts_work and operation(event) == "read")
            and event.result in used
            and event.result not in needed
        ):
            used.update(inputs(event))
        else:
            needed.update(inputs(event))
            kept.append(event)
    return kept[::-1]


def only_looks(call: Call) -> bool:
    declared = OPERATIONS.get(operation(call))
    return declared.only_observes if declared else isinstance(call.result, Seen)


def operation(call: Call) -> str:
    return call.name.partition(".")[0]


def inputs(event: Event) -> Iterator[Ref | Seen]:
    """The results of earlier calls that an event uses."""
    return (leaf for leaf in leaves(event) if type(leaf) in (Ref, Seen))


def leaves(event: Event) -> list[Any]:
    """All that an event is given, taken out of its containers and conditions."""
    match event:
        case Call():
            return leaves_of((event.args, event.kwargs))
        case Branch(condition) | Check(_, condition):
            return _operands(condition)
        case Enter(manager):
            return [manager]
        case Release(ref):
            return [ref]
    return []


def _operands(value: Any) -> list[Any]:
    if not isinstance(value, Condition):
        return [value]
    return [leaf for operand in leaves_of(value.operands) for leaf in _operands(operand)]
