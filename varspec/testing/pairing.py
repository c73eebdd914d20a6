"""Keeps together the routes that belong together, as `save__npz` and `restore__npz`."""

from __future__ import annotations

from functools import cache

from varspec.protocol.backend import Backend
from varspec.protocol.routes import Route
from varspec.protocol.signatures import OPERATIONS


@cache
def producers(operation: str) -> tuple[str, ...]:
    """The operation whose result this one takes, the one whose result that takes, and so on."""
    first = OPERATIONS[operation].pairs_with
    return (first, *producers(first)) if first else ()


@cache
def relatives(operation: str) -> tuple[str, ...]:
    """The other operations that lead back to the same first producer, or are it."""
    origin = {name: (name, *producers(name))[-1] for name in OPERATIONS}
    return tuple(n for n in OPERATIONS if n != operation and origin[n] == origin[operation])


def namesake(backend: Backend, route: Route, operation: str) -> Route | None:
    return next((r for r in backend.routes.get(operation, ()) if r.name == route.name), None)


def is_paired(backend: Backend, route: Route) -> bool:
    """Whether it has a name of its own that a route of a related operation shares."""
    others = relatives(route.operation.name) if route.name != "default" else ()
    return any(namesake(backend, route, other) for other in others)


def fits(backend: Backend, route: Route, taken: Route) -> bool:
    """Whether a case that takes one route can take this one too.

    A route with no namesake goes with the other operation's first, and with any that has none.
    """
    ours, theirs = route.operation.name, taken.operation.name
    if route.name == taken.name or theirs not in relatives(ours):
        return True
    if route.name != "default" and namesake(backend, route, theirs):
        return False
    return taken is backend.routes[theirs][0] or not namesake(backend, taken, ours)
