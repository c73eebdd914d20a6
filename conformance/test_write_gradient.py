"""Chapter 4, continued: what a write does to the gradient and to a recorded graph."""

from __future__ import annotations

import numpy as np

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import EACH, Case, Recorder, Ref, close, floats, holds, law, same

from .support import given, mismatches, then, when
from .support.axes import WRITES, routes
from .support.examples import FILLED, ORDINARY, RANKS, VALUES, VARIED, Sample
from .support.given import STORED
from .support.mismatches import DEVICE, DTYPE, NONE, SHAPE, Mismatch
from .support.styles import GRADIENTS, Style, graphs, style_of, styles, styles_if

TRAINABLE = [mismatch for mismatch in DTYPE if mismatch.target_dtype != "int32"]
ANY_SOURCE = mismatches.axes(NONE, *SHAPE, *TRAINABLE, DEVICE)
SOME_SOURCES = mismatches.axes(NONE, SHAPE[2], DTYPE[0], DEVICE)


def _is_floating(fw: Recorder, v: Ref) -> bool:
    return fw.sees(holds("'float' in {0}", fw.dtype(v)))


@law("write.gradient", needs=STORED, write=WRITES, kind=EACH, x=VARIED)
def test_gradient(fw: Recorder, write: Route, x: Sample) -> None:
    v = given.trained(fw, given.variable(fw, x.values))
    with fw.setup():
        v = when.overwrite(fw, write, v, x.other)
    fw.choose(then.fate_of_gradient(fw, v, 2 * x.values, "kept"))


@law("write.gradient-fits", needs=STORED, write=WRITES, kind=EACH, x=ORDINARY, **ANY_SOURCE)
def test_gradient_fits(fw: Recorder, write: Route, mismatch: Mismatch, x: Sample) -> None:
    v = mismatch.target(fw, x, trained=True)
    v = when.write(fw, fw.attempt, write, v, mismatch.source(fw, write, x)) or v
    then.gradient_fits(fw, v)


@law(
    "write.backward-works",
    needs=GRADIENTS,
    style=styles,
    write=WRITES,
    kind=EACH,
    graph=graphs,
    x=ORDINARY,
    **SOME_SOURCES,
)
def test_backward_works(
    fw: Recorder, write: Route, graph: str, mismatch: Mismatch, x: Sample
) -> None:
    style, v = style_of(fw), mismatch.target(fw, x)
    if graph == "alive":
        style.keep_result(v)
    else:
        v = style.trained(v)
    v = when.write(fw, fw.attempt, write, v, mismatch.source(fw, write, x)) or v
    if _is_floating(fw, v):
        style.backward_works(v)


@law(
    "write.assigned-gradient",
    needs=["grad", "to_numpy"],
    set_grad=EACH,
    kind=EACH,
    device=EACH,
    dtype=floats,
    x=VALUES,
)
def test_assigned_gradient(fw: Recorder, x: Sample) -> None:
    v = fw.set_grad(given.variable(fw, x.other), given.array(fw, x.values))
    then.gradient_unchanged(fw, "it has the assigned gradient", v, x.values)
    fw.check("the value stays", same(fw.read(v), x.other))


@law(
    "write.assigned-gradient-fits",
    needs=STORED,
    set_grad=EACH,
    kind=EACH,
    x=ORDINARY,
    **mismatches.axes(*SHAPE, *TRAINABLE, DEVICE),
)
def test_assigned_gradient_fits(
    fw: Recorder, set_grad: Route, mismatch: Mismatch, x: Sample
) -> None:
    v = mismatch.target(fw, x, trained=True)
    before = then.state(fw, v)
    assigned = fw.attempt.set_grad(v, mismatch.source(fw, set_grad, x))
    if assigned is None:
        then.unchanged(fw, "a refused gradient changes nothing", v, before)
    else:
        then.gradient_fits(fw, assigned)


def _between_passes(fw: Recorder, style: Style, write: Route, x: Sample) -> str | Ref:
    """Write between forward and backward. Gives the variable if it got a gradient."""
    v = style.cleared(given.variable(fw, x.values))
    with fw.setup():
        result = style.forward(given.SQUARE, [v])
    source = when.source_for(fw, write, x.other)
    with when.unrecorded(fw, write):
        if style.attempt(write, v, source) is None:
            return "refused"
    if not style.attempt_backward(result, v):
        # Where one call makes both passes, only the value shows how far that call came.
        is_written = style.stores or fw.sees(same(fw.read(v), x.other))
        return "backward-refuses" if is_written else "refused"
    return "no-gradient" if style.nonzero_gradient(v) is None else v


def _value_used(fw: Recorder, style: Style, v: Ref, old: Values, new: Values) -> str:
    grad = then.values_of(fw, style.gradient(v))
    if grad is not None and fw.sees(close(grad, 2 * new)):
        return "new-value"
    style.gradient_is("backward uses the old value or the new", v, 2 * old)
    return "old-value"


@law(
    "write.between-passes",
    needs=GRADIENTS,
    write=WRITES,
    kind=EACH,
    # A copy inside the function that is differentiated is for `copydata.recorded`.
    style=styles_if(lambda case: case.axes["write"].operation.name == "write"),
    x=RANKS,
)
def test_between_passes(fw: Recorder, write: Route, x: Sample) -> None:
    style = style_of(fw)
    v = _between_passes(fw, style, write, x)
    fw.choose(v if isinstance(v, str) else _value_used(fw, style, v, x.values, x.other))


@law(
    "write.storage-between-passes",
    needs=["storage", "fill_array", *GRADIENTS],
    style=styles,
    x=ORDINARY,
)
def test_storage_between_passes(fw: Recorder, x: Sample) -> None:
    style = style_of(fw)
    v = style.cleared(given.variable(fw, x.values))
    with fw.setup():
        result, array = style.forward(given.SQUARE, [v]), style.step(fw.case.require("storage"), v)
    filled = style.attempt(fw.case.require("fill_array"), array, 9)
    if filled is None or not style.attempt_backward(result, v):
        fw.choose("refused")
    else:
        fw.choose(_value_used(fw, style, v, x.values, np.full(x.shape, 9)))


def _checked_writes(case: Case) -> list[Route]:
    return [route for route in routes("write")(case) if not route.raw]


@law(
    "write.no-wrong-gradient",
    needs=GRADIENTS,
    write=_checked_writes,
    kind=EACH,
    style=styles,
    x=FILLED,
)
def test_no_wrong_gradient(fw: Recorder, write: Route, x: Sample) -> None:
    style = style_of(fw)
    v = _between_passes(fw, style, write, x)
    if not isinstance(v, str):
        style.gradient_is("backward uses the value that forward saw", v, np.asarray(2 * x.values))
