"""Observations and checks that laws of several chapters share."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from varspec.protocol.operations import Values
from varspec.testing import (
    Condition,
    Recorder,
    Ref,
    Seen,
    absent,
    close,
    equal,
    holds,
    present,
    same,
    same_dtype,
    same_shape,
)

State: TypeAlias = dict[str, Seen | None]
_ATTRIBUTES = ("shape", "dtype", "device", "requires_grad", "name_of")


def value(fw: Recorder, v: Ref) -> Seen | None:
    """The value, or None if the variable has none to give."""
    values: Seen | None = fw.attempt.read(v)
    return values if values is not None and fw.sees(present(values)) else None


def gradient(fw: Recorder, v: Ref) -> Seen | None:
    """The values of the stored gradient, or None if it is absent."""
    return values_of(fw, fw.grad(v))


def values_of(fw: Recorder, array: Ref) -> Seen | None:
    return fw.to_numpy(array) if fw.sees(present(array)) else None


def is_zero(values: Seen) -> Condition:
    return holds("not {0}.any()", values, difference="values", expected="zeros")


def attribute_is(fw: Recorder, label: str, v: Ref, attribute: str, expected: Any) -> None:
    """Check what the variable reports, if the adapter can ask it."""
    if fw.has(attribute):
        fw.check(label, equal(getattr(fw, attribute)(v), expected))


def lies_on(fw: Recorder, label: str, v: Ref, device: str) -> None:
    """Both what the variable says and where its array is."""
    attribute_is(fw, label, v, "device", device)
    if fw.has("storage", "array_device"):
        fw.check(label, equal(fw.array_device(fw.storage(v)), device))


def members_are(fw: Recorder, label: str, module: Ref, **members: Values) -> None:
    for key, values in members.items():
        fw.check(label, same(fw.read(fw.member(module, key)), values))


def gradient_is(fw: Recorder, label: str, v: Ref, expected: Any, tolerance: float = 1e-4) -> None:
    array_is(fw, label, fw.grad(v), expected, tolerance)


def array_is(fw: Recorder, label: str, array: Ref, expected: Any, tolerance: float = 1e-4) -> None:
    if array.value is None:
        fw.check(label, present(array))
    else:
        fw.check(label, close(fw.to_numpy(array), expected, tolerance))


def no_gradient(fw: Recorder, label: str, v: Ref) -> None:
    """None, or zeros."""
    if (values := gradient(fw, v)) is not None:
        fw.check(label, is_zero(values))


def fate_of_gradient(fw: Recorder, v: Ref, was: Any, kept: str) -> str:
    """`dropped`, `zeroed`, or the option given for a gradient that is as it was."""
    grad = gradient(fw, v)
    if grad is None:
        return "dropped"
    if fw.sees(is_zero(grad)):
        return "zeroed"
    fw.check("the gradient is as it was, zeros or absent", close(grad, was))
    return kept


def sharing(fw: Recorder, v: Ref, was: Values) -> str:
    """`aliases` or `copies`, after an array that it might share was filled with 99."""
    values = fw.read(v)
    if fw.sees(close(values, np.full(was.shape, 99))):
        return "aliases"
    fw.check("it shares all of the array or none", same(values, was))
    return "copies"


def metadata_fits(fw: Recorder, v: Ref) -> None:
    """What the variable reports is true of what it stores."""
    label = "what it reports fits what it stores"
    values, shape, dtype = fw.read(v), fw.shape(v), fw.dtype(v)
    if values.value is None:
        fw.check(label, present(values))
        return
    if fw.sees(present(shape)):
        fits = "{0} == {1}.shape"
        if None in shape.value:
            fits = "len({0}) == {1}.ndim and all(a in (None, b) for a, b in zip({0}, {1}.shape))"
        fw.check(label, holds(fits, shape, values, difference="shape", expected=values.value.shape))
    fits = "{1}.dtype == 'float32'" if dtype.value == "bfloat16" else "{0} == {1}.dtype.name"
    fw.check(label, holds(fits, dtype, values, difference="dtype", expected=values.value.dtype))
    if fw.has("device", "storage", "array_device"):
        fw.check(label, equal(fw.device(v), fw.array_device(fw.storage(v))))


def is_still_valueless(fw: Recorder, v: Ref) -> bool:
    """Whether it says that it is lazy, and gives no value either."""
    return fw.has("is_lazy") and fw.sees(equal(fw.is_lazy(v), True)) and value(fw, v) is None


def is_filled(fw: Recorder, label: str, v: Ref, values: Values) -> None:
    """A variable that had no value now has this one, and no longer refuses to be read."""
    with fw.expecting(label, refusal=True):
        fw.check(label, same(fw.read(v), values))
        metadata_fits(fw, v)


def gradient_fits(fw: Recorder, v: Ref) -> None:
    """The stored gradient is absent, or has the value's shape, dtype and device."""
    label = "the gradient fits the value"
    grad = fw.grad(v)
    if fw.sees(absent(grad)):
        return
    gradient_values, values = fw.to_numpy(grad), fw.read(v)
    fw.check(label, same_shape(gradient_values, values))
    fw.check(label, same_dtype(gradient_values, values))
    if fw.has("storage", "array_device"):
        fw.check(label, equal(fw.array_device(grad), fw.array_device(fw.storage(v))))


def prints(fw: Recorder, v: Ref) -> None:
    for function in (_repr, _str):
        with fw.expecting("it can be printed"):
            fw.observe(function, fw.unwrap(v))


def _repr(v: object) -> str:
    return repr(v)


def _str(v: object) -> str:
    return str(v)


def state(fw: Recorder, v: Ref) -> State:
    """All that can be observed of a variable without forcing a lazy value."""
    found: State = {}
    if fw.has("is_lazy"):
        found["is_lazy"] = lazy = fw.is_lazy(v)
        if fw.sees(equal(lazy, True)):
            asked = {name: getattr(fw.attempt, name)(v) for name in _ATTRIBUTES if fw.has(name)}
            return found | {name: seen for name, seen in asked.items() if seen is not None}
    found |= {name: getattr(fw, name)(v) for name in ("read", *_ATTRIBUTES) if fw.has(name)}
    if fw.has("grad", "to_numpy"):
        found["grad"] = gradient(fw, v)
    return found


def unchanged(fw: Recorder, label: str, v: Ref, before: State) -> None:
    for name, was in before.items():
        if name == "name_of" and was is not None and was.value is None:
            continue  # A module may give a nameless parameter its key as a name.
        if name == "grad":
            gradient_unchanged(fw, f"{label} (gradient)", v, was)
        else:
            compare = same if name == "read" else equal
            fw.check(label, compare(getattr(fw, name)(v), was))


def gradient_unchanged(fw: Recorder, label: str, v: Ref, was: Any) -> None:
    grad = fw.grad(v)
    if was is None or grad.value is None:
        fw.check(label, absent(grad) if was is None else present(grad))
    else:
        fw.check(label, same(fw.to_numpy(grad), was))


def class_of(fw: Recorder, v: Ref) -> Seen:
    seen: Seen = fw.observe(_class, fw.unwrap(v))
    return seen


def _class(v: object) -> str:
    return type(v).__name__


def item(fw: Recorder, items: Ref, index: int) -> Ref:
    """One element of a list that the framework returned."""
    element: Ref = fw.call(_item, items, index)
    return element


def _item(items: list[Any], index: int) -> Any:
    return items[index]
