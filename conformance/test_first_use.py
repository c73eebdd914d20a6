"""Chapter 1, continued: the uses that give a lazy parameter its value, and those that must not."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    FILL,
    Case,
    Recorder,
    Ref,
    Unsupported,
    close,
    equal,
    law,
    same,
    same_shape,
)

from .support import given, then, when
from .support.axes import forms, is_shapeless, other_devices
from .support.examples import ORDINARY, Sample
from .support.shapes import misfit_shape
from .support.values import ramp

OUTPUTS = 4


def _layer_devices(case: Case) -> list[str | None]:
    return list(case.backend.devices) if "device" in case.axes["layer"].options else [None]


def _layer_dtypes(case: Case) -> list[str | None]:
    can = "dtype" in case.axes["layer"].options and "float64" in case.dtypes
    return ["float32", "float64"] if can else [None]


@law(
    "lazy.first-call",
    needs=["call_layer", "keys", "member"],
    layer=EACH,
    device=_layer_devices,
    dtype=_layer_dtypes,
    x=ORDINARY,
)
def test_first_call(fw: Recorder, layer: Route, x: Sample) -> None:
    device = given.device_of(fw, layer)
    dense, inputs = fw.layer(OUTPUTS), given.variable(fw, x.values, device=device)
    first, rows = fw.read(fw.call_layer(dense, inputs)), x.shape[0]
    fw.check("the result has the layer's size", same_shape(first, np.empty((rows, OUTPUTS))))
    if "fill" in layer.options:
        expected = x.values @ np.full((x.shape[1], OUTPUTS), FILL)
        fw.check("the weight has the initializer's values", close(first, expected))
    fw.check("a second call gives the same", same(fw.read(fw.call_layer(dense, inputs)), first))
    for key in fw.keys(dense).value:
        v = fw.member(dense, key)
        fw.check("each parameter has the layer's dtype", equal(fw.dtype(v), x.dtype))
        then.lies_on(fw, "each parameter is on the layer's device", v, device)
    if fw.has("state", "load"):
        reported = fw.attempt.load(restored := fw.layer(OUTPUTS), fw.state(dense))
        if reported is not None and fw.sees(equal(reported, [])):
            result = fw.read(fw.call_layer(restored, inputs))
            fw.check("a first call keeps what was loaded", same(result, first))


def _waiting(fw: Recorder, x: Sample) -> Ref:
    """A parameter that knows its shape and has no value yet."""
    if fw.has("materialize"):
        raise Unsupported("a parameter has to be materialised outright")
    with fw.setup():
        v: Ref = fw.sized(x.shape)
        if not fw.sees(equal(fw.is_lazy(v), True)):
            raise Unsupported("a parameter with a shape is filled at once")
    return v


def _uses(*operations: str) -> Callable[[Case], list[Route]]:
    """An axis: the first route of each."""
    return lambda case: [route for op in operations for route in case.routes(op)[:1]]


@law(
    "lazy.any-first-use",
    needs=["sized(fill)", "is_lazy"],
    use=_uses("compute", "copydata", "wrap", "set_grad"),
    x=ORDINARY,
)
def test_any_first_use(fw: Recorder, use: Route, x: Sample) -> None:
    v, operation = _waiting(fw, x), use.operation.name
    if operation == "compute":
        result = fw.compute(given.DIFFERENCE, [v, given.variable(fw, np.zeros_like(x.values))])
    elif operation == "copydata":
        result = when.write(fw, fw, use, given.variable(fw, x.other), v)
    else:
        result = fw.via(use, v, *([given.array(fw, x.values)] if operation == "set_grad" else []))
    fw.check("it has the initializer's values", close(fw.read(result), np.full(x.shape, FILL)))


def _refusable(case: Case) -> list[Route]:
    converting = [wrap for wrap in case.routes("wrap") if len(wrap.options) == 3]
    return [*_uses("write", "copydata", "set_grad")(case), *converting]


def _misfits(case: Case) -> list[str | None]:
    is_wrap = case.axes["use"].operation.name == "wrap"
    return ["live-integer", "half-precision"] if is_wrap else [None]


@law(
    "lazy.refusal-forces-nothing",
    needs=["sized", "is_lazy"],
    use=_refusable,
    misfit=_misfits,
    x=ORDINARY,
)
def test_refusal_forces_nothing(fw: Recorder, use: Route, misfit: str | None, x: Sample) -> None:
    v = _waiting(fw, x)
    other = ramp(misfit_shape(fw.case, (x.values.size - 1,)))
    if misfit == "half-precision":  # which the last device may lack
        result = fw.attempt.via(use, v, dtype="float16", device=fw.case.backend.devices[-1])
    elif misfit is not None:
        result = fw.attempt.via(use, v, dtype="int32", requires_grad=True)
    elif use.operation.name == "copydata":
        result = when.write(fw, fw.attempt, use, given.variable(fw, other), v)
    else:
        result = fw.attempt.via(use, v, given.array(fw, other))
    if result is None:
        fw.check("it is still lazy", equal(fw.is_lazy(v), True))


def _poorest_device(case: Case) -> list[str]:
    return sorted(other_devices(case), key=lambda device: len(case.backend.dtypes[device]))[:1]


@law(
    "lazy.early-refusal",
    needs=["is_lazy"],
    form=forms("dtype", "device"),
    other=_poorest_device,
    way=lambda case: ["declare", *filter(case.has, ("move", "cast", "remap"))],
    x=ORDINARY,
)
def test_early_refusal(fw: Recorder, form: Route, other: str, way: str, x: Sample) -> None:
    if "float16" in fw.case.dtypes or "float16" not in fw.case.backend.dtypes[fw.case.device]:
        raise Unsupported("no second device lacks float16 while the first has it")
    if way == "declare":
        shape = [] if is_shapeless(form) else [x.shape]
        v = fw.attempt.via(form, *shape, dtype="float16", device=other)
    elif way == "cast":
        v = fw.attempt.cast(given.declared(fw, form, x.shape, device=other), "float16")
    else:
        target = other if way == "move" else {fw.case.device: other}
        v = getattr(fw.attempt, way)(given.declared(fw, form, x.shape, dtype="float16"), target)
    if v is not None and fw.sees(equal(fw.is_lazy(v), True)):
        with fw.expecting("what was accepted can materialise"):
            given.materialize(fw, form, v, x.shape)
