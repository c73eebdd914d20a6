"""Keeps the part of a trace that its last event depends on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from varspec.trace import Accident, Branch, Call, Check, Condition, Enter, Event, Ref, Release, Seen

ACCESSORS = frozenset({"grad", "member", "storage", "unwrap"})
"""Operations that only fetch an object which a variable or a module holds."""
_ACTIONS = frozenset({"feed", "load"})
"""Operations that return plain data, as observers do, and are called for their effect too."""


def relevant(events: Sequence[Event], later: Sequence[Event]) -> list[Event]:
    """The trace without other checks, and without the observations that only they used.

    An observation that nothing uses stays: the test made it for its effect.
    """
    *earlier, last = events
    if isinstance(last, Accident):
        earlier = earlier[: max(n for n, e in enumerate(earlier) if getattr(e, "raised", None)) + 1]
    kept = [last]
    needed = set(inputs(last))
    used = {result for event in later for result in inputs(event)}
    for event in reversed(earlier):
        if isinstance(event, Check | Accident) or (
            isinstance(event, Call)
            and only_looks(event)
            and event.result in used
            and event.result not in needed
        ):
            used.update(inputs(event))
        else:
            needed.update(inputs(event))
            kept.append(event)
    return kept[::-1]


def only_looks(call: Call) -> bool:
    name = operation(call)
    return name in ACCESSORS or (isinstance(call.result, Seen) and name not in _ACTIONS)


def operation(call: Call) -> str:
    return call.name.partition(".")[0]


def inputs(event: Event) -> Iterator[Ref | Seen]:
    """The results of earlier calls that an event uses."""
    return (leaf for leaf in leaves(event) if type(leaf) in (Ref, Seen))


def leaves(event: Event) -> list[Any]:
    """All that an event is given, taken out of its containers and conditions."""
    found: list[Any] = []
    if isinstance(event, Call):
        _flatten((*event.args, *event.kwargs.values()), found)
    elif isinstance(event, Branch | Check):
        _flatten(event.condition.operands, found)
    elif isinstance(event, Enter):
        found.append(event.manager)
    elif isinstance(event, Release):
        found.append(event.ref)
    return found


def _flatten(items: Any, found: list[Any]) -> None:
    for item in items:
        kind = type(item)
        if kind is Condition:
            _flatten(item.operands, found)
        elif kind is list or kind is tuple or kind is dict:
            _flatten(item.values() if kind is dict else item, found)
        else:
            found.append(item)
