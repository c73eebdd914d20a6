"""Chapter 6: the flag `requires_grad`, frozen variables and integers."""

from __future__ import annotations

import gc
import weakref
from typing import Any

import numpy as np

from varspec.protocol.adapter import FLOATS
from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Lambda,
    Recorder,
    Ref,
    Seen,
    close,
    either,
    equal,
    floats,
    holds,
    law,
    present,
    some,
)

from .support import given, then, when
from .support.axes import BOTH, also_trained, freezable_kinds, routes, target_of_step
from .support.examples import ORDINARY, RANKS, SHAPES, VARIED, Sample
from .support.given import STORED
from .support.styles import GRADIENTS, any_style, named_styles, style_of

PRODUCT = Lambda("lambda a, b: a * b")
BINARY = {"sum": given.SUM, "product": PRODUCT, "chain": Lambda("lambda a, b: -(a / 2) * 3 - b")}
COMPANY = ("alone", "beside-live")


@law(
    "grad.parameter-default",
    needs=["default_parameter", "requires_grad"],
    device=EACH,
    dtype=floats,
    x=SHAPES,
)
def test_parameter_default(fw: Recorder, x: Sample) -> None:
    v = fw.default_parameter(given.array(fw, x.values))
    fw.check("it requires a gradient", equal(fw.requires_grad(v), True))


@law("grad.variable-default", needs=["default_variable", "requires_grad"], dtype=floats, x=ORDINARY)
def test_variable_default(fw: Recorder, x: Sample) -> None:
    v = fw.default_variable(given.array(fw, x.values))
    fw.choose("yes" if fw.sees(equal(fw.requires_grad(v), True)) else "no")


@law(
    "grad.as-asked",
    needs=["requires_grad"],
    kind=freezable_kinds,
    device=EACH,
    dtype=some(*FLOATS, "complex64"),
    flag=BOTH,
    x=SHAPES,
)
def test_as_asked(fw: Recorder, flag: bool, x: Sample) -> None:
    if x.dtype not in FLOATS:
        made = fw.attempt.via(fw.case.maker, given.array(fw, x.values), requires_grad=flag)
        if made is None:
            return
    v = given.variable(fw, x.values, flag=flag)
    fw.check("it has the flag it was made with", equal(fw.requires_grad(v), flag))


@law(
    "grad.propagates",
    needs=["compute", "requires_grad", "backward"],
    kind=freezable_kinds,
    expression=tuple(BINARY),
    live=("neither", "left", "right", "both"),
    x=SHAPES,
)
def test_propagates(fw: Recorder, expression: str, live: str, x: Sample) -> None:
    a = given.variable(fw, x.values, flag=live in ("left", "both"))
    b = given.variable(fw, x.other, flag=live in ("right", "both"))
    result = fw.compute(BINARY[expression], [a, b])
    label = "a result requires a gradient exactly when an input does"
    fw.check(label, equal(fw.requires_grad(result), live != "neither"))


def _frozen_when(case: Case) -> list[str]:
    return ["made", *(["after-training"] if case.has("set_requires_grad") else [])]


@law(
    "grad.frozen-untouched",
    needs=STORED,
    kind=freezable_kinds,
    frozen=_frozen_when,
    company=COMPANY,
    expression=tuple(BINARY),
    x=VARIED,
)
def test_frozen_untouched(
    fw: Recorder, frozen: str, company: str, expression: str, x: Sample
) -> None:
    with fw.setup():
        v = given.variable(fw, x.values, flag=frozen != "made")
        if frozen != "made":
            v = fw.set_requires_grad(given.trained(fw, v), False)
        partner = v if company == "alone" else given.variable(fw, x.other)
        before = then.gradient(fw, v)
    if (result := fw.attempt.forward(BINARY[expression], [partner, v])) is not None:
        fw.attempt.backward(result)
    then.gradient_unchanged(fw, "a frozen variable's gradient stays", v, before)


def _asked(fw: Recorder, company: str, x: Sample) -> str:
    live, frozen = given.variable(fw, x.other), given.variable(fw, x.values, flag=False)
    wrt = [frozen] if company == "alone" else [live, frozen]
    found = fw.attempt.gradients(given.DIFFERENCE, [live, frozen], wrt)
    if found is None:
        return "refused"
    grad = then.values_of(fw, then.item(fw, found, -1))
    if grad is None:
        return "none"
    if fw.sees(then.is_zero(grad)):
        return "zeros"
    fw.check("a gradient that is given is right", close(grad, np.full(x.shape, -1.0)))
    return "given"


ASKING = ("gradients", "to_numpy")


@law("grad.frozen-asked", needs=ASKING, kind=freezable_kinds, company=COMPANY, x=RANKS)
def test_frozen_asked(fw: Recorder, company: str, x: Sample) -> None:
    fw.choose(_asked(fw, company, x))


@law("grad.frozen-asked-alike", needs=ASKING, kind=freezable_kinds, x=ORDINARY)
def test_frozen_asked_alike(fw: Recorder, x: Sample) -> None:
    alone, together = (_asked(fw, company, x) for company in COMPANY)
    if alone != together:
        label = "the answer is the same alone and in company"
        fw.fail(label, "answer", f"{alone}, as when asked alone", f"{together}, in company")


@law(
    "grad.settable",
    needs=["requires_grad"],
    set_requires_grad=EACH,
    kind=freezable_kinds,
    to=BOTH,
    dtype=lambda case: [None if dtype == "float32" else dtype for dtype in floats(case)],
    history=lambda case: [None] if case.axes["to"] else also_trained(case),
    style=lambda case: any_style(case) if case.axes["to"] else [None],
    x=RANKS,
)
def test_settable(fw: Recorder, to: bool, history: str | None, x: Sample) -> None:
    v = given.variable(fw, x.values, flag=not to)
    v = given.trained(fw, v) if history else given.cleared(fw, v)
    before = then.state(fw, v)
    changed = fw.attempt.set_requires_grad(v, to)
    if changed is None:
        then.unchanged(fw, "a refused flag changes nothing", v, before)
        return
    fw.check("it reports the new flag", equal(fw.requires_grad(changed), to))
    then.unchanged(fw, "the value stays", changed, {"read": before["read"]})
    if history:
        return  # What becomes of its gradient is for `grad.freezing` and `grad.frozen-untouched`.
    style = style_of(fw)
    # What a frozen variable gets when it is asked about is for `grad.frozen-asked`.
    if named_styles(fw.case) and fw.has("to_numpy") and (to or style.stores):
        style.backpropagate(given.SUM, [changed, given.variable(fw, x.other)])
        if to:
            style.gradient_is("the new flag takes effect", changed, np.ones(x.shape))
        else:
            style.got_nothing("the new flag takes effect", changed)


def _modes(case: Case) -> list[Route | None]:
    """A conversion may be an operation like any other, whose result in no-grad mode is frozen."""
    is_judged = case.axes["step"].operation.name in ("write", "initialize", "clone")
    return [None, *(case.routes("no_grad")[:1] if is_judged and case.axes["to"] else [])]


@law(
    "grad.flag-survives",
    needs=["set_requires_grad", "requires_grad"],
    step=routes("move", "cast", "write", "copydata", "initialize", "clone", "clear_grad"),
    other=target_of_step,
    kind=freezable_kinds,
    to=BOTH,
    under=_modes,
    x=ORDINARY,
)
def test_flag_survives(fw: Recorder, step: Route, to: bool, under: Route | None, x: Sample) -> None:
    with fw.setup():
        is_lazy = step.operation.name == "initialize"
        v = fw.lazy() if is_lazy else given.variable(fw, x.values, flag=not to)
        v = fw.set_requires_grad(v, to)
    for _ in range(2 if is_lazy else 1):  # the first initialisation, then a reset
        with when.under(fw, under):
            v = when.step(fw, fw.attempt, step, v, x) or v
        fw.check("the flag stays as it was set", equal(fw.requires_grad(v), to))


@law("grad.freezing", needs=STORED, set_requires_grad=EACH, kind=freezable_kinds, x=VARIED)
def test_freezing(fw: Recorder, x: Sample) -> None:
    v = given.trained(fw, given.variable(fw, x.values))
    v = fw.attempt.set_requires_grad(v, False) or v
    fw.choose("kept" if then.fate_of_gradient(fw, v, 2 * x.values, "kept") == "kept" else "cleared")


def _ways(case: Case) -> list[Route]:
    """The routes by which an integer variable might come to require a gradient."""
    makers = [case.maker] if "requires_grad" in case.maker.options else []
    later = [route for op in ("set_requires_grad", "write", "cast") for route in case.routes(op)]
    return [*makers, *later]


def _flagged_integer(fw: Recorder, way: Route, x: Sample) -> Ref | None:
    """An int32 variable that requires a gradient, or None if this way does not lead to one."""
    values, operation = x.values.astype("int32"), way.operation.name
    if operation == "set_requires_grad":
        v = fw.attempt.via(way, given.variable(fw, values, dtype="int32"), True)
    elif operation == "write":
        v = fw.attempt.via(way, given.variable(fw, x.other), given.array(fw, values, "int32"))
    elif operation.startswith("empty"):
        v = fw.attempt.write(given.empty(fw), given.array(fw, values, "int32"))
    elif operation == "cast":
        v = fw.attempt.via(way, given.variable(fw, x.values), "int32")
    else:
        v = fw.attempt.via(way, given.array(fw, values, "int32"), requires_grad=True)
    is_integer = v is not None and fw.sees(equal(fw.dtype(v), "int32"))
    return v if is_integer and fw.sees(equal(fw.requires_grad(v), True)) else None


def _integer_gradient(fw: Recorder, v: Ref | None, function: Lambda) -> Seen | str:
    if v is None:
        return "refused"
    style = style_of(fw)
    v = (fw.attempt.clear_grad(v) if fw.has("clear_grad") else None) or v
    if not style.attempt_backpropagate(function, [v]):
        return "refused"
    grad = style.gradient(v)
    return fw.to_numpy(grad) if fw.sees(present(grad)) else "none"


def _integer_outcome(fw: Recorder, v: Ref | None) -> str:
    grad = _integer_gradient(fw, v, given.TRIPLE)
    if isinstance(grad, str):
        return grad
    tripled = close(grad, np.full(grad.value.shape, 3))
    fw.check("a gradient that is given is zero or right", either(then.is_zero(grad), tripled))
    return "float" if fw.sees(holds("{0}.dtype.kind == 'f'", grad)) else "integer"


def _with_integers(case: Case) -> list[Route]:
    return freezable_kinds(case) if "int32" in case.dtypes and named_styles(case) else []


@law(
    "grad.integer",
    needs=["requires_grad", *GRADIENTS],
    kind=_with_integers,
    way=_ways,
    style=any_style,
    x=ORDINARY,
)
def test_integer(fw: Recorder, way: Route, x: Sample) -> None:
    fw.choose(_integer_outcome(fw, _flagged_integer(fw, way, x)))


def _ways_to_state(case: Case) -> list[Route]:
    empty = case.routes(f"empty_{case.kind}") if case.has("write") else []
    return [*_ways(case), *empty, *case.routes("set_grad")]


@law(
    "grad.integer-state",
    needs=["requires_grad", "backward|gradients"],
    kind=_with_integers,
    way=_ways_to_state,
    x=ORDINARY,
)
def test_integer_state(fw: Recorder, way: Route, x: Sample) -> None:
    values = x.values.astype("int32")
    if way.operation.name == "set_grad":
        array = given.array(fw, values, "int32")
        v = fw.attempt.via(way, given.variable(fw, values, dtype="int32"), array)
    else:
        v = _flagged_integer(fw, way, x)
    if v is not None:
        fw.check("it has its value", close(fw.read(v), values))
    fw.choose("refused" if v is None else "accepted")


@law(
    "grad.integer-not-truncated",
    needs=["requires_grad", *GRADIENTS],
    kind=_with_integers,
    way=_ways,
    style=any_style,
    x=ORDINARY,
)
def test_integer_not_truncated(fw: Recorder, way: Route, x: Sample) -> None:
    grad = _integer_gradient(fw, _flagged_integer(fw, way, x), Lambda("lambda a: a * 0.5"))
    if not isinstance(grad, str):
        fw.check("the gradient is not truncated", close(grad, np.full(x.shape, 0.5)))


@law(
    "grad.integer-alike",
    needs=["requires_grad", *GRADIENTS],
    kind=_with_integers,
    way=lambda case: _ways(case)[1:],
    style=any_style,
    x=ORDINARY,
)
def test_integer_alike(fw: Recorder, way: Route, x: Sample) -> None:
    if (v := _flagged_integer(fw, way, x)) is None:
        return
    first = _flagged_integer(fw, _ways(fw.case)[0], x)
    expected = "no such variable" if first is None else _integer_outcome(fw, first)
    if (observed := _integer_outcome(fw, v)) != expected:
        label = "every way to a flagged integer ends alike"
        fw.fail(label, "outcome", expected, f"one whose gradient is: {observed}")


@law(
    "grad.refusal-is-harmless",
    needs=["requires_grad"],
    set_requires_grad=EACH,
    kind=freezable_kinds,
    dtype=some("int32", "bool"),
    x=ORDINARY,
)
def test_refusal_is_harmless(fw: Recorder, x: Sample) -> None:
    v = given.variable(fw, x.values, flag=False)
    before = then.state(fw, v)
    if fw.attempt.set_requires_grad(v, True) is None:
        then.unchanged(fw, "a refused flag changes nothing", v, before)


def _watch(v: object) -> Any:
    return weakref.ref(v)


def _is_freed(watch: Any) -> bool:
    return watch() is None or (gc.collect() >= 0 and watch() is None)


@law("grad.no-needless-graph", needs=["compute"], kind=freezable_kinds, x=ORDINARY)
def test_no_needless_graph(fw: Recorder, x: Sample) -> None:
    with fw.setup():
        v = given.variable(fw, x.values, flag=False)
        middle = fw.compute(given.SQUARE, [v])
        result = fw.compute(given.SQUARE, [middle])
        fw.read(result)  # A lazy result needs its inputs until it is evaluated.
        unwrapped = fw.unwrap(middle)
        watch = fw.call(_watch, unwrapped)
    for ref in dict.fromkeys([middle, unwrapped]):
        fw.release(ref)
    fw.check("an intermediate result is freed", equal(fw.observe(_is_freed, watch), True))
