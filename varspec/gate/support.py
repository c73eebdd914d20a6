"""Compares what an adapter offers on this runner with what a baseline recorded."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from varspec import clauses
from varspec.gate.baseline import Baseline, Device, Runner, version
from varspec.gate.patterns import DEFAULT, DEVICE_AXES, ID, SELECTORS, Point
from varspec.results import AdapterInfo, Change, ChangeKind, Environment, Result, Verdict

_CARDS = frozenset({"cuda", "gpu", "rocm", "tpu", "xpu"})
"""Kinds of device whose number is up to the machine."""


def judge_support(baseline: Baseline, info: AdapterInfo, environment: Environment) -> list[Change]:
    """The routes, devices and dtypes that were lost or gained. Only a loss is red."""
    return list(Support.of(baseline, info, environment).changes())


@dataclass(frozen=True)
class Support:
    """This run's capabilities beside the recorded ones."""

    info: AdapterInfo
    now: Runner
    recorded: Runner
    """This runner's record or, if it has none, that of the runner most like it."""

    @classmethod
    def of(cls, baseline: Baseline, info: AdapterInfo, environment: Environment) -> Support:
        devices = {
            name: Device(name, info.device_kinds.get(name, name), info.dtypes.get(name, ()))
            for name in info.devices
        }
        kind = next((device.kind for device in devices.values()), "cpu")
        now = Runner(environment.platform, info.backend, kind, baseline.spec, devices, info.routes)

        def likeness(other: Runner) -> tuple[bool, ...]:
            same_platform = other.platform == now.platform
            return other.backend == now.backend, other.device_kind == kind, same_platform

        return cls(info, now, max(baseline.runners, key=likeness, default=now))

    @property
    def is_recorded(self) -> bool:
        return self.now.selectors == self.recorded.selectors

    @cached_property
    def idle_devices(self) -> frozenset[str]:
        """The recorded devices that this run did not use."""
        return frozenset(self.recorded.devices.keys() - self.now.devices.keys())

    def is_on_recorded_devices(self, point: Point) -> bool:
        if "device" not in point and self.now.device_kind != self.recorded.device_kind:
            return False
        return all(point[axis] in self.recorded.devices for axis in DEVICE_AXES if axis in point)

    def is_adopted(self, clause: str) -> bool:
        found = clauses.all_clauses().get(clause)
        return found is None or version(found.since) <= version(self.recorded.spec)

    def may_need_idle_device(self, result: Result) -> bool:
        """Whether a whole clause may be unsupported only because this run has fewer devices."""
        is_whole_clause = result.verdict is Verdict.UNSUPPORTED and result.case == DEFAULT
        return is_whole_clause and bool(self.idle_devices)

    def uses_gain(self, point: Point) -> bool:
        """Whether the case's id names a route or a dtype that the baseline has never seen."""
        axes = {axis: value for axis, value in point.items() if axis not in (ID, *SELECTORS)}
        if any({value, f"{axis}.{value}"} & self._gained_routes for axis, value in axes.items()):
            return True
        first = next(iter(self.now.devices), "")
        devices = {axes.get("device", first), axes.get("other", "")}
        return any(axes.get("dtype") in self._gained_dtypes(device) for device in devices)

    def changes(self) -> Iterator[Change]:
        if not self.is_recorded:
            yield _gained(self._unrecorded_runner())
        for route in self.recorded.routes:
            if route not in self.now.routes:
                yield _lost(f"the adapter no longer has the route {route}")
        for route in sorted(self._gained_routes):
            yield _gained(f"the adapter has a new route, {route}")
        for device in self.recorded.devices.values():
            yield from self._device_changes(device)
        for name in self.now.devices:
            if name not in self.recorded.devices:
                yield _gained(f"the device {name} is not recorded, so its cases only report")

    def updated(self, *, spec: str, whole: bool) -> Runner:
        """The record of this runner after an update.

        A new device or specification puts cases of every clause under the gate, so it takes a run
        that has seen them all.
        """
        if not self.is_recorded:
            return replace(self.now, spec=spec if whole else self.recorded.spec)
        devices = {
            name: self.now.devices.get(name, device)
            for name, device in self.recorded.devices.items()
            if name in self.info.found_devices or name in self.now.devices or self._excuse(device)
        }
        idle = devices.keys() - self.now.devices.keys()
        if whole and idle.isdisjoint(self.info.found_devices):
            devices.update(self.now.devices)
        pinned = spec if whole and not idle else self.recorded.spec
        return replace(self.now, spec=pinned, devices=devices)

    @cached_property
    def _gained_routes(self) -> frozenset[str]:
        return frozenset(self.now.routes) - frozenset(self.recorded.routes)

    def _gained_dtypes(self, device: str) -> list[str]:
        now, recorded = self.now.devices.get(device), self.recorded.devices.get(device)
        return [d for d in now.dtypes if d not in recorded.dtypes] if now and recorded else []

    def _device_changes(self, device: Device) -> Iterator[Change]:
        name = device.name
        if name in self.now.devices:
            for dtype in device.dtypes:
                if dtype not in self.now.devices[name].dtypes:
                    yield _lost(f"the adapter no longer has {dtype} on {name}")
            for dtype in self._gained_dtypes(name):
                yield _gained(f"the adapter has a new dtype on {name}, {dtype}")
        elif name not in self.info.found_devices:
            if excuse := self._excuse(device):
                yield _lost(f"the cases on {name} were not compared: {excuse}", red=False)
            else:
                yield _lost(f"the adapter no longer has the device {name}")

    def _excuse(self, device: Device) -> str:
        """Why the machine, and not the framework, lacks the device."""
        if device.kind in self.info.missing_devices:
            return self.info.missing_devices[device.kind] or f"this machine has no {device.kind}"
        if device.kind in _CARDS and device.kind in self.info.device_kinds.values():
            return f"this machine has fewer {device.kind} devices"
        return ""

    def _unrecorded_runner(self) -> str:
        text = f"this runner ({_name(self.now)}) is not recorded, only {_name(self.recorded)}"
        if self.now.device_kind != self.recorded.device_kind:
            return f"{text}: cases that name no device only report"
        return text


def _name(runner: Runner) -> str:
    return " ".join(filter(None, (runner.platform, runner.backend, runner.device_kind)))


def _lost(message: str, *, red: bool = True) -> Change:
    return Change(kind=ChangeKind.LOST, message=message, red=red)


def _gained(message: str) -> Change:
    return Change(kind=ChangeKind.GAINED, message=message, red=False)
