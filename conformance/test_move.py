"""Chapter 4, second half: moves and casts."""

from __future__ import annotations

from typing import Any

import numpy as np

from varspec.protocol.adapter import FLOATS
from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Recorder,
    Ref,
    Unsupported,
    close,
    equal,
    floats,
    identical,
    law,
    same,
    some,
)

from .support import given, labels, then, when
from .support.axes import (
    CONVERSIONS,
    devices_of_step,
    flags,
    frozen_since,
    other_float,
    routes,
    target_of_step,
)
from .support.examples import ORDINARY, RANKS, SHAPES, VALUES, VARIED, Sample
from .support.given import STORED
from .support.styles import GRADIENTS, graphs, style_of, styles
from .support.values import carrier, cast

EACH_CONVERSION: dict[str, Any] = {
    "step": CONVERSIONS,
    "device": devices_of_step,
    "other": target_of_step,
}


def _converted(fw: Recorder, step: Route, v: Ref, x: Sample) -> Ref:
    with fw.setup():
        result = when.step(fw, fw, step, v, x)
    assert result is not None
    return result


def _flag(fw: Recorder, v: Ref) -> then.State:
    return {"requires_grad": fw.requires_grad(v)} if fw.has("requires_grad") else {}


def _may_keep_its_graph(case: Case, flag: bool | None) -> bool:
    is_plain = case.kind == "variable" and "parameter" in case.backend.routes
    is_live = flag is not False and case.dtype in FLOATS
    return is_plain and is_live and len({case.backend.kinds[d] for d in case.devices}) > 1


@law("move.keeps", move=EACH, kind=EACH, device=EACH, other=EACH, dtype=EACH, flag=flags, x=VALUES)
def test_keeps(fw: Recorder, other: str, flag: bool | None, x: Sample) -> None:
    v = given.variable(fw, x.values, flag=flag)
    before = _flag(fw, v)
    v = (fw.attempt if _may_keep_its_graph(fw.case, flag) else fw).move(v, other)
    if v is None:
        fw.check_deliberate("a move that is refused is refused deliberately")
        return
    then.lies_on(fw, "it is on the asked device", v, other)
    fw.check("a move keeps the value", same(fw.read(v), x.values))
    fw.check("a move keeps the dtype", equal(fw.dtype(v), x.dtype))
    then.unchanged(fw, "a move keeps the flag", v, before)


@law(
    "move.cast-keeps",
    cast=EACH,
    kind=EACH,
    device=EACH,
    dtype=floats,
    to=floats,
    flag=flags,
    x=SHAPES,
)
def test_cast_keeps(fw: Recorder, to: str, flag: bool | None, x: Sample) -> None:
    v = given.variable(fw, x.values, flag=flag)
    before = _flag(fw, v)
    v = fw.cast(v, to)
    fw.check("it has the asked dtype", equal(fw.dtype(v), to))
    fw.check("a cast converts the value", same(fw.read(v), x.values.astype(carrier(to))))
    then.lies_on(fw, "a cast keeps the device", v, fw.case.device)
    then.unchanged(fw, "a cast keeps the flag", v, before)


def _wide_enough(case: Case) -> list[str]:
    """The floating dtypes that hold every value of the case's."""
    wider = ["float64"] if case.dtype == "float64" else [case.dtype, "float32", "float64"]
    return [to for to in floats(case) if to in wider]


@law("move.cast-is-exact", cast=EACH, dtype=floats, to=_wide_enough, x=VALUES)
def test_cast_is_exact(fw: Recorder, to: str, x: Sample) -> None:
    with fw.setup():
        v = fw.cast(given.variable(fw, x.values), to)
    fw.check("no value changes", same(fw.read(v), x.values.astype(carrier(to))))
    if to != x.dtype and (back := fw.attempt.cast(v, x.dtype)) is not None:
        fw.check("no value changes on the way back", same(fw.read(back), x.values))


def _exact_dtypes(case: Case) -> list[str]:
    return [d for d in ("int64", "bool") if d in case.dtypes]


@law(
    "move.cast-integer",
    cast=EACH,
    kind=EACH,
    dtype=_exact_dtypes,
    to=floats,
    x=ORDINARY,
)
def test_cast_integer(fw: Recorder, to: str, x: Sample) -> None:
    v = given.variable(fw, x.values)
    v = fw.attempt.cast(v, to) or v
    kept = fw.sees(equal(fw.dtype(v), x.dtype))
    expected = x.values if kept else x.values.astype(carrier(to))
    fw.check("it is as it was, or has the asked dtype", same(fw.read(v), expected))
    fw.choose("kept" if kept else "converted")


@law("move.leaves-source", kind=EACH, x=RANKS, **EACH_CONVERSION)
def test_leaves_source(fw: Recorder, step: Route, x: Sample) -> None:
    v = given.trained(fw, given.variable(fw, x.values, name="w"))
    before = then.state(fw, v)
    if not fw.sees(identical(_converted(fw, step, v, x), v)):
        then.unchanged(fw, "the source stays as it was", v, before)
    elif "name_of" in before:
        fw.check("in place, it keeps its name", equal(fw.name_of(v), before["name_of"]))


@law("move.gradient", needs=STORED, kind=EACH, x=RANKS, **EACH_CONVERSION)
def test_gradient(fw: Recorder, step: Route, x: Sample) -> None:
    v = _converted(fw, step, given.trained(fw, given.variable(fw, x.values)), x)
    fw.choose(then.fate_of_gradient(fw, v, 2 * x.values, "carried"))


@law(
    "move.gradient-fits", needs=STORED, kind=EACH, frozen=frozen_since, x=SHAPES, **EACH_CONVERSION
)
def test_gradient_fits(fw: Recorder, step: Route, frozen: bool | None, x: Sample) -> None:
    v = given.trained(fw, given.variable(fw, x.values))
    if frozen:
        with fw.setup():
            v = fw.set_requires_grad(v, False)
    then.gradient_fits(fw, _converted(fw, step, v, x))


@law(
    "move.backward-works",
    needs=GRADIENTS,
    style=styles,
    kind=EACH,
    graph=graphs,
    x=RANKS,
    **EACH_CONVERSION,
)
def test_backward_works(fw: Recorder, step: Route, graph: str, x: Sample) -> None:
    style = style_of(fw)
    v = style.cleared(given.variable(fw, x.values))
    if graph == "alive":
        style.keep_result(v)
    result = _converted(fw, step, v, x)
    with fw.expecting("backward works"):
        # A conversion that is itself differentiable passes the gradient on to its source.
        receiver = style.receiver(given.TRIPLE, result, v)
        style.gradient_is("backward works", receiver, np.full(x.shape, 3.0))
        style.gradient_fits(receiver)


@law("move.references", kind=EACH, x=RANKS, **EACH_CONVERSION)
def test_references(fw: Recorder, step: Route, x: Sample) -> None:
    v = given.variable(fw, x.values)
    held = fw.unwrap(v)
    result = _converted(fw, step, v, x)
    label = "the same object or a new one is converted"
    if step.operation.name == "move":
        then.attribute_is(fw, label, result, "device", fw.case.devices[-1])
    else:
        then.attribute_is(fw, label, result, "dtype", other_float(fw.case))
    fw.choose("live" if fw.sees(identical(fw.unwrap(result), held)) else "stale")


@law("move.same-place", step=CONVERSIONS, kind=EACH, device=EACH, x=VARIED)
def test_same_place(fw: Recorder, step: Route, device: str, x: Sample) -> None:
    v = given.trained(fw, given.variable(fw, x.values))
    before = then.state(fw, v)
    result = fw.via(step, v, device if step.operation.name == "move" else x.dtype)
    then.unchanged(fw, "nothing changes", v, before)
    alike: then.State = {
        name: was for name, was in before.items() if name not in ("grad", "name_of")
    }
    then.unchanged(fw, "the result equals the source", result, alike)


def _parts(case: Case) -> list[str]:
    return ["value", *(["gradient"] if all(map(case.has, STORED)) else [])]


@law("move.aliasing", needs=["storage", "fill_array"], step=CONVERSIONS, part=_parts, x=ORDINARY)
def test_aliasing(fw: Recorder, step: Route, part: str, x: Sample) -> None:
    v = given.trained(fw, given.variable(fw, x.values))
    result = fw.attempt.via(step, v, fw.case.device if step.operation.name == "move" else x.dtype)
    array = result and getattr(fw.attempt, "storage" if part == "value" else "grad")(result)
    if array is None or array.value is None or fw.attempt.fill_array(array, 99) is None:
        raise Unsupported(f"the result has no {part} that can be changed in place")
    if part == "value":
        fw.choose(then.sharing(fw, v, x.values))
    else:
        grad = then.gradient(fw, v)
        is_shared = grad is not None and fw.sees(close(grad, np.full(x.shape, 99)))
        fw.choose("aliases" if is_shared else "copies")


def _first_target(case: Case) -> list[str | None]:
    return list(target_of_step(case)[:1])


@law("move.labels", step=CONVERSIONS, other=_first_target, label=labels.offered, x=ORDINARY)
def test_labels(fw: Recorder, step: Route, label: str, x: Sample) -> None:
    if (v := labels.variable(fw, label, x)) is None:
        raise Unsupported("a variable takes no attributes")
    expected = labels.expected(fw, label, v)
    result = _converted(fw, step, v, x)
    seen = labels.read(fw, fw.attempt, label, result)
    if not fw.sees(identical(result, v)):
        fw.check("the source keeps it", equal(labels.read(fw, fw, label, v), expected))
    fw.choose("kept" if seen is not None and fw.sees(equal(seen, expected)) else "lost")


def _narrowings(case: Case) -> list[Route]:
    found = routes("cast", "construct")(case)
    return [way for way in found if way.operation.name == "cast" or "dtype" in way.options]


@law("move.complex-to-real", dtype=some("complex64"), way=_narrowings, x=ORDINARY)
def test_complex_to_real(fw: Recorder, way: Route, x: Sample) -> None:
    if way.operation.name == "cast":
        v = fw.attempt.via(way, given.variable(fw, x.values), "float32")
    else:
        v = fw.attempt.via(way, x.values, dtype="float32")
    values = None if v is None else then.value(fw, v)
    if values is None or fw.sees(same(values, x.values)):
        fw.choose("refused")
    else:
        fw.check("it holds the real part", close(values, x.values.real.copy()))
        fw.choose("real-part")


@law("move.refusal-is-harmless", step=CONVERSIONS, kind=EACH, x=ORDINARY)
def test_refusal_is_harmless(fw: Recorder, step: Route, x: Sample) -> None:
    v = given.trained(fw, given.variable(fw, x.values))
    before = then.state(fw, v)
    if fw.attempt.via(step, v, "nowhere:9" if step.operation.name == "move" else "int32") is None:
        then.unchanged(fw, "a refused conversion changes nothing", v, before)


def _module_target(case: Case) -> list[str | None]:
    if case.axes["step"].operation.name == "move_module":
        return list(case.backend.devices[1:])
    return [None] if other_float(case) else []


@law(
    "move.whole-module",
    needs=["module", "member"],
    step=routes("move_module", "cast_module"),
    other=_module_target,
    x=VARIED,
)
def test_whole_module(fw: Recorder, step: Route, other: str | None, x: Sample) -> None:
    members = {"a": x.values, "b": x.other}
    with fw.setup():
        made = {
            key: given.trained(fw, given.variable(fw, values)) for key, values in members.items()
        }
        module = fw.module(made)
    module = fw.via(step, module, other or other_float(fw.case))
    for key, values in members.items():
        v = fw.member(module, key)
        expected = values if other else cast(values, other_float(fw.case))
        fw.check("each parameter is converted", same(fw.read(v), expected))
        then.lies_on(fw, "each parameter is converted", v, other or fw.case.device)
        if fw.has(*STORED):
            then.gradient_fits(fw, v)


@law(
    "move.ties",
    needs=["module", "member"],
    step=routes("move_module", "cast_module"),
    other=_module_target,
    x=RANKS,
)
def test_ties(fw: Recorder, step: Route, other: str | None, x: Sample) -> None:
    v = given.variable(fw, x.values)
    with fw.setup():
        module = fw.via(step, fw.module({"a": v, "b": v}), other or other_float(fw.case))
    a, b = (fw.unwrap(fw.member(module, key)) for key in "ab")
    fw.check("tied parameters stay one", identical(a, b))


@law("move.module-keeps-integers", needs=["module", "member"], cast_module=EACH, x=ORDINARY)
def test_module_keeps_integers(fw: Recorder, x: Sample) -> None:
    if "int32" not in fw.case.dtypes or not other_float(fw.case):
        raise Unsupported("the adapter has no int32, or no second floating dtype")
    counts = x.values.astype("int32")
    with fw.setup():
        module = fw.module({"n": given.variable(fw, counts, dtype="int32")})
    module = fw.cast_module(module, other_float(fw.case))
    fw.check("an integer parameter stays", same(fw.read(fw.member(module, "n")), counts))
