"""Chapter 14, second part: reading a variable as an array, and doing so under mixed precision."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Condition,
    Lambda,
    Recorder,
    Ref,
    Seen,
    Unsupported,
    close,
    equal,
    holds,
    law,
    same,
    some,
)

from .support import given, then, when
from .support.axes import can_freeze, can_hold, first_route, none_or_each, routes
from .support.compilers import first_routes
from .support.expressions import (
    EXPRESSIONS,
    FINE,
    INTEGERS,
    OPERATORS,
    REALS,
    TRUTHS,
    Expression,
    Operator,
    evaluate,
)
from .support.parts import Part, Parts
from .support.shapes import fitted

NEEDS = ["result_values"]
HALF = "float16"


def _frozen(fw: Recorder, values: Values) -> Ref:
    """Frozen, since a framework may refuse to give NumPy what a gradient could flow through."""
    flag = False if can_freeze(fw.case) else None
    return given.variable(fw, values, dtype=values.dtype.name, flag=flag)


def _converted(fw: Recorder, route: Route, v: Ref, dtype: str | None = None) -> Ref:
    result: Ref = fw.via(route, v, **({"dtype": dtype} if "dtype" in route.options else {}))
    return result


def _examples(fw: Recorder, convert: Route) -> Iterator[tuple[Values, str | None]]:
    """Values, each with the dtype to ask for."""
    yield from ((values, None) for values in (FINE, np.array(FINE[0, 0]), INTEGERS.left))
    if "dtype" in convert.options:
        yield from ((FINE, dtype) for dtype in some("float32", HALF, "int32")(fw.case))
        yield INTEGERS.left, "float32"


@law("value.converts", needs=NEEDS, convert=EACH)
def test_converts(fw: Recorder, convert: Route) -> None:
    for example, dtype in _examples(fw, convert):
        if not can_hold(fw.case, example):
            continue
        values = fitted(fw.case, example)
        fw.example_class = f"{values.ndim}-d {values.dtype} as {dtype or 'it is'}"
        v = _frozen(fw, values)
        with fw.expecting("it is converted"):
            seen = fw.result_values(_converted(fw, convert, v, dtype))
            fw.check("it gives the value", same(seen, values.astype(dtype or values.dtype)))
        fw.check("it stays as it was", same(fw.read(v), values))


def _overwrite(array: Any) -> None:
    array[...] = 99


@law("value.conversion-aliasing", convert=EACH)
def test_conversion_aliasing(fw: Recorder, convert: Route) -> None:
    v = _frozen(fw, fine := fitted(fw.case, FINE))
    with fw.setup():
        result = _converted(fw, convert, v)
    is_refused = fw.attempt.call(_overwrite, result) is None
    sharing = then.sharing(fw, v, fine)
    fw.choose("read-only" if is_refused and sharing == "copies" else sharing)


def _overwrite_a_copy(v: Any) -> None:
    np.array(v)[...] = 99


@law("value.numpy-copy", needs=["convert"], kind=EACH)
def test_numpy_copy(fw: Recorder) -> None:
    v = _frozen(fw, fine := fitted(fw.case, FINE))
    fw.attempt.call(_overwrite_a_copy, fw.unwrap(v))
    fw.check("it stays as it was", same(fw.read(v), fine))


USES = [Lambda(f"lambda a: {use}") for use in ("a * 2.5", "2.5 - a", "a + a", "-a", "a[-1]")]


def _stands_for(fw: Recorder, label: str, v: Ref, values: Values, *, raw: bool) -> None:
    """Operators and conversions all see these values."""
    for use in USES:
        if (result := fw.attempt.call(evaluate, use, fw.unwrap(v))) is not None:
            expected = use.build()(values)
            fw.check(f"operators give {label}", close(fw.result_values(result), expected))
            fw.release(result)  # A framework may refuse a write while there is a view.
    for route in fw.case.routes("convert"):
        if raw or not route.raw:
            with fw.setup():
                result = _converted(fw, route, v)
            fw.check(f"conversions give {label}", same(fw.result_values(result), values))
            fw.release(result)
    if first := fw.case.route("convert"):  # A substitute for it would only repeat the loop.
        fw.case.called.discard(first)


@law("value.current", needs=NEEDS, write=EACH)
def test_current(fw: Recorder, write: Route) -> None:
    old, new, _ = REALS.fitted(fw.case)
    v = _frozen(fw, old)
    _stands_for(fw, "the first value", v, old, raw=True)
    with fw.setup():
        v = when.overwrite(fw, write, v, new)
    _stands_for(fw, "the new value", v, new, raw=True)


def _numbers(values: Values) -> Values:
    """Truth values as 0 and 1, since a hook may do arithmetic."""
    return values.astype("int32") if values.dtype == bool else values


def _hooked_and_plain(fw: Recorder, values: Values) -> list[Ref]:
    """Two variables that read as these values. The first stores others."""
    stored = given.array(fw, np.asarray(1 - values, values.dtype), values.dtype.name)
    with fw.setup():
        hooked = fw.read_through(stored, Lambda("lambda a: 1 - a"))
        return [fw.unwrap(hooked), fw.unwrap(_frozen(fw, values))]


def _reflected(v: Any, method: str, other: Any) -> Any:
    return getattr(v, method)(other)


def _agree(fw: Recorder, results: list[Ref | None], *, is_plain: bool = False) -> None:
    """A use gives the same on those two variables, unless it is refused."""
    label, (result, oracle) = "it gives what a plain variable does", results
    if result is None or oracle is None:
        return
    if is_plain:
        fw.check(label, holds("{0} == {1}", result, oracle, difference="values"))
    elif fw.sees(holds("hasattr({0}, 'shape')", oracle)):  # An operator may give way.
        fw.check(label, close(fw.result_values(result), fw.result_values(oracle)))


def _operator_sees_the_hook(fw: Recorder, op: Operator) -> None:
    left, right = map(_numbers, op.operands.fitted(fw.case)[:2])
    pair, other = _hooked_and_plain(fw, left), given.array(fw, right, right.dtype.name)
    _agree(fw, [fw.attempt.call(op.function, v, other) for v in pair])
    if op.reflected:
        _agree(fw, [fw.attempt.call(_reflected, v, op.reflected, other) for v in pair])


def _expression_sees_the_hook(fw: Recorder, asked: Expression) -> None:
    pair = _hooked_and_plain(fw, fitted(fw.case, _numbers(asked.values)))
    results = [fw.attempt.call(evaluate, asked.function, v) for v in pair]
    _agree(fw, results, is_plain=asked.is_plain)


def _copies(case: Case) -> dict[str, Route]:
    return {copy.id: copy for copy in routes("clone", "shallow_copy")(case)}


def _readings(case: Case) -> list[str]:
    uses = {name: op.operands.fitted(case).left for name, op in OPERATORS.items()}
    uses |= {name: asked.values for name, asked in EXPRESSIONS.items()}
    possible = [name for name, values in uses.items() if can_hold(case, _numbers(values))]
    return ["ordinary", *_copies(case), *possible]


@law("value.read-hook", needs=NEEDS, read_through=EACH, x=Parts(_readings))
def test_read_hook(fw: Recorder, x: Part) -> None:
    if fw.case.substitute and x.label != "ordinary":
        raise Unsupported("one reading will do for a further route")
    if x.label in OPERATORS:
        _operator_sees_the_hook(fw, OPERATORS[x.label])
    elif x.label in EXPRESSIONS:
        _expression_sees_the_hook(fw, EXPRESSIONS[x.label])
    else:
        values = fitted(fw.case, REALS.left)
        v = fw.read_through(given.array(fw, values), Lambda("lambda a: a * 2.5"))
        fw.check("it reads through the hook", same(fw.read(v), values * 2.5))
        if x.label == "ordinary":
            _stands_for(fw, "what it reads as", v, values * 2.5, raw=False)
        elif (twin := fw.attempt.via(_copies(fw.case)[x.label], v)) is not None:
            fw.check("a copy reads the same", same(fw.read(twin), values * 2.5))


def _passages(case: Case) -> list[Route]:
    in_modules = routes("clone_module", "load_from")(case) if case.has("branch") else []
    return [*in_modules, *case.routes("compile"), *first_route("transform", "loop")(case)]


def _hooks(case: Case) -> list[Route]:
    """Every kind of hook for the usual copy and load of a module, and else the first."""
    is_usual = case.axes["step"] in first_route("clone_module", "load_from")(case)
    return case.routes("read_through")[: None if is_usual else 1]


@law(
    "value.read-hook-once",
    needs=["read_through", "storage", "to_numpy"],
    step=_passages,
    read_through=_hooks,
    **first_routes("array", "read", "storage", "to_numpy"),
)
def test_read_hook_once(fw: Recorder, step: Route) -> None:
    values, name = fitted(fw.case, REALS.left), step.operation.name
    with fw.setup():
        v, other = (
            fw.read_through(given.array(fw, stored), Lambda("lambda a: a * 2.5"))
            for stored in (values, -values)
        )
    if name in ("clone_module", "load_from"):
        net, target = fw.branch({"w": v}), fw.branch({"w": other})
        done = fw.attempt.via(step, *([target] if name == "load_from" else []), net)
        v = v if done is None else fw.call(getattr, target if name == "load_from" else done, "w")
    else:
        read, array = (
            fw.function("lambda v, array: storage(v) + array * 0"),
            given.array(fw, values),
        )
        if name == "compile":
            compiled = fw.attempt.via(step, read, [v])
            result = compiled and fw.attempt.invoke(compiled, [array])
        else:
            result = fw.attempt.via(step, read, [v], array, *([1] if name == "loop" else []))
        if result is None:
            raise Unsupported("the variable is refused")
        expected = fw.to_numpy(fw.storage(v))
        fw.check("it reads inside as outside", close(fw.to_numpy(result), expected))
    if fw.sees(close(fw.read(v), values * 2.5 * 2.5)):
        fw.choose("again")
    else:
        fw.check("it reads as before", close(fw.read(v), values * 2.5))
        fw.choose("once")


@law("value.under-precision", needs=NEEDS, precision=EACH, convert=none_or_each("convert"))
def test_under_precision(fw: Recorder, convert: Route | str) -> None:
    v = _frozen(fw, fine := fitted(fw.case, FINE))
    with fw.inside(fw.precision(HALF)):
        if not isinstance(convert, Route):
            seen = fw.read(v)
            fw.check("it reports the dtype of the read", _is_of(seen, fw.dtype(v)))
        else:
            seen = fw.result_values(_converted(fw, convert, v))
            for dtype in some("float32", HALF)(fw.case) if "dtype" in convert.options else ():
                asked = fw.result_values(_converted(fw, convert, v, dtype))
                fw.check("a conversion gives the dtype asked for", _is_of(asked, dtype))
    if fw.sees(_is_of(seen, HALF)):
        fw.check("the read is the value, cast", same(seen, fine.astype(HALF)))
        fw.choose("cast")
    else:
        fw.check("the read is the stored value", same(seen, fine))
        fw.choose("stored")


def _is_of(values: Seen, dtype: Seen | str) -> Condition:
    return holds("{0}.dtype == {1}", values, dtype, difference="dtype", observed=values.value.dtype)


def _exempt(case: Case) -> list[str]:
    opted_out = ["opted-out", *["opted-out-copy"] * case.has("clone")]
    return [*some("int32", "bool")(case), *(opted_out if case.has("full_precision") else [])]


@law("value.precision-exempt", precision=EACH, variable=_exempt)
def test_precision_exempt(fw: Recorder, variable: str) -> None:
    example = {"int32": INTEGERS.left + 2048, "bool": TRUTHS.left}.get(variable, FINE)
    values = fitted(fw.case, example)
    v = fw.full_precision(given.array(fw, values)) if example is FINE else _frozen(fw, values)
    if variable == "opted-out-copy":
        with fw.setup():
            v = fw.clone(v)
    with fw.inside(fw.precision(HALF)):
        fw.check("it reads as it is stored", same(fw.read(v), values))
        fw.check("it reports its own dtype", equal(fw.dtype(v), values.dtype.name))


@law("value.precision-ends", precision=EACH, modes=("on-on", "on-off", "off-on"))
def test_precision_ends(fw: Recorder, modes: str) -> None:
    outer, inner = (HALF if mode == "on" else None for mode in modes.split("-"))
    v = _frozen(fw, fine := fitted(fw.case, FINE))
    with fw.inside(fw.precision(inner)):
        alone = fw.read(v)
    if inner is None:
        fw.check("a mode that is off changes nothing", same(alone, fine))
    with fw.inside(fw.precision(outer)):
        before = fw.read(v)
        with fw.inside(fw.precision(inner)):
            fw.check("the innermost mode holds", same(fw.read(v), alone))
            if fw.has("convert"):
                _converted(fw, fw.case.require("convert"), v)
        fw.check("the outer mode holds again", same(fw.read(v), before))
    fw.check("the stored value is untouched", same(fw.read(v), fine))
    fw.check("it reports its own dtype again", equal(fw.dtype(v), "float32"))
