"""Compares what an adapter offers on this runner with what a baseline recorded."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from varspec.errors import SetupError
from varspec.gate.baseline import Baseline, Device, Runner
from varspec.gate.patterns import DEFAULT, DEVICE_AXES, ID, SELECTORS, Point
from varspec.protocol.lineage import stands_for
from varspec.results import (
    BY,
    AdapterInfo,
    Change,
    ChangeKind,
    Environment,
    Result,
    RouteInfo,
    Verdict,
)
from varspec.versions import is_newer

if TYPE_CHECKING:
    from varspec.gate.coverage import Losses

_CARDS = frozenset({"cuda", "gpu", "rocm", "tpu", "xpu"})
"""Kinds of device whose number is up to the machine."""

NOTHING_COMPARED = Change(
    kind=ChangeKind.LOST, message="nothing was compared: no case ran on a recorded device"
)


def check_adapter(baseline: Baseline, info: AdapterInfo) -> None:
    """Raises `SetupError` if the baseline is another adapter's, or extends a stranger's."""
    if baseline.parent is not None:
        check_parent(baseline.parent, info)
    # A subclass that stores values in its own way mends nothing: it is another subject.
    stores_alike = all(runner.storage == info.storage for runner in baseline.runners)
    if baseline.adapter not in (stands_for(info) if stores_alike else [info.name]):
        may_mend = stores_alike and info.has_own_name and baseline.adapter in (info.ancestors or ())
        raise SetupError(
            f"{baseline.path}:{baseline.adapter_line}: this baseline is for {baseline.adapter!r}, "
            f"and the run is of {info.name!r}: give each adapter a file of its own"
            + f", or drop its `name` if it only mends {baseline.adapter}"
            * may_mend
        )


def check_parent(parent: Baseline, info: AdapterInfo) -> None:
    """Raises `SetupError` for a baseline whose findings would excuse those of a stranger."""
    if info.ancestors is not None and parent.adapter not in (info.name, *info.ancestors):
        fix = f"extend the baseline of {' or '.join(info.ancestors)}" if info.ancestors else ""
        raise SetupError(
            f"{parent.path} cannot be extended: it is for {parent.adapter!r}, from which "
            f"{info.name!r} does not derive; {fix or 'do without it'}"
        )


def check_devices(baseline: Baseline, info: AdapterInfo, environment: Environment) -> None:
    """Raises `SetupError` if the machine lacks a device that the run would have to judge."""
    support = Support.of(baseline, info, environment)
    for device in support.absent_devices:
        if why := support.why_absent(device):
            raise SetupError(
                f"{baseline.path} covers the device {device.name}, which is not here ({why}): "
                f"mend that, or run without it by --devices {','.join(info.devices)}"
            )


@dataclass(frozen=True)
class Support:
    """This run's capabilities beside the recorded ones."""

    info: AdapterInfo
    environment: Environment
    now: Runner
    """Without the routes that are newer than the record."""
    recorded: Runner
    """This runner's record or, if it has none, that of the runner most like it."""
    siblings: tuple[Runner, ...]
    """The other records of that platform and backend, which have another kind of device first."""

    @classmethod
    def of(cls, baseline: Baseline, info: AdapterInfo, environment: Environment) -> Support:
        now = Runner.of(info, environment, baseline.spec)

        def likeness(other: Runner) -> tuple[int, ...]:
            return (
                other.backend == now.backend,
                other.device_kind == now.device_kind,
                other.platform == now.platform,
                -abs(_minor(other.python) - _minor(now.python)),
            )

        recorded = max(baseline.runners, key=likeness, default=replace(now, shapes=None))
        siblings = tuple(
            other
            for other in baseline.runners
            if other.machine != recorded.machine
            and (other.platform, other.backend) == (now.platform, now.backend)
        )
        pinned = Runner.of(info, environment, recorded.spec)
        return cls(info, environment, pinned, recorded, siblings)

    @property
    def pin(self) -> str:
        return self.recorded.spec

    @property
    def is_recorded(self) -> bool:
        """On any Python, since most frameworks behave the same on all."""
        return self.now.machine == self.recorded.machine

    @property
    def has_details(self) -> bool:
        return self.recorded.shapes is not None and self.now.shapes is not None

    @cached_property
    def idle_devices(self) -> frozenset[str]:
        """The recorded devices that this run did not use."""
        return frozenset(self.recorded.devices.keys() - self.now.devices.keys())

    @cached_property
    def absent_devices(self) -> list[Device]:
        """The recorded devices that the run did without, though nobody asked it to."""
        if self.info.has_chosen_devices or len(self.info.devices) < len(self.info.found_devices):
            return []
        recorded = {n: d for r in (*self.siblings, self.recorded) for n, d in r.devices.items()}
        return [device for name, device in recorded.items() if name not in self.now.devices]

    def why_absent(self, device: Device) -> str:
        """Why the machine lacks the device. Empty if it is the framework that has dropped it."""
        if device.kind in self.info.missing_devices:
            return self.info.missing_devices[device.kind] or f"this machine has no {device.kind}"
        if device.kind in _CARDS or device.name not in self.recorded.devices:
            return f"the adapter finds only {', '.join(self.info.found_devices)}"
        return ""

    def is_on_recorded_devices(self, point: Point) -> bool:
        if "device" not in point and self.now.device_kind != self.recorded.device_kind:
            return False
        return all(point[axis] in self.recorded.devices for axis in DEVICE_AXES if axis in point)

    def may_need_idle_device(self, result: Result) -> bool:
        """Whether a whole clause may be unsupported only because this run has fewer devices."""
        is_whole_clause = result.verdict is Verdict.UNSUPPORTED and result.case == DEFAULT
        return is_whole_clause and bool(self.idle_devices)

    def uses_gain(self, point: Point) -> bool:
        """Whether the case's id names a route or a dtype that the baseline has never seen."""
        if not self._has_gains:
            return False
        axes = {axis: value for axis, value in point.items() if axis not in (ID, *SELECTORS)}
        if any({value, f"{axis}.{value}"} & self._gained_routes for axis, value in axes.items()):
            return True
        devices = {axes.get("device", self.now.first_device), axes.get("other", "")}
        return any(axes.get("dtype") in self._gained_dtypes(device) for device in devices)

    def is_by_gained_route(self, example_class: str) -> bool:
        return example_class.partition(BY)[2] in self._gained_routes

    def is_by_lost_route(self, example_class: str) -> bool:
        route = example_class.partition(BY)[2]
        return route in self.recorded.routes and route not in self.now.routes

    @cached_property
    def routes_left(self) -> list[str]:
        """The routes that cases took without naming them, and now take otherwise or not at all."""
        return self._taken_only_by(self.recorded, self.now)

    @cached_property
    def routes_entered(self) -> list[str]:
        """The routes that cases take as they did not before."""
        return [*self._taken_only_by(self.now, self.recorded), *sorted(self._gained_routes)]

    def _taken_only_by(self, one: Runner, other: Runner) -> list[str]:
        ours, theirs = (_unasked(runner, by_marks=self.has_details) for runner in (one, other))
        return [
            id
            for id, options in ours.items()
            if id not in theirs or (self.has_details and theirs[id] != options)
        ]

    def has_gained_examples(self, result: Result) -> bool:
        return self._gains is not None and (result.clause, result.case) in self._gains.cases

    def has_lost_examples(self, result: Result) -> bool:
        return self._losses is not None and (result.clause, result.case) in self._losses.cases

    def changes(self, spec: str) -> list[Change]:
        """What was lost or gained. Only a loss is red. `spec` is the version of the run."""
        changes = [*self._route_changes(), *self._device_changes(), *self._runner_changes(spec)]
        # A loss is told once, by its cause. The cases are named only where no cause is known,
        # as when a new operation makes a law take another way.
        if self._losses is not None and not any(change.red for change in changes):
            changes += (
                Change(kind=ChangeKind.LOST, clause=clause, case=case, message=loss)
                for (clause, case), loss in self._losses.cases.items()
            )
        return changes

    def updated(self, *, spec: str, whole: bool) -> Runner:
        """The record of this runner after an update.

        A new device or specification puts cases of every clause under the gate, so it takes a run
        that has seen them all.
        """
        if not self.is_recorded:
            return Runner.of(self.info, self.environment, spec if whole else self.pin)
        names = [n for n, d in self.recorded.devices.items() if d not in self.absent_devices]
        idle = set(names) - self.now.devices.keys()
        if whole and idle.isdisjoint(self.info.found_devices):
            names += [name for name in self.now.devices if name not in names]
        used = (device for name, device in self.now.devices.items() if name in names)
        devices = [self.recorded.devices[name] if name in idle else next(used) for name in names]
        runner = Runner.of(self.info, self.environment, spec if whole and not idle else self.pin)
        return replace(runner, devices={device.name: device for device in devices})

    @cached_property
    def _losses(self) -> Losses | None:
        return self._lacks(self._recorded_here, self.now)

    @cached_property
    def _gains(self) -> Losses | None:
        return self._lacks(self.now, self._recorded_here)

    @property
    def _recorded_here(self) -> Runner:
        kept = {n: d for n, d in self.recorded.devices.items() if n in self.now.devices}
        return replace(self.recorded, devices=kept)

    def _lacks(self, one: Runner, other: Runner) -> Losses | None:
        """What only the first covers. None if they are alike, or the record does not say."""
        if one.offer == other.offer or not self.has_details:
            return None
        from varspec.gate.coverage import losses  # with NumPy and every law

        return losses(one, other)

    @cached_property
    def _gained_routes(self) -> frozenset[str]:
        return frozenset(self.now.routes) - frozenset(self.recorded.routes)

    @cached_property
    def _has_gains(self) -> bool:
        return bool(self._gained_routes) or any(map(self._gained_dtypes, self.now.devices))

    def _gained_dtypes(self, device: str) -> list[str]:
        now, recorded = self.now.devices.get(device), self.recorded.devices.get(device)
        return [d for d in now.dtypes if d not in recorded.dtypes] if now and recorded else []

    def _runner_changes(self, spec: str) -> Iterator[Change]:
        now, recorded = self.now, self.recorded
        if is_newer(spec, self.pin):
            yield _gained(f"what specification {spec} adds to {self.pin} only reports")
        if recorded.shapes is None and now.shapes is not None:
            yield _gained("shapes and the marks of routes are not recorded, so not compared")
        if self.has_details and now.shapes:
            if not recorded.shapes:
                yield _lost(f"the adapter now keeps to the shapes {_listed(now.shapes)}")
            elif gone := [shape for shape in recorded.shapes if shape not in now.shapes]:
                yield _lost(f"the adapter no longer has the shapes {_listed(gone)}")
        if now.storage != recorded.storage:
            change = _lost if now.storage.is_limited else _gained
            yield change(f"the adapter's storage had {recorded.storage}, and now has {now.storage}")
        if not self.is_recorded:
            text = f"this runner ({_name(now)}) is not recorded, only {_name(recorded)}"
            if now.device_kind != recorded.device_kind:
                text += ": cases that name no device only report"
            yield _gained(text)

    def _route_changes(self) -> Iterator[Change]:
        for id, was in self.recorded.routes.items():
            if id not in self.info.routes:
                yield _lost(f"the adapter no longer has the route {id}")
            elif self.has_details and id in self.now.routes:
                route = self.now.routes[id]
                if narrower := list(_narrowings(was, route)):
                    yield _lost(f"the route {id} {' and '.join(narrower)}")
                elif route != was:
                    yield _gained(f"the route {id} covers more")
        for old, new in self._losses.first_routes.items() if self._losses else ():
            yield _lost(f"cases that name no route take {new}, which now comes before {old}")
        for id in sorted(self._gained_routes):
            yield _gained(f"the adapter has a new route, {id}")

    def _device_changes(self) -> Iterator[Change]:
        now, recorded = self.now, self.recorded
        for device in self.absent_devices:
            why = self.why_absent(device)
            yield _lost(
                f"the adapter no longer has the device {device.name}" + f" ({why})" * bool(why)
            )
        is_comparable = now.device_kind == recorded.device_kind
        # A record of format 1 may have the devices of one kind in any order.
        has_moved = recorded.first_device in list(now.devices)[1:]
        if has_moved and (self.has_details or not is_comparable):
            yield _lost(
                f"cases that name no device run on {now.first_device}, "
                f"which now comes before {recorded.first_device}"
            )
        if not is_comparable and now.devices.keys().isdisjoint(recorded.devices):
            yield NOTHING_COMPARED
        for name, device in now.devices.items():
            if name in recorded.devices:
                for dtype in recorded.devices[name].dtypes:
                    if dtype not in device.dtypes:
                        yield _lost(f"the adapter no longer has {dtype} on {name}")
                for dtype in self._gained_dtypes(name):
                    yield _gained(f"the adapter has a new dtype on {name}, {dtype}")
            elif any(name in other.devices for other in self.siblings):
                yield _lost(f"the device {name} is recorded only with another device first")
            else:
                yield _gained(f"the device {name} is not recorded, so its cases only report")


def _unasked(runner: Runner, *, by_marks: bool) -> dict[str, tuple[str, ...]]:
    """With their options, the routes that a case may take for being the first that applies."""
    routes, served = {}, set()
    for id, route in runner.routes.items():
        if (operation := id.partition(".")[0]) not in served:
            routes[id] = route.options
            if not (by_marks and (route.kind or route.devices)):
                served.add(operation)
    return routes


def _narrowings(was: RouteInfo, now: RouteInfo) -> Iterator[str]:
    if gone := [option for option in was.options if option not in now.options]:
        yield f"no longer takes {_listed(gone)}"
    if now.kind not in ("", was.kind):
        yield f"is now only for a {now.kind}"
    if now.devices and not (was.devices and set(was.devices) <= set(now.devices)):
        yield f"is now only for {_listed(now.devices)}"
    if now.raw and not was.raw:
        yield "is now raw, so that less is demanded of it"


def _minor(python: str) -> int:
    return int(python.partition(".")[2] or 0)


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _name(runner: Runner) -> str:
    return " ".join(filter(None, (runner.platform, runner.backend, runner.device_kind)))


def _lost(message: str) -> Change:
    return Change(kind=ChangeKind.LOST, message=message)


def _gained(message: str) -> Change:
    return Change(kind=ChangeKind.GAINED, message=message, red=False)
