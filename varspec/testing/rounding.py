"""Judges values on storage that rounds them, with no tolerance that could let a check pass.

A variable is held to what a fresh one stores for the expected values. After arithmetic or a cast
it may rightly differ from that too. A difference that rounding can explain then leaves the check
undecided, and a larger one is a breach.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from varspec.protocol.arguments import Recorder
from varspec.protocol.operations import Values
from varspec.protocol.signatures import OPERATIONS
from varspec.results import UNDECIDED
from varspec.testing.cases import Unsupported
from varspec.testing.conditions import either, holds, plain
from varspec.trace import Call, Condition, Event, Seen

_WORST_ROUNDING = 0.5
"""Of the norm of an array. Storage that changes more has lost the values. Ternary weights pass."""
_ROUNDINGS_IN_A_ROW = 8
"""How many times the storage's own error a computed result may be off."""
_ROUNDINGS_IF_UNCHANGED = 3
"""The same for a variable that has not changed at all: its own error, and one step more."""
_COARSEST_STEP = 2.0**-8
"""The error of a cast to bfloat16."""
_ALIKE = "two of the example's arrays are stored as the same values"


class Undecided(Exception):
    """Rounding leaves it open whether the condition holds."""

    def __init__(self, why: str) -> None:
        super().__init__(f"{UNDECIDED}: {why}")


class _Input(NamedTuple):
    values: Values
    dtype: str


def as_stored(fw: Recorder, condition: Condition) -> Condition:
    """The condition that takes the place of one that does not hold. May raise `Undecided`."""
    if all(isinstance(operand, Condition) for operand in condition.operands[:1]):
        parts = [part if part.holds else as_stored(fw, part) for part in condition.operands]
        return either(*parts) if parts else condition
    if not _compares_values(condition):
        return condition
    seen, other = condition.operands
    wanted = np.asarray(plain(other), seen.value.dtype)
    inputs = list(_inputs(fw.events))
    source = next((each for each in inputs if _is_same(each.values, wanted)), None)
    is_exact = not _has_computed(fw.events, inputs)
    if is_exact and source is None and isinstance(other, Seen):
        return condition  # Both sides have been rounded already, as a copy and its original.
    expected = source or _Input(wanted, _dtype_of(wanted, fw.case.dtype))
    if (fresh := _fresh(fw, expected)) is None:
        if is_exact and source is not None:
            return condition
        raise Undecided("the storage cannot hold the expected values")
    retried = holds(condition.template, seen, fresh, difference="values")
    if retried.holds:
        _require_distinct(fw, expected, fresh.value, inputs)
    elif source is None or not is_exact:
        return _beyond_rounding(fw, condition, [expected, *inputs])
    return retried


def stored(fw: Recorder, values: Values) -> Values:
    """What a variable that was made from one of the example's arrays holds."""
    source = next((each for each in _inputs(fw.events) if each.values is values), None)
    return values if source is None else _rounded(fw, source)


def identified(fw: Recorder, listed: Seen) -> Seen:
    """A module's listing, with each array as it was given. The laws know a member by its values."""
    given = {each.values.tobytes(): each for each in _inputs(fw.events)}.values()
    pairs = [(_rounded(fw, each), each.values) for each in given]
    if not pairs:
        return listed
    if len({stored.tobytes() for stored, _ in pairs}) < len(pairs):
        raise Unsupported(str(Undecided(_ALIKE)))
    seen: Seen = fw.observe(_as_given, listed, pairs)
    return seen


def _as_given(listed: Any, pairs: list[tuple[Values, Values]]) -> Any:
    def given(array: Values) -> Values:
        errors = [np.abs(array - a).max() if a.shape == array.shape else np.inf for a, _ in pairs]
        is_known = min(errors) <= np.abs(array).max() / 64  # It may have been cast since.
        return pairs[np.argmin(errors)][1] if is_known else array

    if isinstance(listed, dict):
        return {name: given(array) for name, array in listed.items()}
    return [given(array) for array in listed]


def _compares_values(condition: Condition) -> bool:
    arrays = [plain(operand) for operand in condition.operands]
    return (
        condition.difference == "values"
        and len(arrays) == 2
        and isinstance(condition.operands[0], Seen)
        and all(isinstance(array, np.ndarray | np.generic) for array in arrays)
        and arrays[0].shape == arrays[1].shape
    )


def _inputs(events: list[Event]) -> Iterator[_Input]:
    for event in events:
        if isinstance(event, Call) and event.name.partition(".")[0] == "array":
            values = plain(event.args[0])
            yield _Input(values, event.kwargs.get("dtype", values.dtype.name))


def _has_computed(events: list[Event], inputs: list[_Input]) -> bool:
    """Whether a value may have been cast or worked out, and so been rounded a second time."""
    names = {event.name.partition(".")[0] for event in events if isinstance(event, Call)}
    return len({each.dtype for each in inputs}) > 1 or any(
        operation.changes == "dtype" or operation.is_arithmetic
        for operation in (OPERATIONS[name] for name in names & OPERATIONS.keys())
    )


def _fresh(fw: Recorder, given: _Input) -> Seen | None:
    """What a new variable stores for these values. None if that is no rounding of them."""
    if not fw.case.backend.storage.holds(given.values.shape) or given.dtype not in fw.case.dtypes:
        return None
    options = {"requires_grad": False} if "requires_grad" in fw.case.maker.options else {}
    array = fw.attempt.array(given.values, dtype=given.dtype)
    v = array and fw.attempt.via(fw.case.maker, array, **options)
    stored: Seen | None = v and fw.attempt.read(v)
    if stored is None or stored.value is None or stored.value.shape != given.values.shape:
        return None
    error, size = (np.linalg.norm(_wide(a)) for a in (_wide(stored) - given.values, given.values))
    return stored if error <= _WORST_ROUNDING * size else None


def _rounded(fw: Recorder, given: _Input) -> Values:
    """As `_fresh`, outside the trace. The values themselves if the storage does not hold them."""
    case, values = fw.case, given.values
    key = (_rounded, case.maker, case.device, given.dtype, values.shape, values.tobytes())
    if key not in fw.memo:
        stored = _fresh(fw.aside(), given)
        fw.memo[key] = values if stored is None else stored.value
    rounded: Values = fw.memo[key]
    return rounded


def _require_distinct(fw: Recorder, expected: _Input, stored: Values, inputs: list[_Input]) -> None:
    """A write that was lost would pass if the old values and the new were stored alike."""
    for other in inputs:
        is_rival = not np.array_equal(other.values, expected.values)
        if is_rival and _is_same(_rounded(fw, other), stored):
            raise Undecided(_ALIKE)


def _beyond_rounding(fw: Recorder, condition: Condition, arrays: list[_Input]) -> Condition:
    sizes = [_largest(each.values) for each in arrays]
    errors = [_largest(_wide(_rounded(fw, each)) - each.values) for each in arrays]
    share = max([_COARSEST_STEP, *(e / s for e, s in zip(errors, sizes, strict=True) if s)])
    bound = _ROUNDINGS_IN_A_ROW * share * max(sizes)
    for each, size in zip(arrays[1:], sizes[1:], strict=True):
        if size and _is_same(_rounded(fw, each), condition.operands[0].value):
            bound = min(bound, _ROUNDINGS_IF_UNCHANGED * share * size)
    near = holds(f"np.allclose({{0}}, {{1}}, rtol=0, atol={bound:.3g})", *condition.operands)
    if near.holds:
        raise Undecided("a computed value is off by no more than rounding can explain")
    return replace(near, difference="values")


def _dtype_of(values: Values, case_dtype: str) -> str:
    is_carried = case_dtype == "bfloat16" and values.dtype == np.float32
    return case_dtype if is_carried else values.dtype.name


def _is_same(a: Values, b: Values) -> bool:
    return a.dtype == b.dtype and np.array_equal(a, b)


def _largest(values: Values) -> float:
    return float(np.abs(_wide(values)).max(initial=0))


def _wide(operand: Any) -> Values:
    values: Values = plain(operand)
    return values.astype(np.result_type(values, np.float64))
