"""Chapter 2: re-initialisation and the gradient."""

from __future__ import annotations

import numpy as np

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Recorder,
    Ref,
    Unsupported,
    close,
    either,
    equal,
    holds,
    law,
    same,
)

from .support import given, then
from .support.axes import BOTH, form_dtypes, form_flags, forms, routes
from .support.examples import ORDINARY, SHAPES, Sample
from .support.shapes import misfit_shape
from .support.styles import GRADIENTS, graphs, style_of, styles

FILL = 3


def _overwritten(fw: Recorder, form: Route, x: Sample, **options: object) -> Ref:
    """Initialised once and then written to, so that a reset shows."""
    v = given.initialized(fw, form, x.shape, fill=FILL, **options)
    with fw.setup():
        written: Ref = fw.write(v, given.array(fw, x.other, device=given.device_of(fw, form)))
    return written


def _larger(fw: Recorder, x: Sample) -> tuple[int, ...]:
    return misfit_shape(fw.case, (*x.shape, 2))


@law("reinit.again", needs=["initialize", "write"], form=forms(), x=ORDINARY)
def test_again(fw: Recorder, form: Route, x: Sample) -> None:
    again = fw.attempt.initialize(_overwritten(fw, form, x), x.shape)
    if again is None:
        fw.choose("refused")
    elif fw.sees(same(values := fw.read(again), x.other)):
        fw.choose("no-op")
    else:
        if "fill" in form.options:
            label = "it has the old value or the initializer's"
            fw.check(label, close(values, np.full(x.shape, FILL)))
        fw.choose("resets")


def _numbers(case: Case) -> list[str | None]:
    return [dtype for dtype in form_dtypes(case) if dtype != "bool"]


@law(
    "reinit.reset",
    needs=["initialize", "write"],
    form=forms(),
    dtype=_numbers,
    flag=form_flags,
    resized=BOTH,
    x=ORDINARY,
)
def test_reset(fw: Recorder, form: Route, flag: bool | None, resized: bool, x: Sample) -> None:
    v = _overwritten(fw, form, x, requires_grad=flag, name="w")
    before = then.state(fw, v)
    shape = _larger(fw, x) if resized else x.shape
    again = fw.attempt.initialize(v, shape)
    if again is None or fw.sees(same(fw.read(again), x.other)):
        then.unchanged(fw, "short of a reset, nothing changes", again or v, before)
        return
    fw.check("it has the asked shape", equal(fw.shape(again), shape))
    if "fill" in form.options:
        fw.check("it has the initializer's values", close(fw.read(again), np.full(shape, FILL)))
    kept: then.State = {
        name: before[name] for name in ("dtype", "requires_grad", "name_of") if name in before
    }
    then.unchanged(fw, "a reset keeps flag, dtype and name", again, kept)


@law("reinit.keeps-device", needs=["initialize", "move"], form=forms(), other=EACH, x=ORDINARY)
def test_keeps_device(fw: Recorder, form: Route, other: str, x: Sample) -> None:
    with fw.setup():
        v = fw.move(given.initialized(fw, form, x.shape), other)
    then.lies_on(fw, "it stays on its device", fw.attempt.initialize(v, x.shape) or v, other)


def _gradient_after_reset(fw: Recorder, form: Route, history: str, x: Sample) -> str:
    v = given.initialized(fw, form, x.shape)
    if history == "trained":
        v = given.trained(fw, v, given.TRIPLE)
    elif history == "cleared":
        v = given.cleared(fw, v)
    again = fw.attempt.initialize(v, x.shape)
    if again is None:
        raise Unsupported("a second initialisation is refused")
    return _state_of_gradient(fw, again, kept=np.full(x.shape, 3.0))


def _state_of_gradient(fw: Recorder, v: Ref, kept: Values | None = None) -> str:
    grad = then.gradient(fw, v)
    if grad is None:
        return "absent"
    states = {
        "zeros": then.is_zero(grad),
        "nan": holds("np.isnan({0}).all()", grad),
        **({} if kept is None else {"kept": close(grad, kept)}),
    }
    fw.check("the gradient is absent, zeros, NaN or as it was", either(*states.values()))
    return next((state for state, condition in states.items() if fw.sees(condition)), "")


@law(
    "reinit.gradient-uniform",
    needs=["lazy", "sized", "initialize", *given.STORED],
    sized=EACH,
    history=("untouched", "trained", "cleared"),
    x=ORDINARY,
)
def test_gradient_uniform(fw: Recorder, sized: Route, history: str, x: Sample) -> None:
    shapeless = fw.case.routes("lazy")
    lazy = next((form for form in shapeless if form.name == sized.name), shapeless[0])
    later = _gradient_after_reset(fw, lazy, history, x)
    at_once = _gradient_after_reset(fw, sized, history, x)
    if later != at_once:
        fw.fail(
            "the gradient's state does not depend on how it was built",
            "state",
            f"{later}, as with the shape given later",
            f"{at_once}, with the shape given at once",
        )


@law(
    "reinit.first-gradient", needs=given.STORED, way=routes("default_parameter", "lazy"), x=ORDINARY
)
def test_first_gradient(fw: Recorder, way: Route, x: Sample) -> None:
    array, is_lazy = given.array(fw, x.values), way.operation.name == "lazy"
    with fw.setup():
        v = fw.via(way, *([] if is_lazy else [array]))
    if is_lazy and ((v := fw.attempt.write(v, array)) is None or then.value(fw, v) is None):
        raise Unsupported("a shapeless parameter takes no write")
    if is_lazy and fw.attempt.grad(v) is None:
        raise Unsupported("the gradient cannot be read until it is set or cleared")
    if state := _state_of_gradient(fw, v):
        fw.choose(state)


@law("reinit.gradient", needs=["initialize", *given.STORED], form=forms(), x=ORDINARY)
def test_gradient(fw: Recorder, form: Route, x: Sample) -> None:
    if state := _gradient_after_reset(fw, form, "trained", x):
        fw.choose(state)


@law(
    "reinit.gradient-fits",
    needs=["initialize", *GRADIENTS],
    style=styles,
    form=forms(),
    graph=graphs,
    x=SHAPES,
)
def test_gradient_fits(fw: Recorder, form: Route, graph: str, x: Sample) -> None:
    style = style_of(fw)
    v = style.trained(given.initialized(fw, form, x.shape), given.TRIPLE)
    if graph == "alive":
        style.keep_result(v)
    v = fw.attempt.initialize(v, _larger(fw, x)) or v
    style.gradient_fits(v)
    style.backward_works(v)
