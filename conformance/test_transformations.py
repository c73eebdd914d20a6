"""Chapter 12, continued: the other transformations, and writes that cross a trace's boundary."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from varspec.protocol.routes import Route
from varspec.testing import Case, Lambda, Recorder, Ref, close, law, same
from varspec.testing.recorder import Caller

from .support import given, then, twins
from .support.axes import routes
from .support.compilers import (
    PLAIN_ROUTES,
    apply,
    ends_like,
    is_first,
    one_kind,
    survives_refusal,
    uneven,
)
from .support.examples import ORDINARY, Sample

TURNS = 2
ADD = "storage(write(v, storage(v) + array)) * array"
"""Adding shows a write that is made twice. The product gives a backward pass something to need."""

TRANSFORMATIONS = routes("transform", "loop")


def _through(
    caller: Caller, route: Route, function: Lambda | Ref, variables: list[Ref], array: Ref
) -> Any:
    """The function's result under the transformation or compiler. None if that is refused."""
    if route.operation.name == "compile":
        compiled = caller.compile(function, variables)
        return compiled and caller.invoke(compiled, [array])
    count = [TURNS] if route.operation.name == "loop" else []
    return caller.via(route, function, variables, array, *count)


def _turns(route: Route) -> int:
    return TURNS if route.operation.name == "loop" else 1


@law(
    "compile.transformed",
    needs=("storage", "to_numpy"),
    under=TRANSFORMATIONS,
    kind=one_kind,
    x=ORDINARY,
    **PLAIN_ROUTES,
)
def test_transformed(fw: Recorder, under: Route, x: Sample) -> None:
    v, offset = given.variable(fw, uneven(x)), given.variable(fw, x.values + 1)
    before = then.state(fw, v)
    affine = fw.function("lambda v, offset, array: storage(v) * array + storage(offset)")
    result = _through(fw, under, affine, [v, offset], given.array(fw, x.values))
    expected = x.values
    for _ in range(_turns(under)):
        expected = uneven(x) * expected + (x.values + 1)
    fw.check("it gives the eager result", close(fw.to_numpy(result), expected, 1e-6))
    then.unchanged(fw, "its variable stays as it was", v, before)


def _tracers(case: Case) -> list[Route]:
    """Every transformation, and one compiler."""
    found = routes("transform", "loop", "compile")(case)
    return [route for route in found if route not in case.backend.routes.get("compile", ())[1:]]


_CAPTURING = 10
"""So many routes of an operation meet a captured variable, whose guard is much the same for all."""


def _reaches(case: Case) -> list[str]:
    """A compiler's own variables have their own clauses."""
    under = case.axes["under"]
    if under.operation.name == "compile":
        return ["captured"]
    is_early = under in case.backend.routes[under.operation.name][:_CAPTURING]
    return ["given", "captured"] if is_early else ["given"]


def _writes(case: Case) -> Sequence[Route]:
    """Every checked route for a captured variable under one transformation, and else the first."""
    is_wide = case.axes["under"].operation.name == "transform" and is_first(case, "under")
    writes = [write for write in case.backend.routes.get("write", ()) if not write.raw]
    return writes if is_wide and case.axes["reach"] == "captured" else writes[:1]


WRITE_AXES: dict[str, Any] = {
    "under": _tracers,
    "reach": _reaches,
    "write": _writes,
    "kind": one_kind,
}
_ALLOWED = "compile.transformed-write-allowed"


def _add(fw: Recorder, under: Route, reach: str, v: Ref, x: Sample) -> Any:
    array = given.array(fw, x.values)
    if reach == "given":
        return _through(fw.attempt, under, fw.function(f"lambda v, array: {ADD}"), [v], array)
    closure = fw.call(apply, fw.function(f"lambda v: lambda array: {ADD}"), v)
    return _through(fw.attempt, under, closure, [], array)


@law(
    "compile.transformed-write",
    needs=("storage", "to_numpy"),
    has_twin=True,
    x=ORDINARY,
    **WRITE_AXES,
    **PLAIN_ROUTES,
)
def test_transformed_write(fw: Recorder, under: Route, reach: str, x: Sample) -> None:
    v, twin = given.variable(fw, x.other), given.variable(fw, x.other)
    with fw.setup():
        expected = given.array(fw, x.values)
        for _ in range(_turns(under)):
            expected = fw.call(apply, fw.function(f"lambda v, array: {ADD}"), twin, expected)
    if (result := _add(fw, under, reach, v, x)) is None:
        survives_refusal(fw, v, fw.read(twin), x.other)
        return
    fw.check("it gives the eager result", same(fw.to_numpy(result), fw.to_numpy(expected)))
    twins.note_accepted(fw, _ALLOWED, x)
    with fw.expecting("no tracer stays in the variable", refusal=True):
        ends_like(fw, v, twin)


@law(
    "compile.transformed-write-allowed",
    needs=("storage", "to_numpy"),
    has_twin=True,
    x=ORDINARY,
    **WRITE_AXES,
    **PLAIN_ROUTES,
)
def test_transformed_write_allowed(fw: Recorder, under: Route, reach: str, x: Sample) -> None:
    if twins.was_accepted(fw, _ALLOWED, x):
        fw.choose("accepted")
    elif (result := _add(fw, under, reach, given.variable(fw, x.other), x)) is None:
        fw.choose("refused")
    else:
        fw.to_numpy(result)
        fw.choose("accepted")
