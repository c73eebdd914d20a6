"""Chapter 16, fourth part: the framework's own layers keep their state as any module does."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Condition,
    Recorder,
    Ref,
    Seen,
    Unsupported,
    close,
    equal,
    holds,
    identical,
    law,
)

from .support import given, then
from .support.axes import first_route
from .support.layers import BATCH, agree, inputs, state, used

CALLS = ["train_layer", "call_layer"]


def _called(fw: Recorder, layer: Ref, batch: Values = BATCH) -> Ref:
    result: Ref = fw.call_layer(layer, inputs(fw, batch))
    return result


def _stop_training(fw: Recorder, layer: Ref) -> None:
    if fw.has("set_training"):
        fw.set_training(layer, False)


def _evaluated(fw: Recorder, layer: Ref) -> Seen:
    _stop_training(fw, layer)
    values: Seen = fw.read(_called(fw, layer))
    return values


def _are_equal(listed: Seen, other: Seen) -> Condition:
    template = "len({0}) == len({1}) and all(map(np.array_equal, {0}, {1}))"
    return holds(template, listed, other, difference="values")


def _share(count: int, total: int) -> str:
    return "none" if not count else "all" if count == total else "some"


def _callable(case: Case) -> list[Route]:
    """The layers that a plain call trains. A metric or a compiled model has routes of its own."""
    special = {route.name for route in case.routes("train_layer")[1:]}
    return [route for route in case.routes("stock_layer") if route.name not in special]


def _wide(case: Case) -> list[str]:
    can = "float64" in case.dtypes and "dtype" in case.axes["stock_layer"].options
    return ["float64" if can else "float32"]


@law("module.stock-made", needs=["train_layer", "list_all"], stock_layer=_callable, dtype=_wide)
def test_stock_made(fw: Recorder, dtype: str) -> None:
    layer = fw.stock_layer()
    fw.train_layer(layer, inputs(fw, BATCH.astype(dtype)))
    listed = fw.list_all(layer)
    has_dtype = "all(a.dtype == {1} for a in {0} if a.dtype.kind == 'f')"
    fw.check("each variable has the dtype", holds(has_dtype, listed, dtype, difference="dtype"))
    is_finite = holds("all(np.isfinite(a).all() for a in {0})", listed, difference="values")
    fw.check("each variable has a first value", is_finite)


_FIRST_VALUES: dict[str, Callable[[Values], Any]] = {
    "zeros": lambda values: not values.any(),
    "some-zeros": lambda values: values.any() and not values.all(),
    "ones": lambda values: (values == 1).all(),
}
_COUNTS = ("none", "one", "two", "more")


@law(
    "module.stock-starts",
    needs=["evaluate_layer", "list_all"],
    stock_layer=_callable,
    filled_with=tuple(_FIRST_VALUES),
)
def test_stock_starts(fw: Recorder, filled_with: str) -> None:
    layer = fw.stock_layer()
    with fw.setup():
        fw.evaluate_layer(layer, inputs(fw))  # A lazy layer gets its values.
    listed = fw.list_all(layer)
    count = sum(bool(_FIRST_VALUES[filled_with](values)) for values in listed.value)
    fw.choose(_COUNTS[min(count, len(_COUNTS) - 1)])


def _own(case: Case, operation: str) -> list[Route]:
    """Its routes for the case's layer. One that is named after no layer is for the first."""
    names = [route.name for route in case.routes("stock_layer")]
    first = next(iter(names), None)  # There may be no layer on the case's device.
    return [
        route
        for route in case.routes(operation)
        if case.axes["stock_layer"].name == (route.name if route.name in names else first)
    ]


def _fitting(operation: str) -> Callable[[Case], list[Route]]:
    """The layer's own routes, or else the first."""
    return lambda case: _own(case, operation) or case.routes(operation)[:1]


def _stages(case: Case) -> list[str | None]:
    if not _own(case, "convert_layer"):
        return [None]
    return [None, "converted", *(["frozen-and-converted"] if case.has("set_trainable") else [])]


def _converted(fw: Recorder, layer: Ref) -> Ref:
    with fw.setup():
        _stop_training(fw, layer)
    result: Ref = fw.convert_layer(layer)
    return result


def _listings(case: Case) -> list[str]:
    names = (
        ["trainable"]
        if case.axes.get("stage") == "frozen-and-converted"
        else ["trainable", "saved"]
    )
    return [name for name in names if case.has(f"list_{name}")]


@law(
    "module.stock-roles",
    needs=["train_layer", "list_all"],
    stock_layer=_callable,
    stage=_stages,
    listing=_listings,
)
def test_stock_roles(fw: Recorder, stage: str | None, listing: str) -> None:
    layer = used(fw)
    if stage == "frozen-and-converted":
        with fw.setup():
            fw.set_trainable(layer, False)
    if stage is not None:
        layer = _converted(fw, layer)
    held, listed = fw.list_all(layer), getattr(fw, f"list_{listing}")(layer)
    is_held = "all(any(np.array_equal(a, b) for b in {1}) for a in {0})"
    fw.check("it lists what it holds", holds(is_held, listed, held, difference="surplus"))
    fw.choose(_share(len(listed.value), len(held.value)))


def _modes(case: Case) -> list[str]:
    can_freeze = case.has("set_trainable") and case.axes["stock_layer"] in _callable(case)
    is_first = case.axes["stock_layer"] in first_route("stock_layer")(case)
    return ["live", "frozen", *["thawed"] * is_first] if can_freeze else ["live"]


@law(
    "module.stock-call",
    needs=["layer_state", "list_trainable"],
    stock_layer=EACH,
    evaluate_layer=_fitting("evaluate_layer"),
    train_layer=_fitting("train_layer"),
    mode=_modes,
)
def test_stock_call(fw: Recorder, mode: str) -> None:
    layer = used(fw)
    with fw.setup():
        if mode != "live":
            fw.set_trainable(layer, False)
        if mode == "thawed":
            fw.set_trainable(layer, True)
    live, fixed = state(fw, layer, "list_trainable"), state(fw, layer)
    fw.evaluate_layer(layer, inputs(fw))
    fw.check("evaluation leaves the state", _are_equal(fw.layer_state(layer), fixed))
    fw.train_layer(layer, inputs(fw))
    fw.check("the live parameters stay", _are_equal(fw.list_trainable(layer), live))
    pairs = zip(fixed.value, fw.layer_state(layer).value, strict=False)
    fw.choose(_share(sum(not np.allclose(*pair) for pair in pairs), len(fixed.value)))


def _at(layer: Any, path: str) -> Any:
    return operator.attrgetter(path)(layer)


def _parameters(fw: Recorder, layer: Ref) -> list[Ref]:
    found = [fw.attempt.call(_at, layer, key) for key in fw.keys(layer).value]
    if None in found:
        raise Unsupported("the names of its parameters are no paths")
    return list(filter(None, found))


@law(
    "module.stock-trains",
    needs=[*CALLS, *given.STORED, "keys", "requires_grad"],
    stock_layer=_callable,
    stage=lambda case: _stages(case)[:2],
)
def test_stock_trains(fw: Recorder, stage: str | None) -> None:
    layer = _converted(fw, used(fw)) if stage else used(fw)
    for _ in range(2):  # What a layer keeps from one call must not hold on to that call's graph.
        result = fw.call_layer(layer, inputs(fw, live=True))
        given.backpropagate(fw, given.SQUARE, [result])
    for v in _parameters(fw, layer):
        has_gradient = holds(
            "({0} is not None) == {1}", fw.grad(v), fw.requires_grad(v), difference="gradient"
        )
        fw.check("the live parameters get a gradient, and no others", has_gradient)


def _loads(case: Case) -> list[Route]:
    """The second route may put new variables in the place of those that a layer remembers."""
    return case.routes("load_from")[: 2 if case.axes["target"] == "used" else 1]


@law(
    "module.stock-loads",
    needs=[*CALLS, "list_saved"],
    stock_layer=_callable,
    target=("new", "used"),
    load_from=_loads,
)
def test_stock_loads(fw: Recorder, target: str) -> None:
    source = used(fw)
    with fw.setup():
        fw.train_layer(source, inputs(fw))  # Its counters then differ from any target's.
        expected, saved = _evaluated(fw, source), state(fw, source, "list_saved")
        layer = fw.stock_layer() if target == "new" else used(fw, -BATCH)
    if target == "used":
        fw.load_from(layer, source)
    elif fw.attempt.load_from(layer, source) is None:
        return  # Whether a parameter with no shape takes a value is for chapter 9.
    fw.check("it computes what the source does", close(_evaluated(fw, layer), expected))
    fw.check("it has the source's state", _are_equal(fw.list_saved(layer), saved))


@law(
    "module.stock-stateless",
    needs=[*CALLS, "set_training", "state"],
    stock_layer=_callable,
    call_stateless=first_route("call_stateless"),
)
def test_stock_stateless(fw: Recorder) -> None:
    source, layer = used(fw), used(fw, -BATCH)
    with fw.setup():
        expected, own = _evaluated(fw, source), _evaluated(fw, layer)
        mapping, batch = fw.state(source), inputs(fw)
    call = fw.function("lambda layer, v: call_layer(layer, v)")
    result = then.item(fw, fw.call_stateless(layer, mapping, call, [batch]), 0)
    fw.check("it computes with the given values", close(fw.read(result), expected))
    fw.check("it then computes with its own", close(fw.read(_called(fw, layer)), own))


def _steps(case: Case) -> list[Route]:
    casts = ["cast_module"] if "float64" in case.dtypes else []
    return [*first_route("clone_module", *casts)(case), *_own(case, "convert_layer")]


@law("module.stock-converts", needs=CALLS, stock_layer=_callable, step=_steps)
def test_stock_converts(fw: Recorder, step: Route) -> None:
    layer, batch = used(fw), BATCH
    with fw.setup():
        expected = _evaluated(fw, layer)
    if step.operation.name == "cast_module":
        result, batch = fw.via(step, layer, "float64"), BATCH.astype("float64")
    else:
        result = (fw.attempt if step.operation.name == "clone_module" else fw).via(step, layer)
    if result is not None:
        fw.check("it computes the same", close(fw.read(_called(fw, result, batch)), expected))
    if step.operation.name != "cast_module":
        fw.check("the original computes the same", close(fw.read(_called(fw, layer)), expected))


@law(
    "module.stock-keeps",
    needs=["train_layer", "list_all", "keys"],
    stock_layer=_callable,
    convert_layer=lambda case: _own(case, "convert_layer"),
    kept=("values", "parameters"),
)
def test_stock_keeps(fw: Recorder, kept: str) -> None:
    layer = used(fw)
    if kept == "values":
        former = state(fw, layer, "list_all").value
        present = fw.list_all(_converted(fw, layer)).value
        found = [any(np.array_equal(old, new) for new in present) for old in former]
    else:
        former = _parameters(fw, layer)
        present = _parameters(fw, _converted(fw, layer))
        found = [any(fw.sees(identical(old, new)) for new in present) for old in former]
    fw.choose(_share(sum(found), len(found)))


@law(
    "module.stock-resets",
    needs=["train_layer", "layer_state"],
    stock_layer=EACH,
    reset_layer=lambda case: _own(case, "reset_layer"),
)
def test_stock_resets(fw: Recorder) -> None:
    layers = {True: used(fw), False: used(fw, -BATCH)}
    with fw.setup():
        fw.train_layer(layers[False], inputs(fw))
        first = fw.layer_state(fw.stock_layer())
    has_modes = fw.has("set_training") and fw.has("is_training")
    for mode, layer in layers.items():
        if has_modes:
            with fw.setup():
                fw.set_training(layer, mode)
        fw.reset_layer(layer)
        if has_modes:
            fw.check("the mode stays", equal(fw.is_training(layer), mode))
    one, other = (fw.layer_state(layer) for layer in layers.values())
    fw.check("what it has seen leaves no trace", _are_equal(one, other))
    fw.choose("first" if fw.sees(agree(one, first)) else "estimated")
    if fw.has("load_from") and fw.case.axes["stock_layer"] in _callable(fw.case):
        reset, twin = layers[True], used(fw)
        with fw.setup():
            fw.load_from(twin, reset)
        for layer in (reset, twin):
            fw.train_layer(layer, inputs(fw))
        fw.check("it learns as before", agree(fw.layer_state(reset), fw.layer_state(twin)))
