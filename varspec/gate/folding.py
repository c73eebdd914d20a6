"""Folds sets of cases into few patterns, and says nothing new of cases that did not run."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import TypeAlias

from varspec.gate.baseline import Runner
from varspec.gate.patterns import (
    DEFAULT,
    DEVICE_AXES,
    ID,
    PYTHON_AXIS,
    SELECTORS,
    Pattern,
    Point,
    point,
)

_Box: TypeAlias = dict[str, frozenset[str]]
"""A pattern while it grows."""


class Ran:
    """The cases of one clause that ran. A set of them is an int, with a bit for each.

    The run speaks for every case on its runner and devices, or in a shard only for those that it
    holds: that is its scope. Outside the scope, patterns go on matching just what they matched.
    """

    def __init__(
        self,
        points: Sequence[Point],
        runners: Sequence[Runner],
        idle_devices: frozenset[str],
        *,
        is_shard: bool,
    ) -> None:
        self._points, self._runners, self._is_shard = points, runners, is_shard
        self._idle_devices = idle_devices
        self._all = (1 << len(points)) - 1
        self._axes = sorted({axis for at in points for axis in at} - {ID, *SELECTORS})
        self._cases: dict[str, dict[str, int]] = {axis: {} for axis in self._axes}
        for (n, at), axis in itertools.product(enumerate(points), self._axes):
            value = at.get(axis, DEFAULT)
            self._cases[axis][value] = self._cases[axis].get(value, 0) | 1 << n
        devices = frozenset(name for runner in runners for name in runner.devices)
        self._recorded = {a: frozenset(r.selectors[a] for r in runners) for a in SELECTORS}
        for axis in DEVICE_AXES:  # All devices are not all cases, if some cases may name none.
            all_name_one = not is_shard and DEFAULT not in self._cases.get(axis, [DEFAULT])
            self._recorded[axis] = devices if all_name_one else devices | {DEFAULT}
        self._this_runner = {axis: frozenset({points[0][axis]}) for axis in SELECTORS}
        self._these_devices = {
            axis: self._recorded[axis] - idle_devices for axis in DEVICE_AXES if axis in self._axes
        }

    def matching(self, patterns: Iterable[Pattern]) -> int:
        return as_set(any(p.matches(at) for p in patterns) for at in self._points)

    def revise(self, old: frozenset[Pattern], wanted: int, free: int = 0) -> frozenset[Pattern]:
        """Patterns that match the wanted cases, perhaps the free ones, and no others that ran."""
        barred = self._all & ~wanted & ~free
        kept = {p for p in old if not self.matching([p]) & barred and not self._is_dead(p)}
        if kept == old and not wanted & ~self.matching(kept):
            return old
        if not self._is_shard:  # now is the time to fold what shards had to list one by one
            kept = {p for p in kept if not (self.matching([p]) and (p.excepted or ID in p.axes))}
        rest = [part for pattern in old - kept for part in self._cut(pattern, barred)]
        new = list(self._cover(wanted & ~self.matching(kept), barred))
        return self._merged({*kept, *rest, *new})

    def _is_dead(self, pattern: Pattern) -> bool:
        """Whether the cases that it named no longer exist on any runner."""
        if self._is_shard or self._idle_devices:  # They may be among those that did not run.
            return False
        return not (self.matching([pattern]) or any(self._cut(pattern, 0)))

    def _cut(self, pattern: Pattern, barred: int) -> Iterator[Pattern]:
        """What is left of the pattern without the scope, or in a shard without the barred cases."""
        for axis, here in self._this_runner.items():
            values = pattern.axes.get(axis, self._recorded[axis])
            if self._has_runner(elsewhere := pattern.where(axis, values - here)):
                yield elsewhere
            if not values & here:
                return
            pattern = pattern.where(axis, here)
        if ID in pattern.axes:
            gone = self._ids(barred) if self._is_shard else self._in_scope(pattern.axes[ID])
            if left := pattern.axes[ID] - gone:
                yield pattern.where(ID, left)
        elif self._is_shard:
            gone = self._ids(barred & self.matching([pattern]))
            yield Pattern(pattern.terms, pattern.excepted | gone)
        else:
            yield from self._on_idle_devices(pattern)

    def _on_idle_devices(self, pattern: Pattern) -> Iterator[Pattern]:
        for axis, here in self._these_devices.items():
            values = pattern.axes.get(axis, self._recorded[axis]) & self._recorded[axis]
            if values - here:
                yield pattern.where(axis, values - here)
            if not values & here:
                return
            pattern = pattern.where(axis, values & here)

    def _has_runner(self, pattern: Pattern) -> bool:
        when = {axis: values for axis, values in pattern.terms if axis in SELECTORS}
        if any(values - self._recorded[axis] for axis, values in when.items()):
            return True  # somebody wrote it for a runner that has not updated yet
        return any(all(r.selectors[a] in when[a] for a in when) for r in self._runners)

    def _ids(self, cases: int) -> frozenset[str]:
        return frozenset(at[ID] for n, at in enumerate(self._points) if cases >> n & 1)

    def _in_scope(self, ids: Iterable[str]) -> frozenset[str]:
        here = Pattern(frozenset(self._these_devices.items()))
        return frozenset(id for id in ids if here.matches(point(id, {})))

    def _cover(self, wanted: int, barred: int) -> Iterator[Pattern]:
        if not self._is_shard:
            for axes in self._boxes(wanted, barred):
                yield Pattern(
                    frozenset({**self._these_devices, **axes, **self._this_runner}.items())
                )
        elif wanted:  # any pattern might reach into another shard
            yield Pattern(frozenset(self._this_runner.items())).where(ID, self._ids(wanted))

    def _boxes(self, wanted: int, barred: int) -> list[_Box]:
        """A greedy cover: grow a case that is left in each order of axes, and take the best."""
        turns = [self._axes[n:] + self._axes[:n] for n in range(len(self._axes) or 1)]
        orders = [*turns, *(turn[::-1] for turn in turns)]
        boxes, left = [], wanted
        while left:
            seed = self._points[(left & -left).bit_length() - 1]
            grown = (self._grow(seed, order, wanted, barred) for order in orders)
            boxes.append(max(grown, key=lambda b: ((self._inside(b) & left).bit_count(), -len(b))))
            left &= ~self._inside(boxes[-1])
        return self._trimmed(boxes, wanted)

    def _trimmed(self, boxes: list[_Box], wanted: int) -> list[_Box]:
        """Drop each box, and each value in a box, whose cases another box holds."""
        for box in boxes:
            own = wanted & ~_union(self._inside(other) for other in boxes if other is not box)
            own &= self._inside(box)
            for axis, values in box.items():
                box[axis] = frozenset(value for value in values if self._cases[axis][value] & own)
        return [box for box in boxes if all(box.values())]

    def _grow(self, seed: Point, order: list[str], wanted: int, barred: int) -> _Box:
        box = {axis: frozenset({seed.get(axis, DEFAULT)}) for axis in order}
        for axis in order:
            del box[axis]
            slab = self._inside(box)
            if slab & barred:
                box[axis] = frozenset(
                    value
                    for value, cases in self._cases[axis].items()
                    if slab & cases & wanted and not slab & cases & barred
                )
        return box

    def _inside(self, box: _Box) -> int:
        slices = (_union(self._cases[axis][value] for value in box[axis]) for axis in box)
        return reduce(operator.and_, slices, self._all)

    def _merged(self, patterns: set[Pattern]) -> frozenset[Pattern]:
        """Join patterns until no two make up a third."""
        patterns = set(map(self._plain, patterns))
        while True:
            for a, b in itertools.permutations(sorted(patterns, key=str), 2):
                if (both := _join(a, b)) is not None:
                    patterns = patterns - {a, b} | {self._plain(both)}
                    break
            else:
                return frozenset(patterns)

    def _plain(self, pattern: Pattern) -> Pattern:
        """Leave out an axis that lists every recorded runner or device."""
        pattern = self._with_own_pythons(pattern)
        return pattern.whatever(*(a for a, v in pattern.terms if v == self._recorded.get(a)))

    def _with_own_pythons(self, pattern: Pattern) -> Pattern:
        """Name a Python only to tell runners apart, so that the next release of it matches too."""
        anywhere = pattern.whatever(PYTHON_AXIS)
        own = {r.selectors[PYTHON_AXIS] for r in self._runners if anywhere.selects(r.selectors)}
        if pattern == anywhere or not own:
            return pattern
        named = pattern.axes[PYTHON_AXIS] - (self._recorded[PYTHON_AXIS] - own)
        return anywhere if named == own else pattern.where(PYTHON_AXIS, named) if named else pattern


def as_set(members: Iterable[bool]) -> int:
    return sum(1 << n for n, is_member in enumerate(members) if is_member)


def _union(sets: Iterable[int]) -> int:
    return reduce(operator.or_, sets, 0)


def _join(a: Pattern, b: Pattern) -> Pattern | None:
    """One pattern for both, if `a` holds `b` or they differ in one axis."""
    ours, theirs = a.axes, b.axes
    if a.excepted <= b.excepted and all(x in theirs and theirs[x] <= ours[x] for x in ours):
        return a
    differing = {axis for axis, _ in a.terms ^ b.terms}
    if a.excepted == b.excepted and len(differing) == 1 and ours.keys() == theirs.keys():
        (axis,) = differing
        return a.where(axis, ours[axis] | theirs[axis])
    return None
