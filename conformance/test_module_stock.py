"""Chapter 16, fourth part: the framework's own layers keep their state as any module does."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import EACH, Case, Condition, Recorder, Ref, Seen, close, equal, holds, law

from .support import given, then
from .support.axes import first_route

LAYERS = ["call_layer", "list_all", "set_training"]
BATCH = np.array([[0.5, -1.25, 2.0], [1.5, 0.75, -0.25]], "float32")


def _inputs(fw: Recorder, batch: Values, *, flag: bool | None = None) -> Ref:
    """On the default device, where a stock layer is made."""
    device = given.default_device(fw)
    return given.variable(fw, batch, flag=flag, dtype=batch.dtype.name, device=device)


def _called(fw: Recorder, layer: Ref, batch: Values = BATCH) -> Ref:
    inputs = _inputs(fw, batch, flag=False)
    result: Ref = fw.call_layer(layer, inputs)
    return result


def _used(fw: Recorder, batch: Values = BATCH * 3) -> Ref:
    """A layer that has had one call in training mode, so that it has shapes and statistics."""
    with fw.setup():
        _called(fw, layer := fw.stock_layer(), batch)
    made: Ref = layer
    return made


def _evaluated(fw: Recorder, layer: Ref, batch: Values = BATCH) -> Seen:
    fw.set_training(layer, False)
    values: Seen = fw.read(_called(fw, layer, batch))
    return values


def _copies(listed: list[Values]) -> list[Values]:
    return [np.array(values) for values in listed]


def _listed(fw: Recorder, listing: str, layer: Ref) -> Seen:
    values: Seen = fw.observe(_copies, getattr(fw, listing)(layer))
    return values


def _are_equal(listed: Seen, other: Seen) -> Condition:
    template = "len({0}) == len({1}) and all(map(np.array_equal, {0}, {1}))"
    return holds(template, listed, other, difference="values")


def _share(count: int, total: int) -> str:
    return "none" if not count else "all" if count == total else "some"


def _wide(case: Case) -> list[str]:
    return ["float64" if "float64" in case.dtypes else "float32"]


@law("module.stock-made", needs=LAYERS, stock_layer=EACH, dtype=_wide)
def test_stock_made(fw: Recorder, dtype: str) -> None:
    layer = fw.stock_layer()
    _called(fw, layer, BATCH.astype(dtype))
    listed = fw.list_all(layer)
    has_dtype = "all(a.dtype == {1} for a in {0} if a.dtype.kind == 'f')"
    fw.check("each variable has the dtype", holds(has_dtype, listed, dtype, difference="dtype"))
    is_finite = holds("all(np.isfinite(a).all() for a in {0})", listed, difference="values")
    fw.check("each variable has a first value", is_finite)


def _own(case: Case, operation: str) -> list[Route]:
    """Its routes for the case's layer. One that is named after no layer is for the first."""
    names = [route.name for route in case.routes("stock_layer")]
    return [
        route
        for route in case.routes(operation)
        if case.axes["stock_layer"].name == (route.name if route.name in names else names[0])
    ]


def _stages(case: Case) -> list[str | None]:
    return [None, "converted", "frozen-and-converted"] if _own(case, "convert_layer") else [None]


def _listings(case: Case) -> list[str]:
    return [name for name in ("trainable", "saved") if case.has(f"list_{name}")]


@law(
    "module.stock-roles",
    needs=[*LAYERS, "set_trainable"],
    stock_layer=EACH,
    stage=_stages,
    listing=_listings,
)
def test_stock_roles(fw: Recorder, stage: str | None, listing: str) -> None:
    layer = _used(fw)
    if stage is not None:
        with fw.setup():
            if stage == "frozen-and-converted":
                fw.set_trainable(layer, False)
            fw.set_training(layer, False)
            layer = fw.convert_layer(layer)
    held, listed = fw.list_all(layer), getattr(fw, f"list_{listing}")(layer)
    is_held = "all(any(np.array_equal(a, b) for b in {1}) for a in {0})"
    fw.check("it lists what it holds", holds(is_held, listed, held, difference="surplus"))
    fw.choose(_share(len(listed.value), len(held.value)))


@law(
    "module.stock-call",
    needs=[*LAYERS, "set_trainable", "list_trainable", "list_non_trainable"],
    stock_layer=EACH,
    mode=("training", "evaluation", "frozen"),
)
def test_stock_call(fw: Recorder, mode: str) -> None:
    layer = _used(fw)
    with fw.setup():
        fw.set_training(layer, mode != "evaluation")
        if mode == "frozen":
            fw.set_trainable(layer, False)
    live, fixed = _listed(fw, "list_trainable", layer), _listed(fw, "list_non_trainable", layer)
    _called(fw, layer)
    fw.check("the live parameters stay", _are_equal(_listed(fw, "list_trainable", layer), live))
    pairs = zip(fixed.value, fw.list_non_trainable(layer).value, strict=False)
    fw.choose(_share(sum(not np.allclose(*pair) for pair in pairs), len(fixed.value)))


def _at(layer: Any, path: str) -> Any:
    return operator.attrgetter(path)(layer)


@law(
    "module.stock-trains",
    needs=[*LAYERS, *given.STORED, "keys", "requires_grad"],
    stock_layer=EACH,
)
def test_stock_trains(fw: Recorder) -> None:
    layer = _used(fw)
    for _ in range(2):  # What a layer keeps from one call must not hold on to that call's graph.
        result = fw.call_layer(layer, _inputs(fw, BATCH))
        given.backpropagate(fw, given.SQUARE, [result])
    for key in fw.keys(layer).value:
        v = fw.call(_at, layer, key)
        has_gradient = holds(
            "({0} is not None) == {1}", fw.grad(v), fw.requires_grad(v), difference="gradient"
        )
        fw.check("the live parameters get a gradient, and no others", has_gradient)


def _loads(case: Case) -> list[Route]:
    """The second route may put new variables in the place of those that a layer remembers."""
    return case.routes("load_from")[:2]


@law(
    "module.stock-loads",
    needs=[*LAYERS, "list_saved"],
    stock_layer=EACH,
    load_from=_loads,
    target=("new", "used"),
)
def test_stock_loads(fw: Recorder, target: str) -> None:
    source = _used(fw)
    with fw.setup():
        _called(fw, source)  # Its counters then differ from those of any target.
        expected, saved = _evaluated(fw, source), _listed(fw, "list_saved", source)
        layer = fw.stock_layer() if target == "new" else _used(fw, -BATCH)
    if target == "used":
        fw.load_from(layer, source)
    elif fw.attempt.load_from(layer, source) is None:
        return  # Whether a parameter with no shape takes a value is for chapter 9.
    fw.check("it computes what the source does", close(_evaluated(fw, layer), expected))
    fw.check("it has the source's state", _are_equal(_listed(fw, "list_saved", layer), saved))


@law(
    "module.stock-stateless",
    needs=[*LAYERS, "state"],
    stock_layer=EACH,
    call_stateless=first_route("call_stateless"),
)
def test_stock_stateless(fw: Recorder) -> None:
    source, layer = _used(fw), _used(fw, -BATCH)
    with fw.setup():
        expected, own = _evaluated(fw, source), _evaluated(fw, layer)
        mapping, inputs = fw.state(source), _inputs(fw, BATCH, flag=False)
    call = fw.function("lambda layer, v: call_layer(layer, v)")
    result = then.item(fw, fw.call_stateless(layer, mapping, call, [inputs]), 0)
    fw.check("it computes with the given values", close(fw.read(result), expected))
    fw.check("it then computes with its own", close(fw.read(_called(fw, layer)), own))


def _steps(case: Case) -> list[Route]:
    casts = ["cast_module"] if "float64" in case.dtypes else []
    return [*first_route("clone_module", *casts)(case), *_own(case, "convert_layer")]


@law("module.stock-converts", needs=LAYERS, stock_layer=EACH, step=_steps)
def test_stock_converts(fw: Recorder, step: Route) -> None:
    layer, batch = _used(fw), BATCH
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
    "module.stock-resets",
    needs=[*LAYERS, "list_non_trainable", "is_training"],
    stock_layer=EACH,
    reset_layer=lambda case: _own(case, "reset_layer"),
)
def test_stock_resets(fw: Recorder) -> None:
    layers = {True: _used(fw), False: _used(fw, -BATCH)}
    with fw.setup():
        _called(fw, layers[False])
    for mode, layer in layers.items():
        with fw.setup():
            fw.set_training(layer, mode)
        fw.reset_layer(layer)
        fw.check("the mode stays", equal(fw.is_training(layer), mode))
    statistics = (_listed(fw, "list_non_trainable", layer) for layer in layers.values())
    fw.check("what it has seen leaves no trace", _are_equal(*statistics))
