"""All that can be seen of a variable without forcing it, and how two such views differ."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from varspec.testing import (
    Condition,
    Recorder,
    Ref,
    Seen,
    absent,
    equal,
    holds,
    present,
    same,
    same_dtype,
    same_shape,
)

from ..support.values import carrier
from .interpreter import Layout

ATTRIBUTES = ("shape", "dtype", "device", "requires_grad", "name_of")
EVERYTHING = ("is_lazy", "read", *ATTRIBUTES, "grad")


class Snapshot:
    """Observations by name. One that the adapter lacks, or that raised, is left out."""

    def __init__(self, fw: Recorder, v: Ref) -> None:
        self.seen: dict[str, Any] = {}
        self._fw, self._attempt = fw, fw.attempt.via
        self._look("is_lazy", "is_lazy", v)
        for attribute in ATTRIBUTES:
            self._look(attribute, attribute, v)
        was_lazy = self["is_lazy"]
        if was_lazy:
            self._look("is_lazy", "is_lazy", v, again=True)
        self.forced = bool(was_lazy and not self["is_lazy"])
        """Whether looking gave the variable its value after all."""
        aside = fw.aside() if fw.has("work") else None  # so that no reproducer shows it
        work = aside and aside.work().value
        if not self["is_lazy"]:
            self._look("read", "read", v)
        if self["read"] is not None:
            self._look("array_device", "array_device", self._look("storage", "storage", v))
            grad = self._look("grad", "grad", v)
            self._look("gradient", "to_numpy", grad)
            self._look("gradient_device", "array_device", grad)
        self.forced |= aside is not None and aside.work().value != work

    def _look(self, name: str, operation: str, ref: Ref | None, *, again: bool = False) -> Any:
        route = self._fw.case.route(operation)
        if route is None or ref is None or ref.value is None:
            return None
        if again:
            self.seen[f"first {name}"] = self.seen.pop(name)
        seen = self._attempt(route, ref)
        if seen is not None:
            self.seen[name] = seen
        elif self["is_lazy"]:
            self._fw.events.pop()  # A reproducer need not insist that this is refused.
        return seen

    def __getitem__(self, name: str) -> Any:
        """The plain value, or None."""
        return self.seen[name].value if name in self.seen else None

    @property
    def has_value(self) -> bool:
        return self["read"] is not None

    @property
    def state(self) -> str:
        """In the terms of the specification. It classes findings, so there are few."""
        if not self.has_value:
            return "lazy"
        if self["requires_grad"] is False:
            return "frozen"
        return "full" if self["grad"] is None else "trained"

    @property
    def layout(self) -> Layout:
        """That of its value. For a variable that has none, one that it should accept."""
        case = self._fw.case
        dtype, device = self["dtype"], self["array_device"] or self["device"]
        return Layout(
            self["read"].shape if self.has_value else case.backend.ordinary_shape,
            dtype if dtype in case.dtypes else case.dtype,
            device if device in case.devices else case.device,
        )

    @cached_property
    def metadata_misfits(self) -> dict[str, Condition]:
        """By aspect, what it reports that is not true of what it stores."""
        seen, values, shape, dtype = self.seen, self["read"], self["shape"], self["dtype"]
        found: dict[str, Condition] = {}
        if values is None:
            return found
        if shape is not None and shape != values.shape:
            fits = "len({0}) == {1}.ndim and all(a in (None, b) for a, b in zip({0}, {1}.shape))"
            found["shape"] = holds(
                fits, seen["shape"], seen["read"], difference="shape", expected=values.shape
            )
        if "dtype" in seen and values.dtype.name != carrier(dtype):
            fits = "{0} == {1}.dtype.name"
            found["dtype"] = holds(
                fits, seen["dtype"], seen["read"], difference="dtype", expected=values.dtype
            )
        if "device" in seen and self["array_device"] not in (None, self["device"]):
            found["device"] = equal(seen["device"], seen["array_device"])
        return {aspect: condition for aspect, condition in found.items() if not condition.holds}

    @cached_property
    def gradient_misfits(self) -> dict[str, Condition]:
        """By aspect, how the stored gradient differs from the value."""
        seen, values, gradient = self.seen, self["read"], self["gradient"]
        found: dict[str, Condition] = {}
        if gradient is None:
            return found
        if gradient.shape != values.shape:
            found["shape"] = same_shape(seen["gradient"], seen["read"])
        if gradient.dtype != values.dtype:
            found["dtype"] = same_dtype(seen["gradient"], seen["read"])
        if "gradient_device" in seen and self["array_device"] not in (
            None,
            self["gradient_device"],
        ):
            found["device"] = equal(seen["gradient_device"], seen["array_device"])
        return found


def differences(
    before: Snapshot, after: Snapshot, names: Iterable[str]
) -> Iterator[tuple[str, Condition]]:
    """For each of these observations that changed, its name and the condition that fails."""
    for name in names:
        if name not in before.seen or (name == "name_of" and before[name] is None):
            continue  # A module may give a nameless parameter its key as a name.
        if name not in after.seen:
            if before.has_value and (name == "read" or after.has_value):
                yield name, missing(name)
        elif (condition := _changed(name, before, after)) is not None and not condition.holds:
            yield name, condition


def missing(name: str) -> Condition:
    """For an observation that could be made before, and now cannot."""
    return Condition(False, "False", (), "absent", f"an answer to `{name}`", "none")


def _changed(name: str, before: Snapshot, after: Snapshot) -> Condition | None:
    if name == "grad":
        if (before[name] is None) != (after[name] is None):
            return (absent if before[name] is None else present)(after.seen[name])
        name = "gradient"
    old: Seen | None = before.seen.get(name)
    new: Seen | None = after.seen.get(name)
    if old is None or new is None:
        return None
    if isinstance(old.value, np.ndarray) or isinstance(new.value, np.ndarray):
        return same(new, old)
    return None if new.value == old.value else equal(new, old)
