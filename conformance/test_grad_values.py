"""Chapter 6, continued: the gradients themselves."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from varspec.protocol.operations import Values
from varspec.testing import (
    EACH,
    Case,
    Lambda,
    Recorder,
    Unsupported,
    close,
    floats,
    law,
    same,
    some,
)
from varspec.testing.recorder import Stopped

from .support import given, then
from .support.axes import frozen_since, other_devices
from .support.examples import ORDINARY, RANKS, SHAPES, VALUES, VARIED, Sample
from .support.given import STORED
from .support.shapes import misfit_shape
from .support.styles import GRADIENTS, named_styles, style_of, styles, styles_if
from .support.values import carrier, ramp

Derivatives = Callable[[Values, Values], tuple[Any, Any]]

PROBES: dict[str, tuple[Lambda, Derivatives]] = {
    "linear": (Lambda("lambda a, b: a * 2 - b * 3 + 1"), lambda a, b: (2, -3)),
    "product": (Lambda("lambda a, b: a * b"), lambda a, b: (b, a)),
    "quotient": (Lambda("lambda a, b: -a / b"), lambda a, b: (-1 / b, a / b / b)),
}
TOLERANCE = {"float16": 1e-2, "bfloat16": 5e-2}


def _computable(fw: Recorder, function: Lambda, inputs: list[Values]) -> None:
    """A framework need not have every operator, or broadcast. Then there is nothing to judge."""
    if fw.has("compute"):
        with fw.setup():
            fw.read(fw.compute(function, [given.variable(fw, values) for values in inputs]))


@law(
    "grad.probes",
    slow=True,  # where each operation is compiled
    needs=GRADIENTS,
    style=named_styles,
    kind=EACH,
    device=EACH,
    dtype=floats,
    probe=tuple(PROBES),
    x=SHAPES,
)
def test_probes(fw: Recorder, probe: str, x: Sample) -> None:
    with suppress(Stopped):
        _probe(fw, probe, x)
    if fw.failures:  # Asking beforehand would cost a compilation for each shape and dtype.
        failures, fw.failures = fw.failures, []
        _computable(fw, PROBES[probe][0], [x.values, x.other])
        fw.failures = failures


def _probe(fw: Recorder, probe: str, x: Sample) -> None:
    function, derivatives = PROBES[probe]
    inputs = [x.values, x.other]
    variables = [given.variable(fw, values) for values in inputs]
    expected = derivatives(*(values.astype("float64") for values in inputs))
    style = style_of(fw)
    found = style.gradients(function, variables)
    for v, values, grad, slope in zip(variables, inputs, found, expected, strict=True):
        tolerance = TOLERANCE.get(x.dtype, 1e-4)
        then.array_is(fw, "the gradient is right", grad, np.full(x.shape, slope), tolerance)
        fw.check("the value stays", same(fw.read(v), values))
        style.gradient_fits(v)


@law("grad.broadcasting", needs=GRADIENTS, style=named_styles, kind=EACH, x=ORDINARY)
def test_broadcasting(fw: Recorder, x: Sample) -> None:
    row = ramp(x.shape[1:])
    _computable(fw, PROBES["product"][0], [x.values, row])
    variables = [given.variable(fw, x.values), given.variable(fw, row)]
    of_matrix, of_row = style_of(fw).gradients(PROBES["product"][0], variables)
    then.array_is(fw, "the gradient is right", of_matrix, np.broadcast_to(row, x.shape).copy())
    then.array_is(fw, "a broadcast operand gets the sum", of_row, x.values.sum(axis=0))


@law("grad.many-rows", needs=GRADIENTS, style=named_styles, dtype=some("float16", "bfloat16"))
def test_many_rows(fw: Recorder) -> None:
    if fw.case.backend.shapes:
        raise Unsupported("the adapter keeps to a few shapes")
    # By ones, float16 counts to 2,048 and bfloat16 to 256. The tolerance leaves rounding unjudged.
    inputs = [np.zeros(shape, carrier(fw.case.dtype)) for shape in ((4096, 2), (2,))]
    _computable(fw, given.SUM, inputs)
    _, of_row = style_of(fw).gradients(given.SUM, [given.variable(fw, values) for values in inputs])
    then.array_is(fw, "every row counts", of_row, np.full(2, 4096.0), 0.1)


@law("grad.per-variable", needs=GRADIENTS, style=named_styles, kind=EACH, x=SHAPES)
def test_per_variable(fw: Recorder, x: Sample) -> None:
    twins = [given.variable(fw, x.values), given.variable(fw, x.values)]
    style = style_of(fw)
    only_asks = not style.stores and fw.has(*STORED)
    before = then.state(fw, twins[0]) if only_asks else None
    of_a, of_b = style.gradients(Lambda("lambda a, b: a * 2 + b * 3 + a * 5"), twins)
    then.array_is(fw, "a variable used twice gets the sum", of_a, np.full(x.shape, 7.0))
    then.array_is(fw, "an equal variable gets its own", of_b, np.full(x.shape, 3.0))
    if before is not None:
        then.gradient_unchanged(fw, "asking for a gradient stores none", twins[0], before["grad"])


@law("grad.in-place-result", needs=GRADIENTS, style=styles, x=ORDINARY)
def test_in_place_result(fw: Recorder, x: Sample) -> None:
    style = style_of(fw)
    a, b = (style.cleared(given.variable(fw, values)) for values in (x.values, x.other))
    # A lambda cannot say `+=`.
    function = Lambda("lambda a, b: __import__('operator').iadd(a * 3, b)")
    if not style.attempt_backpropagate(function, [a, b]):
        fw.choose("refused")
        return
    style.gradient_is("the result's input gets its gradient", a, np.full(x.shape, 3.0))
    style.gradient_is("the operand gets its gradient", b, np.ones(x.shape))
    fw.choose("recorded")


@law("grad.second-backward", needs=STORED, backward=EACH, kind=EACH, device=EACH, x=VARIED)
def test_second_backward(fw: Recorder, x: Sample) -> None:
    v = given.trained(fw, given.variable(fw, x.values))
    given.backpropagate(fw, given.TRIPLE, [v])
    grad = then.gradient(fw, v)
    if grad is not None and fw.sees(close(grad, np.full(x.shape, 3.0))):
        fw.choose("overwrites")
    else:
        then.gradient_is(fw, "the gradient is the sum or the latest", v, 2 * x.values + 3)
        fw.choose("accumulates")


@law("grad.cleared", needs=STORED, clear_grad=EACH, kind=EACH, frozen=frozen_since, x=RANKS)
def test_cleared(fw: Recorder, frozen: bool | None, x: Sample) -> None:
    v = given.trained(fw, given.variable(fw, x.values))
    if frozen:
        with fw.setup():
            v = fw.set_requires_grad(v, False)
    v = fw.clear_grad(v)
    then.no_gradient(fw, "clearing gives none or zeros", v)
    fw.choose("none" if then.gradient(fw, v) is None else "zeros")


@law(
    "grad.clearing-restarts",
    needs=STORED,
    clear_grad=EACH,
    kind=EACH,
    device=EACH,
    dtype=floats,
    x=VALUES,
)
def test_clearing_restarts(fw: Recorder, x: Sample) -> None:
    if (fresh := fw.attempt.clear_grad(given.variable(fw, x.values))) is not None:
        then.gradient_fits(fw, fresh)
    v = fw.clear_grad(given.trained(fw, given.variable(fw, x.values)))
    then.no_gradient(fw, "nothing of the gradient is left", v)
    then.gradient_fits(fw, v)
    fw.check("the value stays", same(fw.read(v), x.values))
    given.backpropagate(fw, given.TRIPLE, [v])
    then.gradient_is(fw, "the next backward starts afresh", v, np.full(x.shape, 3.0))


def _source_devices(case: Case) -> list[str | None]:
    return [None, *other_devices(case)]


@law(
    "grad.add-sums",
    needs=STORED,
    add_grad=EACH,
    kind=EACH,
    device=EACH,
    other=_source_devices,
    start=("trained", "cleared"),
    x=VALUES,
)
def test_add_sums(fw: Recorder, other: str | None, start: str, x: Sample) -> None:
    source = given.trained(fw, given.variable(fw, x.values, device=other or ""))
    v = given.variable(fw, x.other)
    v = given.trained(fw, v) if start == "trained" else given.cleared(fw, v)
    # By sums, which overflow as the gradients do. On NumPy 1, a 0-d array times 2 is float64.
    slope = np.asarray(x.values + x.values)
    total = np.asarray(x.other + x.other) if start == "trained" else np.zeros_like(slope)
    for _ in range(2):
        added = (fw.attempt if other else fw).add_grad(v, source)
        if added is None:
            return
        v, total = added, np.asarray(total + slope)
        then.gradient_is(fw, "the gradients are summed", v, total)
        then.gradient_is(fw, "the source's gradient stays", source, slope)
    v = fw.attempt.add_grad(v, given.cleared(fw, source)) or v
    then.gradient_is(fw, "a cleared source adds nothing", v, total)
    then.gradient_fits(fw, v)


def _mismatches(case: Case) -> list[str]:
    return ["shape", *(["device"] if other_devices(case) else [])]


@law("grad.add-mismatch", needs=STORED, add_grad=EACH, mismatch=_mismatches, x=ORDINARY)
def test_add_mismatch(fw: Recorder, mismatch: str, x: Sample) -> None:
    v = given.trained(fw, given.variable(fw, x.values))
    if mismatch == "shape":
        source = given.variable(fw, ramp(misfit_shape(fw.case, (2, *x.shape))))
    else:
        source = given.variable(fw, x.other, device=other_devices(fw.case)[0])
    added = fw.attempt.add_grad(v, given.trained(fw, source))
    then.gradient_fits(fw, added or v)
    fw.choose("refused" if added is None else "accepted")


def _sharers(case: Case) -> list[str]:
    return ["backward", *(["add_grad"] if case.has("add_grad") else [])]


@law(
    "grad.unshared",
    needs=["fill_array", *GRADIENTS],
    kind=EACH,
    after=_sharers,
    style=styles_if(lambda case: case.axes["after"] == "backward"),
    x=SHAPES,
)
def test_unshared(fw: Recorder, after: str, x: Sample) -> None:
    style = style_of(fw)
    a, b = (style.cleared(given.variable(fw, values)) for values in (x.values, x.other))
    with fw.setup():
        # The sum hands one array to both operands, and the factor makes it a writable one.
        style.backpropagate(Lambda("lambda a, b: (a + b) * 3"), [a, b])
        if after == "add_grad":
            a = fw.add_grad(style.cleared(a), b)
    fw.attempt.fill_array(style.gradient(a), 99)
    style.gradient_is("changing one gradient leaves the other", b, np.full(x.shape, 3.0))


def _shares_after(fw: Recorder, x: Sample, *, differentiated: bool) -> bool:
    """Whether a variable still follows the array that it gave as its own."""
    v = given.variable(fw, x.values)
    with fw.setup():
        fw.read(v)  # A lazy framework has no storage until then.
        held = fw.storage(v)
        if differentiated:
            style_of(fw).backpropagate(given.TRIPLE, [v])
    fw.attempt.fill_array(held, 99)
    return fw.sees(close(fw.read(v), np.full(x.shape, 99)))


@law(
    "grad.keeps-storage",
    needs=["storage", "fill_array", *GRADIENTS],
    style=named_styles,
    kind=EACH,
    x=ORDINARY,
)
def test_keeps_storage(fw: Recorder, x: Sample) -> None:
    if _shares_after(fw, x, differentiated=False) and not _shares_after(fw, x, differentiated=True):
        fw.fail("it keeps its array", "identity", "the array that it had", "another array")
