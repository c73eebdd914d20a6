"""What the laws on compiled functions share.

Each case and each substitute costs a compilation. Their axes therefore vary one route at a time,
unless two are known to interact.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import Case, Recorder, Ref, Seen, either, same

from . import then
from .examples import Sample

RouteAxis = Callable[[Case], Sequence[Route]]

COMPILED = ("invoke", "storage", "to_numpy")


def first(operation: str, count: int = 1) -> RouteAxis:
    return lambda case: case.backend.routes.get(operation, ())[:count]


def is_first(case: Case, axis: str) -> bool:
    route: Route = case.axes[axis]
    return route is case.backend.routes[route.operation.name][0]


def telling_writes(case: Case) -> list[Route]:
    """The first route, and the raw ones, which go round what a compiler watches."""
    writes = case.backend.routes.get("write", ())
    return [write for write in writes if write.raw or write is writes[0]]


def writes_by_compiler(case: Case) -> Sequence[Route]:
    """Every route for the first compiler, the telling ones for the second, and then the first."""
    writes = case.backend.routes.get("write", ())
    rank = case.backend.routes["compile"].index(case.axes["compile"])
    return writes if rank == 0 else telling_writes(case) if rank == 1 else writes[:1]


def first_updates(case: Case) -> list[Route]:
    updates = ("add_to", "subtract_from", "write_part", "add_to_part")
    return [route for operation in updates for route in first(operation)(case)]


def one_kind(case: Case) -> Sequence[Route]:
    """The default kind of variable, unless one of the case's routes is not for it."""
    kinds = {route.kind for route in case.named_routes} - {None, case.kind}
    return first(str(kinds.pop()))(case) if kinds else [case.maker]


def first_routes(*operations: str) -> dict[str, Any]:
    """Axes that keep substitutes away from these operations, where the adapter has them."""
    return {operation: partial(_first_if_any, operation) for operation in operations}


def _first_if_any(operation: str, case: Case) -> Sequence[Route | None]:
    routes = first(operation)(case)
    return routes if routes else [None]


PLAIN_ROUTES = first_routes("array", "read", "storage", "to_numpy")
"""For what only makes and observes values."""


def rounds(values: Values) -> list[Values]:
    """Values for three calls. A compiler may run the first eagerly, and trace the second."""
    return [values, values + 1, values + 2]


def uneven(x: Sample) -> Values:
    """The example's other values, with a fraction that half precision cannot hold."""
    return x.other + 2.0**-9


def updating(route: Route, v: str) -> str:
    """The source of a call that updates a variable by `array`, or its first row by the second."""
    operands = "0, array[1]" if "index" in route.operation.positional else "array"
    return f"{route.operation.name}({v}, {operands})"


def apply(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def ends_like(fw: Recorder, v: Ref, twin: Ref) -> None:
    """A variable is in the state of its twin, which took the same steps eagerly."""
    # A framework may number its variables.
    state = {name: seen for name, seen in then.state(fw, twin).items() if name != "name_of"}
    then.unchanged(fw, "the variable ends as it does eagerly", v, state)


def survives_refusal(fw: Recorder, v: Ref, *had: Seen | Values) -> None:
    """A compiler that traces by running the function may refuse it halfway, or afterwards."""
    with fw.expecting(label := "a refused call leaves a value that the variable has had"):
        left = fw.read(v)
        fw.check(label, either(*(same(left, each) for each in had)))
