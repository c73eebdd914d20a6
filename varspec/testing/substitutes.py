"""Judges the routes that a law calls without naming them as an axis.

A case that takes the first route on each axis runs its examples again, with one other route in the
place of one that they called. The cost so grows with the sum of the routes, and not their product.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from varspec.protocol.backend import Backend
from varspec.protocol.routes import Route
from varspec.protocol.signatures import OPERATIONS
from varspec.testing import pairing
from varspec.testing.cases import Case, Unsupported
from varspec.trace import Call, Event, Ref
from varspec.versions import key

SINCE = "1.1"


def substituting(cases: Sequence[Case]) -> set[Case]:
    """Of the cases that differ only in their routes, the first."""
    first: dict[tuple[object, ...], Case] = {}
    for case in sorted(cases, key=lambda case: key(case.version)):
        values = [
            (a, v.operation.name if isinstance(v, Route) else str(v)) for a, v in case.axes.items()
        ]
        if not case.withdrawn:
            first.setdefault(tuple(values), case)
    return set(first.values())


class Substitutes:
    """The case with each other route of the operations that an example called."""

    def __init__(self, case: Case, *, with_raw: bool) -> None:
        self._case, self._with_raw = case, with_raw
        self._cases: dict[Route, Case] = {}
        self._by_calls: dict[frozenset[Route], list[Case]] = {}

    def of(self, called: frozenset[Route]) -> list[Case]:
        if called not in self._by_calls:
            self._by_calls[called] = list(self._find(called))
        return self._by_calls[called]

    def _find(self, called: frozenset[Route]) -> Iterator[Case]:
        case = self._case
        named = {route.operation.name for route in case.named_routes}
        free = {r.operation.name for r in called if r is case.route(r.operation.name)} - named
        operations = [name for name in OPERATIONS if name in free and case.backend.routes[name][1:]]
        tried = {tuple(map(case.route, operations))}
        for route in (route for operation in operations for route in case.routes(operation)):
            if route.raw and not self._with_raw:
                continue
            if all(pairing.fits(case.backend, route, other) for other in case.named_routes):
                if route not in self._cases:
                    self._cases[route] = replace(case, substitute=route)
                if (taken := tuple(map(self._cases[route].route, operations))) not in tried:
                    tried.add(taken)
                    yield self._cases[route]


def require_applicable(
    case: Case, arguments: Sequence[Any], options: Mapping[str, Any], events: Sequence[Event]
) -> None:
    """Raises `Unsupported` for a call that the law wrote with a more general route in mind."""
    route = case.substitute
    assert route is not None
    operation, dtype = route.operation, options.get("dtype", case.dtype)
    is_implied = {
        "dtype": dtype == "float32" or ("values" in operation.positional and dtype != "bfloat16"),
        "requires_grad": "requires_grad" not in case.backend.routes[operation.name][0].options,
        "device": options.get("device", case.device) == case.backend.found_devices[0],
    }
    for name in operation.options:
        if name not in route.options and not is_implied.get(name, True):
            raise Unsupported(f"the adapter has no {route.id}({name})")
    if route.kind is not None and operation.positional[:1] == ("v",):
        maker = OPERATIONS.get(_origin(arguments[0], events).partition(".")[0])
        if maker is None or maker.makes != route.kind:
            raise Unsupported(f"{route.id} is only for a {route.kind}")


def require_own_module(
    backend: Backend, route: Route, module: Ref, events: Sequence[Event]
) -> None:
    """Raises `Unsupported` if a route for one kind of module is given another, such as a layer."""
    maker = pairing.namesake(backend, route, pairing.producers(route.operation.name)[-1])
    if maker is not None and _origin(module, events) != maker.id:
        raise Unsupported(f"{route.id} is only for what {maker.id} makes")


def _origin(made: Ref, events: Sequence[Event]) -> str:
    """The name of the call that made an object, which others may since have changed in place."""
    call = next(e for e in reversed(events) if isinstance(e, Call) and e.result is made)
    operation = OPERATIONS.get(call.name.partition(".")[0])
    is_in_place = operation is not None and operation.changes and not operation.gives
    return _origin(call.args[0], events) if is_in_place else call.name
