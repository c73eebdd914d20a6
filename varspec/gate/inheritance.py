"""What a derived adapter inherits from its parent: findings and choices that are not its own."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cached_property

from varspec.gate.baseline import DRAWN, Baseline, Entry, Gap, Runner, Sign
from varspec.gate.patterns import DEVICE_AXES, ID, Point, point
from varspec.results import AdapterInfo, Finding, Result, coarse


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
        if self.baseline is None:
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

    def is_blocked(self, result: Result) -> bool:
        """Whether the parent cannot set this case up, or not all of it."""
        if self.baseline is None:
            return False
        holes = [self.baseline.holes(result.clause, at) for at in self._counterparts(result)]
        return bool(holes) and all(any(h.gap < Gap.UNSUPPORTED for h in each) for each in holes)

    def _claims(self, result: Result) -> list[list[tuple[Sign, Entry]]]:
        assert self.baseline is not None
        found = (self.baseline.claimed(result.clause, at) for at in self._counterparts(result))
        return [[claim for claim in claims if claim[1].expires is None] for claims in found]

    def _is_alike(self, own: Sign, parents: Sign) -> bool:
        if own.example_class not in (parents.example_class, DRAWN):
            return False
        # Rounding, chance and another device's layout change the way in which values are wrong.
        kind = self.child.device_kinds.get(self._first_device)
        is_elsewhere = all(runner.device_kind != kind for runner in self._runners)
        is_vague = self.child.storage.lossy or own.example_class == DRAWN or is_elsewhere
        return coarse(own.symptom) == coarse(parents.symptom) if is_vague else own == parents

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
        axes = {axis: value for axis, value in point(result.case, {}).items() if axis != ID}
        named = {name for axis, value in axes.items() for name in (value, f"{axis}.{value}")}
        routes = named.intersection(self.child.routes)
        return [
            point(case, runner.selectors)
            for runner in self._runners
            if routes <= runner.routes.keys()
            for case in _on_devices(result.case, axes, self._first_device, self._devices(runner))
        ]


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
