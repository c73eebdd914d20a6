"""Finds an adapter's routes, and checks each against the protocol."""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from varspec.errors import SetupError
from varspec.protocol.adapter import Adapter
from varspec.protocol.signatures import OPERATIONS, Operation
from varspec.protocol.withdrawing import withdrawn
from varspec.results import RouteInfo
from varspec.versions import FIRST


@dataclass(frozen=True, eq=False, slots=True)
class Route:
    """One spelling of an operation in one framework."""

    operation: Operation
    name: str
    """What follows the `__` in the method's name, or else `default`."""
    id: str
    """`operation.name`, or just `operation` for the default route."""
    method: Callable[..., Any]
    options: frozenset[str]
    """The operation's options that this route takes."""
    raw: bool
    kind: str | None
    device_kinds: tuple[str, ...]
    since: str

    @classmethod
    def of(cls, id: str, info: RouteInfo, method: Callable[..., Any]) -> Route:
        word, _, name = id.partition(".")
        operation = OPERATIONS[word]
        return cls(
            operation=operation,
            name=name or "default",
            id=id,
            method=method,
            options=frozenset(info.options),
            raw=info.raw,
            kind=info.kind or None,
            device_kinds=info.devices,
            since=info.since,
        )

    @property
    def info(self) -> RouteInfo:
        return RouteInfo(
            options=tuple(name for name in self.operation.options if name in self.options),
            kind=self.kind or "",
            devices=tuple(sorted(self.device_kinds)),
            raw=self.raw,
            since=self.since,
        )

    @property
    def files(self) -> set[str]:
        """Those in which its adapter is written: one, or one for each class that it builds on."""
        owner: type = type(getattr(self.method, "__self__", None))
        return {inspect.unwrap(self.method).__code__.co_filename, *_files_of(owner)}

    @property
    def is_inherited(self) -> bool:
        """Whether an adapter that derives from a bundled one has it from there."""
        owner = type(getattr(self.method, "__self__", None))
        home, derived = (each.__module__.split(".")[:3] for each in (self.method, owner))
        return home[:2] == ["varspec", "adapters"] and home != derived

    @property
    def location(self) -> str:
        return location(self.method)


@cache
def _files_of(owner: type) -> frozenset[str]:
    members = (member for base in owner.__mro__ for member in vars(base).values())
    functions = filter(inspect.isfunction, members)
    return frozenset(inspect.unwrap(function).__code__.co_filename for function in functions)


def location(method: Callable[..., Any]) -> str:
    code = inspect.unwrap(method).__code__
    return f"{code.co_filename}:{code.co_firstlineno}"


def find_routes(adapter: Adapter) -> dict[str, tuple[Route, ...]]:
    """The adapter's routes by operation, in the order of their definition."""
    found: dict[str, tuple[Route, ...]] = {}
    for name, method in _public_methods(adapter):
        route = _route(name, method)
        found[route.operation.name] = (*found.get(route.operation.name, ()), route)
    missing = [str(op) for op in OPERATIONS.values() if op.required and op.name not in found]
    if missing:
        raise SetupError(f"{type(adapter).__name__} lacks required methods: {', '.join(missing)}")
    return found


def _public_methods(adapter: Adapter) -> Iterator[tuple[str, Callable[..., Any]]]:
    members: dict[str, Any] = {}
    hooks: set[str] = set()
    for base in reversed(type(adapter).__mro__):
        for name in withdrawn(base, members):
            members[name] = None  # as `write__data = None` in its body would
        members.update(vars(base))
        hooks |= {name for name, member in vars(base).items() if hasattr(member, "varspec_hook")}
    for name, member in members.items():
        if name.startswith("_") or name in hooks or member is None:
            continue
        if inspect.isfunction(member) or isinstance(member, staticmethod | classmethod):
            _reject_misspelt_hook(adapter, name, hooks)
            yield name, getattr(adapter, name)
        elif not hasattr(Adapter, name):
            _reject_attribute(adapter, name)


def _reject_misspelt_hook(adapter: Adapter, name: str, hooks: Iterable[str]) -> None:
    if name.partition("__")[0] not in OPERATIONS:
        for near in difflib.get_close_matches(name, hooks, n=1, cutoff=0.8):
            raise SetupError(f"{type(adapter).__name__}.{name} is no hook: did you mean {near!r}?")


def _reject_attribute(adapter: Adapter, name: str) -> None:
    known = [attribute for attribute in vars(Adapter) if not attribute.startswith("_")]
    if isinstance(value := inspect.getattr_static(adapter, name), int | float):
        # A number such as `rank` or `loss` is no misspelling of a list or a flag.
        known = [each for each in known if type(getattr(Adapter, each)) is type(value)]
    near = difflib.get_close_matches(name, known, n=1, cutoff=0.8)
    if name.partition("__")[0] in OPERATIONS and not near:
        raise SetupError(f"{type(adapter).__name__}.{name} is an operation: define it with `def`")
    if near:
        raise SetupError(
            f"{type(adapter).__name__}.{name} is not an attribute of the protocol: "
            f"did you mean {near[0]!r}?"
        )


def _route(method_name: str, method: Callable[..., Any]) -> Route:
    word, _, name = method_name.partition("__")
    operation = OPERATIONS.get(word)
    if operation is None:
        near = difflib.get_close_matches(word, OPERATIONS, n=1)
        hint = f"did you mean {near[0]!r}? " if near else ""
        raise SetupError(
            f"{location(method)}: {word!r} is not an operation: {hint}"
            "A route is named operation__route, and a helper starts with an underscore"
        )
    info = RouteInfo(
        options=_options(operation, method_name, method),
        raw=getattr(method, "varspec_raw", False),
        kind=getattr(method, "varspec_kind", None) or "",
        devices=getattr(method, "varspec_devices", ()),
        since=getattr(method, "varspec_since", FIRST),
    )
    return Route.of(f"{word}.{name}" if name else word, info, method)


def _options(operation: Operation, method_name: str, method: Callable[..., Any]) -> tuple[str, ...]:
    signature = inspect.signature(method)
    count = len(operation.positional)
    options = list(signature.parameters)[count:]
    try:
        signature.bind(*operation.positional, **dict.fromkeys(options))
        pairs = zip(signature.parameters, operation.positional, strict=False)
        swapped = any(name != ours and name in operation.positional for name, ours in pairs)
        fits = set(options) <= set(operation.options) and not swapped
    except TypeError:
        fits = False
    if not fits:
        raise SetupError(
            f"{location(method)}: {method_name}({', '.join(signature.parameters)}) does not fit "
            f"the protocol: write {operation}, with any of the options in brackets left out"
        )
    return tuple(options)
