"""A case: one point on a law's discrete axes, with the routes that it calls."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeAlias

from varspec.errors import VarspecError
from varspec.protocol.adapter import FLOATS
from varspec.protocol.backend import Backend
from varspec.protocol.routes import Route
from varspec.protocol.signatures import OPERATIONS
from varspec.testing import pairing
from varspec.versions import is_newer, oldest


class Unsupported(Exception):
    """The adapter lacks an operation, option, device or dtype. The argument says which."""


class _Each:
    """Every value that the adapter offers for an axis."""


EACH = _Each()


class Since(NamedTuple):
    """A value that an axis gained in this version of the specification."""

    version: str
    value: Any


Axis: TypeAlias = "_Each | Sequence[Any] | Callable[[Case], Sequence[Any]]"
"""A function gets the case as far as the earlier axes have fixed it. A value of None leaves the
axis out of that case."""


@dataclass(eq=False)
class Case:
    """What the axes fixed, and defaults for what they did not.

    Four axes have a meaning of their own: `kind` (a route of `variable` or `parameter`),
    `device`, `other` (a second device) and `dtype`. An axis named after an operation fixes its
    route. Any other is plain data for the test.
    """

    backend: Backend
    axes: Mapping[str, Any] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    substitute: Route | None = None
    """A route that stands in for its operation's first. It is no part of the id."""
    called: set[Route] = field(default_factory=set, init=False, repr=False)
    """The routes that the current example has called."""
    later: set[str] = field(default_factory=set, init=False, repr=False)
    """The later versions in which something that it has been asked has another answer."""
    withdrawn: str = field(default="", init=False, repr=False)
    """The version whose new routes put other cases in its place, if one has."""
    _routes: dict[str, Route | None] = field(default_factory=dict, init=False, repr=False)
    _has: dict[str, bool] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        self.device: str = self.axes.get("device", self.backend.devices[0])
        self.dtype: str = self.axes.get("dtype", "float32")
        self.devices = (self.device, *([self.axes["other"]] if "other" in self.axes else []))
        self.maker: Route = self.axes.get("kind") or self._default_maker()
        self.kind = self.maker.operation.name

    @property
    def version(self) -> str:
        """The version of the suite that it stands for. It knows of nothing newer."""
        return self.backend.version

    def at(self, version: str) -> Case:
        """The same case in another version of the suite."""
        if version == self.version:
            return self
        return Case(self.backend.as_of(version), self.axes, self.needs, self.substitute)

    def at_least(self, version: str) -> bool:
        """Whether what came with this version is to be done."""
        if version != self.backend.version and is_newer(version, self.version):
            self.later.add(version)
            return False
        return True

    @cached_property
    def id(self) -> str:
        parts = [f"{axis}={_word(axis, value)}" for axis, value in self.axes.items()]
        return ",".join(part for part in parts if not part.endswith("=default")) or "default"

    @property
    def named_devices(self) -> tuple[str, ...]:
        return tuple(self.axes[axis] for axis in ("device", "other") if axis in self.axes)

    @cached_property
    def dtypes(self) -> tuple[str, ...]:
        """The dtypes that all of the case's devices have."""
        first, last = self.backend.dtypes[self.device], self.backend.dtypes[self.devices[-1]]
        return first if first == last else tuple(dtype for dtype in first if dtype in last)

    @cached_property
    def named_routes(self) -> list[Route]:
        return [value for value in self.axes.values() if isinstance(value, Route)]

    @property
    def is_raw(self) -> bool:
        return any(route.raw for route in self.named_routes)

    def routes(self, operation: str) -> list[Route]:
        """The operation's routes that exist for this case and take the options that it needs."""
        return [route for route in self._applying(operation) if self.at_least(route.since)]

    def first_route(self, operation: str) -> Route | None:
        """The first of `routes`. Asking for it costs no second run when a version adds a route."""
        for route in self._applying(operation):
            if self.at_least(route.since):
                return route
        return None

    def _applying(self, operation: str) -> Sequence[Route]:
        routes = self.backend.applying(operation, self.kind, self.devices)
        options = _needed_options(self.needs, operation)
        return [route for route in routes if options <= route.options] if options else routes

    def route(self, operation: str) -> Route | None:
        """The route that an axis fixed, one that goes with such a route, or else the first."""
        if operation not in self._routes:
            self._routes[operation] = self._choose(operation)
        return self._routes[operation]

    @cached_property
    def taken(self) -> tuple[Route | None, ...]:
        """The route that it takes of each operation that has several."""
        twin = replace(self)  # Asking this case would count as using them, and fill `later`.
        return tuple(twin.route(name) for name, routes in self.backend.routes.items() if routes[1:])

    def _choose(self, operation: str) -> Route | None:
        fixed = self.maker if operation == self.kind else self.axes.get(operation)
        if isinstance(fixed, Route):
            return fixed
        if self.substitute is not None and self.substitute.operation.name == operation:
            return self.substitute
        first = self.first_route(operation)
        if first is None or not (
            pairing.relatives(operation) and self.backend.routes[operation][1:]
        ):
            return first
        return next(self._paired(operation), first)

    def _paired(self, operation: str) -> Iterator[Route]:
        """Its routes that go with those of the operations that it pairs with, the best first."""
        backend, family = self.backend, {operation, *pairing.relatives(operation)}
        chosen = [r for r in (*self.named_routes, self.substitute) if r]
        partners = [route for route in chosen if route.operation.name in family]
        partners += filter(None, map(self.route, pairing.producers(operation)))
        names = [partner.name for partner in partners if pairing.is_paired(backend, partner)]
        routes = self.routes(operation) if partners else []
        yield from (route for name in names for route in routes if route.name == name)
        yield from (r for r in routes if all(pairing.fits(backend, r, p) for p in partners))

    def require(self, operation: str) -> Route:
        route = self._routes.get(operation) or self.route(operation)
        if route is None:
            raise Unsupported(f"the adapter has no {operation}")
        return route

    def has(self, need: str) -> bool:
        """Whether `operation`, `operation(option)` or any of `one|another` can be called."""
        if need not in self._has:
            self._has[need] = any(
                (route := self.route(operation)) is not None and route.options.issuperset(options)
                for operation, options in parse_need(need)
            )
        return self._has[need]

    def _default_maker(self) -> Route:
        routes = self.backend.every_route
        makers = (*routes.get("parameter", ()), *routes["variable"])
        first = next(maker for maker in makers if self.at_least(maker.since))
        substitute = self.substitute
        return substitute if substitute and substitute.operation is first.operation else first


def expand(case: Case, axes: Mapping[str, Axis]) -> list[Case]:
    """Every case that the adapter can run, each as of the first version of the suite that has it.

    Raises `Unsupported` for none.
    """
    found: dict[str, Case] = {}
    due = {case.version, *(v for v in case.backend.route_versions if is_newer(v, case.version))}
    while due:
        due.remove(version := oldest(due))
        try:
            cases = _combinations(case.at(version), axes, due)
        except Unsupported:
            if not due and not found:
                raise
            continue
        current = {each.id: each for each in cases}
        if len(current) < len(cases):
            raise VarspecError(f"two cases of one clause have the same id, on {', '.join(axes)}")
        for id in found.keys() - current.keys():
            found[id].withdrawn = found[id].withdrawn or version
        found |= {id: each for id, each in current.items() if id not in found}
    return list(found.values())


def _combinations(case: Case, axes: Mapping[str, Axis], later: set[str]) -> list[Case]:
    """The cases of one version. The versions of the values that it passes over go into `later`."""
    if missing := [need for need in case.needs if not _offered(case.backend, need)]:
        raise Unsupported(f"the adapter has no {', '.join(missing)}")
    cases = [case]
    for name, axis in axes.items():
        partials = cases
        cases = [
            Case(
                case.backend,
                partial.axes if value is None else {**partial.axes, name: value},
                case.needs,
            )
            for partial in partials
            for value in _known(partial, _values(partial, name, axis))
        ]
        later.update(*(partial.later for partial in partials))
        if not cases:
            raise Unsupported(f"the adapter has no {_NOUNS.get(name, name)} for this")
    cases = [case for case in cases if _is_possible(case)]
    if not cases:
        raise Unsupported("the adapter's routes for this do not exist on its devices")
    return cases


def floats(case: Case) -> list[str]:
    """An axis: the floating dtypes."""
    return [dtype for dtype in case.dtypes if dtype in FLOATS]


def some(*dtypes: str) -> Callable[[Case], list[str]]:
    """An axis: those of these dtypes that the adapter has."""
    return lambda case: [dtype for dtype in dtypes if dtype in case.dtypes]


@cache
def parse_need(need: str) -> tuple[tuple[str, tuple[str, ...]], ...]:
    """`a(x, y)|b` as `(("a", ("x", "y")), ("b", ()))`."""
    alternatives = []
    for alternative in need.split("|"):
        operation, *options = re.findall(r"\w+", alternative)
        if not set(options) <= set(OPERATIONS[operation].options):
            raise ValueError(f"{need!r} names an option that the protocol lacks")
        alternatives.append((operation, tuple(options)))
    return tuple(alternatives)


_NOUNS = {"other": "second device", "kind": "kind of variable"}


@cache
def _needed_options(needs: tuple[str, ...], operation: str) -> frozenset[str]:
    alternatives = (pair for need in needs for pair in parse_need(need))
    return frozenset(o for name, options in alternatives if name == operation for o in options)


def _offered(backend: Backend, need: str) -> bool:
    return any(
        route.options.issuperset(options)
        for operation, options in parse_need(need)
        for route in backend.routes.get(operation, ())
    )


def _known(case: Case, values: Sequence[Any]) -> Iterator[Any]:
    for value in values:
        if not isinstance(value, Since):
            yield value
        elif case.at_least(value.version):
            yield value.value


def _values(case: Case, name: str, axis: Axis) -> Sequence[Any]:
    if callable(axis):
        return axis(case)
    if not isinstance(axis, _Each):
        return axis
    routes = case.backend.routes
    if name == "kind":
        return [*routes["variable"], *routes.get("parameter", ())]
    if name == "device":
        return case.backend.devices
    if name == "other":
        return [device for device in case.backend.devices if device != case.device]
    if name == "dtype":
        return case.dtypes
    return routes.get(name, ())


def _is_possible(case: Case) -> bool:
    return (
        case.dtype in case.dtypes
        and all(case.backend.applies(route, case.kind, case.devices) for route in case.named_routes)
        and all(case.has(need) for need in case.needs)
    )


def _word(axis: str, value: Any) -> str:
    if isinstance(value, Route):
        return value.name if value.operation.name == axis else value.id
    return str(value).lower() if isinstance(value, bool) else str(value)
