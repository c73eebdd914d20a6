"""Statements about observations.

Each is judged by evaluating the very expression that a reproducer prints, so the two agree.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from varspec.trace import Condition, Lambda, Ref, Seen

_UNSET: Any = object()


def holds(
    template: str,
    *operands: Any,
    difference: str = "differs",
    expected: Any = _UNSET,
    observed: Any = _UNSET,
) -> Condition:
    """Any Python expression over `{0}`, `{1}` and `np`. By default `{0}` is what was observed."""
    values = [plain(operand) for operand in operands]
    return Condition(
        bool(_function(template, len(values))(*values)),
        template,
        operands,
        difference,
        values[-1] if expected is _UNSET else expected,
        values[0] if observed is _UNSET else observed,
    )


def equal(seen: Seen, expected: Any) -> Condition:
    difference = "absent" if seen.value is None else seen.what
    return holds("{0} == {1}", seen, expected, difference=difference)


def present(seen: Seen | Ref) -> Condition:
    return holds("{0} is not None", seen, difference="absent", expected="a value")


def absent(seen: Seen | Ref) -> Condition:
    return holds("{0} is None", seen, difference="present", expected=None)


def identical(a: Ref, b: Ref) -> Condition:
    return holds(
        "{0} is {1}", a, b, difference="identity", expected="one object", observed="two objects"
    )


def same_shape(values: Seen, other: Any) -> Condition:
    """Two arrays have one shape."""
    shapes = {"observed": values.value.shape, "expected": plain(other).shape}
    if isinstance(other, Seen):
        return holds("{0}.shape == {1}.shape", values, other, difference="shape", **shapes)
    return holds("{0}.shape == {1}", values, other.shape, difference="shape", **shapes)


def same_dtype(values: Seen, other: Any) -> Condition:
    """Two arrays have one dtype."""
    names = {"observed": values.value.dtype, "expected": plain(other).dtype}
    if isinstance(other, Seen):
        return holds("{0}.dtype == {1}.dtype", values, other, difference="dtype", **names)
    return holds("{0}.dtype == {1}", values, other.dtype.name, difference="dtype", **names)


def same(values: Seen, expected: Any) -> Condition:
    """Equal in shape, dtype and every bit, but for a NaN's. Two absent values are the same."""
    a, b = values.value, plain(expected)
    if a is None or b is None:
        return absent(values) if b is None else _missing(values, b)
    if a.shape != b.shape:
        return same_shape(values, expected)
    if a.dtype != b.dtype:
        return same_dtype(values, expected)
    if a.tobytes() == b.tobytes():
        return Condition(True, _EQUAL, (values, expected))
    equal_values = holds(_EQUAL, values, expected, difference="values")
    if not equal_values.holds or a.dtype.kind != "f":
        return equal_values
    return holds(_ZEROS, values, expected, difference="values")


def close(values: Seen, expected: Any, tolerance: float = 1e-4) -> Condition:
    """Equal in shape, and in value up to rounding. The dtype may differ."""
    if values.value is None:
        return _missing(values, plain(expected))
    if values.value.shape != plain(expected).shape:
        return same_shape(values, expected)
    template = f"np.allclose({{0}}, {{1}}, rtol={tolerance}, equal_nan=True)"
    if np.array_equal(values.value, plain(expected)):
        return Condition(True, template, (values, expected))
    with np.errstate(all="ignore"):  # The framework may have made NumPy's warnings errors.
        return holds(template, values, expected, difference="values")


def either(*conditions: Condition) -> Condition:
    """Any one holds. If none does, the last one describes the difference."""
    last = conditions[-1]
    return Condition(
        any(condition.holds for condition in conditions),
        " or ".join(f"{{{n}}}" for n in range(len(conditions))),
        conditions,
        last.difference,
        last.expected,
        last.observed,
    )


_EQUAL = "np.array_equal({0}, {1}, equal_nan=True)"
_ZEROS = "np.array_equal(np.signbit({0})[{1} == 0], np.signbit({1})[{1} == 0])"


def _missing(values: Seen, expected: Any) -> Condition:
    return holds("{0} is not None", values, difference="absent", expected=expected)


def plain(operand: Any) -> Any:
    """What an observation or a reference holds. Anything else is plain already."""
    return operand.value if isinstance(operand, Seen | Ref) else operand


@cache
def _function(template: str, count: int) -> Callable[..., Any]:
    names = [f"_{n}" for n in range(count)]
    return Lambda(f"lambda {', '.join(names)}: {template.format(*names)}").build()
