"""What a derived adapter inherits from its parent: findings and choices that are not its own."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from varspec.gate.baseline import DRAWN, Baseline, Entry, Gap, Hole, Runner, Sign
from varspec.gate.patterns import DEVICE_AXES, ID, Point, point
from varspec.results import BY, UNCHANGED, AdapterInfo, Finding, Result, coarse


@dataclass(frozen=True)
class Parent:
    """A parent's results, as they bear on the cases of an adapter that derives from it.

    A case has several counterparts if the parent has several runners, or lacks the case's devices.
    Only what all of them show is inherited: the rest may be the fault of one device or backend.
    """

    baseline: Baseline | None
    child: AdapterInfo

    def entry(self, result: Result, finding: Finding) -> Entry | None:
        """The parent's entry for this very finding."""
        if self.baseline is None or not self._would_call(result, finding):
            return None
        sign = Sign.of(finding, self.baseline.spec)
        found = [
            next((entry for other, entry in claims if self._is_alike(sign, other)), None)
            for claims in self._claims(result)
        ]
        return found[0] if found and all(found) else None

    def signs(self, result: Result) -> set[Sign]:
        """The findings that the parent has in this case."""
        found = [{sign for sign, _ in claims} for claims in self._claims(result)]
        return set.intersection(*found) if found else set()

    def options(self, result: Result) -> list[str]:
        """The options that the parent takes in this case, if the case takes any."""
        if self.baseline is None or result.choice is None:
            return []
        found = (self.baseline.options(result.clause, at) for at in self._counterparts(result))
        return sorted(set(itertools.chain.from_iterable(found)))

    def is_as_blocked(self, result: Result) -> bool:
        """Whether the parent fails to set up all that this case fails to."""
        if self.baseline is None:
            return False
        holes = [self.baseline.holes(result.clause, at) for at in self._counterparts(result)]
        own = Hole.all_of(result)
        return bool(holes) and all(Hole(Gap.BLOCKED) in each or own <= each for each in holes)

    def _would_call(self, result: Result, finding: Finding) -> bool:
        """Whether the parent has the finding's routes, and takes those that nothing names."""
        named = self._named_routes(result) | {finding.example_class.partition(BY)[2]}
        unnamed = (set(finding.routes) - named) & _first_routes(self.child.routes)
        return all(
            runner.routes.keys() >= set(finding.routes) and unnamed <= _first_routes(runner.routes)
            for runner in self._runners
        )

    def _named_routes(self, result: Result) -> set[str]:
        axes = _axes(result.case).items()
        return {n for axis, value in axes for n in (value, f"{axis}.{value}")} & {
            *self.child.routes
        }

    def _claims(self, result: Result) -> list[list[tuple[Sign, Entry]]]:
        assert self.baseline is not None
        found = (self.baseline.claimed(result.clause, at) for at in self._counterparts(result))
        return [[claim for claim in claims if claim[1].expires is None] for claims in found]

    def _is_alike(self, own: Sign, parents: Sign) -> bool:
        if own.example_class not in (parents.example_class, DRAWN):
            return False
        if own.example_class == DRAWN:  # It is chance in which way drawn values are wrong.
            return coarse(own.symptom) == coarse(parents.symptom)
        # Rounding or another device's layout can make garbage of values that were only stale, but
        # nothing else excuses a write that is lost.
        kind = self.child.device_kinds.get(self._first_device)
        is_elsewhere = all(runner.device_kind != kind for runner in self._runners)
        may_vary = (self.child.storage.lossy or is_elsewhere) and not own.symptom.endswith(
            UNCHANGED
        )
        return own == parents or (may_vary and coarse(own.symptom) == coarse(parents.symptom))

    @property
    def _first_device(self) -> str:
        return next(iter(self.child.devices), "")

    def _devices(self, runner: Runner) -> list[str]:
        return self.child.comparable({name: each.kind for name, each in runner.devices.items()})

    @cached_property
    def _runners(self) -> list[Runner]:
        runners = list(self.baseline.runners) if self.baseline else []
        return [runner for runner in runners if runner.backend == self.child.backend] or runners

    def _counterparts(self, result: Result) -> list[Point]:
        axes, routes = _axes(result.case), self._named_routes(result)
        return [
            point(case, runner.selectors)
            for runner in self._runners
            if routes <= runner.routes.keys()
            for case in _on_devices(result.case, axes, self._first_device, self._devices(runner))
        ]


def _axes(case: str) -> Point:
    return {axis: value for axis, value in point(case, {}).items() if axis != ID}


def _first_routes(ids: Iterable[str]) -> set[str]:
    return {*{id.partition(".")[0]: id for id in reversed(list(ids))}.values()}


def _on_devices(case: str, axes: Point, first: str, devices: list[str]) -> list[str]:
    """The case itself if the parent has its devices. Else on the first, or on every pair.

    A case that names only a second device starts from the adapter's `first`.
    """
    own = [axis for axis in DEVICE_AXES if axis in axes]
    starts_elsewhere = own == ["other"] and [first] != devices[:1]
    if not starts_elsewhere and all(axes[axis] in devices for axis in own):
        return [case]
    if "other" not in axes:
        choices = [{"device": devices[0]}]
    elif "device" not in axes:
        choices = [{"other": other} for other in devices[1:]]
    else:
        choices = [dict(zip(own, pair, strict=True)) for pair in itertools.permutations(devices, 2)]
    return [",".join(f"{k}={v}" for k, v in {**axes, **choice}.items()) for choice in choices]
