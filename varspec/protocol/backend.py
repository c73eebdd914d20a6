"""An adapter that has been loaded and checked: what the rest of the harness works with."""

from __future__ import annotations

import copy
import inspect
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

import msgspec

from varspec import clauses
from varspec.errors import SetupError
from varspec.protocol.adapter import DTYPES, PROTOCOL_VERSION, Adapter
from varspec.protocol.lineage import ancestors, stands_for
from varspec.protocol.revision import revision
from varspec.protocol.routes import Route, find_routes
from varspec.protocol.signatures import OPERATIONS
from varspec.results import AdapterInfo, RouteInfo, Storage
from varspec.versions import is_newer

MATRIX = (2, 3)
"""The shape of the ordinary example, where the storage holds it."""
_LARGEST_MULTIPLE = 1024


class Backend:
    """An adapter's routes and attributes, narrowed to the devices that a run asked for."""

    set_up = ""
    """Code that loads the adapter in another Python. Empty unless it was loaded by name or file."""

    def __init__(
        self, adapter: Adapter, devices: Sequence[str] = (), require_kinds: Sequence[str] = ()
    ) -> None:
        self.adapter = adapter
        self.name = adapter.name or type(adapter).__name__.lower()
        self._identity = AdapterInfo(
            name=self.name, ancestors=ancestors(adapter), has_own_name=bool(adapter.name)
        )
        if adapter.protocol_version > PROTOCOL_VERSION:
            raise SetupError(
                f"{self.name} is written for protocol {adapter.protocol_version}, and this varspec "
                f"knows {PROTOCOL_VERSION}: upgrade varspec"
            )
        self.routes = find_routes(adapter)
        for route in self.routes.get("add_devices", ()):
            route.method()
        self.found_devices = self._names("devices", adapter.devices)
        self.kinds = {device: self._kind(device) for device in self.found_devices}
        self._like = dict(adapter.devices_like)
        self.devices = self._choose(devices)
        self.dtypes = {device: self._dtypes(device) for device in self.devices}
        self.shapes = tuple(tuple(map(int, shape)) for shape in adapter.shapes)
        self.storage = self._storage()
        self._has_chosen_devices = bool(devices)
        for kind in require_kinds:
            self._require(kind)
        self._date()

    @classmethod
    def described(cls, info: AdapterInfo) -> Backend:
        """A backend of which only the description is left. It has cases, and cannot run them."""
        backend = cls.__new__(cls)
        backend.routes = {}
        for id in info.routes:
            if (word := id.partition(".")[0]) in OPERATIONS:
                route = Route.of(id, info.route_details.get(id, RouteInfo()), _never_called)
                backend.routes[word] = (*backend.routes.get(word, ()), route)
        backend.found_devices = backend.devices = info.devices
        backend.kinds, backend.dtypes = info.device_kinds, info.dtypes
        backend.shapes, backend.storage, backend._like = (
            info.shapes or (),
            info.storage,
            info.devices_like,
        )
        backend._date()
        return backend

    def _date(self) -> None:
        self.version = clauses.spec_version()
        """Of the suite that sees it so."""
        self.every_route = self.routes
        """With those that are newer than `version`."""
        self.route_versions = {route.since for routes in self.routes.values() for route in routes}
        self._views = {self.version: self}
        self._applying: dict[tuple[object, ...], tuple[Route, ...]] = {}

    def as_of(self, version: str) -> Backend:
        """The backend without the routes that are newer than this version of the suite."""
        if version not in self._views:
            view = self._views[version] = copy.copy(self)
            view.version = version
            view.routes = {
                operation: older
                for operation, routes in self.every_route.items()
                if (older := tuple(r for r in routes if not is_newer(r.since, version)))
            }
        return self._views[version]

    def narrowed_to(self, derived: AdapterInfo) -> Backend:
        """With no route, dtype or shape that a derived adapter lacks, and with no more devices.

        A case takes the first of each, so the two then run the same calls.
        """
        narrow, dtypes = copy.copy(self), {d for each in derived.dtypes.values() for d in each}
        narrow.routes = {}
        for name, routes in self.routes.items():
            shared = tuple(route for route in routes if route.id in derived.routes)
            if shared or OPERATIONS[name].required:
                narrow.routes[name] = shared or routes
        devices = derived.comparable({device: self.kinds[device] for device in self.devices})
        if set(derived.devices) <= set(devices):
            devices = [device for device in devices if device in derived.devices]
        narrow.devices = tuple(devices[: len(derived.devices)])
        narrow.dtypes = {d: tuple(t for t in self.dtypes[d] if t in dtypes) for d in narrow.devices}
        narrow.storage = msgspec.structs.replace(derived.storage, lossy=False)
        narrow._date()
        return narrow

    def applies(self, route: Route, kind: str | None, devices: Sequence[str]) -> bool:
        """Whether the route exists for this kind of variable on these devices."""
        if kind is not None and route.kind not in (None, kind):
            return False
        marked, kinds = route.device_kinds, map(self.kinds.__getitem__, devices)
        return not marked or all(kind in marked or self._like.get(kind) in marked for kind in kinds)

    def applying(self, operation: str, kind: str, devices: tuple[str, ...]) -> tuple[Route, ...]:
        """The operation's routes, of every version, for this kind of variable on these devices."""
        if (key := (operation, kind, devices)) not in self._applying:
            routes = self.every_route.get(operation, ())
            self._applying[key] = tuple(r for r in routes if self.applies(r, kind, devices))
        return self._applying[key]

    @property
    def ordinary_shape(self) -> tuple[int, ...]:
        """That of the ordinary example: (2, 3), or the next that the storage holds."""
        return self.storage.padded(MATRIX)

    def info(self) -> AdapterInfo:
        routes = {route.id: route.info for routes in self.routes.values() for route in routes}
        file = self._framework_file()
        commit, is_dirty = revision(file)
        return msgspec.structs.replace(
            self._identity,
            framework_version=str(self.adapter.framework_version),
            backend=str(self.adapter.backend),
            location=file and str(Path(file).parent),
            commit=commit,
            is_dirty=is_dirty,
            devices=self.devices,
            found_devices=self.found_devices,
            device_kinds=self.kinds,
            devices_like={kind: like for kind, like in self._like.items() if kind != like},
            dtypes=self.dtypes,
            missing_devices=dict(self.adapter.missing_devices),
            has_chosen_devices=self._has_chosen_devices,
            routes=tuple(routes),
            route_details={id: info for id, info in routes.items() if info != RouteInfo()},
            shapes=self.shapes,
            storage=self.storage,
        )

    def _names(self, attribute: str, names: Sequence[str]) -> tuple[str, ...]:
        if isinstance(names, str) or not names or not all(isinstance(n, str) for n in names):
            raise SetupError(f"{self.name} has {attribute}={names!r}: give a list of names")
        return tuple(dict.fromkeys(map(str, names)))

    def _kind(self, device: str) -> str:
        word = re.search(r"[A-Za-z]+", device)
        return self.adapter.device_kinds.get(device, word[0].lower() if word else device)

    def _choose(self, asked: Sequence[str]) -> tuple[str, ...]:
        for device in asked:
            if device not in self.found_devices:
                raise SetupError(
                    f"{self.name} has no device {device!r}{self._why(self._kind(device))}: "
                    f"choose from {', '.join(self.found_devices)}"
                )
        chosen = tuple(device for device in self.found_devices if device in asked or not asked)
        if chosen != self.found_devices[:1] and "device" not in self.routes["array"][0].options:
            raise SetupError(f"{self.name} lists several devices: give its `array` a `device`")
        return chosen

    def _dtypes(self, device: str) -> tuple[str, ...]:
        declared = self.adapter.dtypes
        if isinstance(declared, Mapping):
            kind = self.kinds[device]
            declared = declared.get(kind if kind in declared else self._like.get(kind, kind), ())
        names = self._names(f"for {device} dtypes", declared)
        if "float32" not in names:
            raise SetupError(f"{self.name} lists no float32 for {device}: the suite needs it")
        if unknown := set(names) - set(DTYPES):
            raise SetupError(
                f"{self.name} lists the dtype {min(unknown)!r}: choose from {', '.join(DTYPES)}"
            )
        return tuple(dtype for dtype in DTYPES if dtype in names)

    def _storage(self) -> Storage:
        declared = {name: getattr(self.adapter, name) for name in Storage.__struct_fields__}
        try:
            storage = msgspec.convert(declared, Storage)
        except msgspec.ValidationError as error:
            raise SetupError(f"{self.name} declares its storage wrongly: {error}") from None
        if not all(0 < size <= _LARGEST_MULTIPLE for size in storage.multiples):
            raise SetupError(
                f"{self.name} has {storage}: give multiples of 1 to {_LARGEST_MULTIPLE}"
            )
        if not storage.holds(storage.padded(MATRIX)):
            raise SetupError(
                f"{self.name} has {storage}, and the suite needs a matrix: allow rank 2"
            )
        return storage

    def _require(self, kind: str) -> None:
        if kind not in (self.kinds[device] for device in self.devices):
            raise SetupError(
                f"{self.name} has no {kind} device{self._why(kind)}, only "
                f"{', '.join(self.devices)}: run where there is one, or drop --require-device"
            )

    def _why(self, kind: str) -> str:
        reason = self.adapter.missing_devices.get(kind)
        return f" ({reason})" if reason else ""

    def _framework_file(self) -> str:
        """Where the package named like the adapter lies: a checkout, or a release by mistake?"""
        names = reversed(stands_for(self._identity))  # A subclass's name may be its own module's.
        module = next((sys.modules[name] for name in names if name in sys.modules), None)
        file = getattr(module, "__file__", None) if inspect.ismodule(module) else None
        return str(file or "")


def _never_called(*args: object) -> NoReturn:
    raise TypeError("this route is only a description")
