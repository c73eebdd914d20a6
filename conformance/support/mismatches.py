"""The ways in which a source can differ from the variable that it is written to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from varspec.protocol.operations import Shape, Values
from varspec.protocol.routes import Route
from varspec.results import Storage
from varspec.testing import Case, Recorder, Ref, Seen, same

from . import given, when
from .axes import other_devices
from .examples import Sample
from .shapes import can_have
from .values import ramp


@dataclass(frozen=True)
class Mismatch:
    """Its shapes are functions of the example's, which is a matrix of at least 2 by 2."""

    name: str
    aspect: str
    source_shape: Callable[[Shape], Shape] = lambda shape: shape
    target_shape: Callable[[Shape], Shape] = lambda shape: shape
    source_dtype: str = "float32"
    target_dtype: str = "float32"
    offset: float = 0
    """Added to the source, which both dtypes still hold exactly and a narrower one would not."""
    storage: Storage = field(default_factory=Storage)
    """The adapter's, to which a matrix of another size is padded."""

    def __str__(self) -> str:
        return self.name

    def _padded_source(self, example: Shape) -> Shape:
        shape = self.source_shape(example)
        return self.storage.padded(shape) if len(shape) == 2 else shape

    def applies(self, case: Case) -> bool:
        """Whether the adapter has its dtypes and shapes."""
        example = case.backend.ordinary_shape
        shapes = self._padded_source(example), self.target_shape(example)
        has_dtypes = {self.source_dtype, self.target_dtype} <= set(case.dtypes)
        return has_dtypes and all(can_have(case, shape) for shape in shapes)

    def source_values(self, x: Sample) -> Values:
        shape = self._padded_source(x.shape)
        if shape != x.shape:
            return ramp(shape)
        return np.asarray(x.values.astype("float64") + self.offset, self.source_dtype)

    def target_values(self, x: Sample) -> Values:
        return ramp(self.target_shape(x.shape), self.target_dtype, start=20)

    def readings(self, x: Sample) -> dict[str, Values]:
        """What the variable may hold after the write, for each option that loses nothing."""
        source, target = self.source_values(x), self.target_values(x)
        if self.aspect == "dtype":
            return {"cast": source.astype(target.dtype), "adopted": source}
        readings = {"adopted": source}
        if source.size == target.size:
            readings["reshaped"] = source.reshape(target.shape)
        elif source.shape == target.shape[target.ndim - source.ndim :]:
            readings["broadcast"] = np.broadcast_to(source, target.shape).copy()
        return readings

    def reading_of(self, fw: Recorder, values: Seen, x: Sample) -> str:
        """The option under which a variable holds these values. A finding, and empty, if none."""
        readings = self.readings(x)
        for option, reading in readings.items():
            if fw.sees(same(values, reading)):
                return option
        fw.check("every element arrives", same(values, readings["adopted"]))
        return ""

    def target(self, fw: Recorder, x: Sample, *, trained: bool = False) -> Ref:
        v = given.variable(fw, self.target_values(x), dtype=self.target_dtype, name="w")
        return given.trained(fw, v) if trained and self.target_dtype.startswith("float") else v

    def source(self, fw: Recorder, route: Route, x: Sample) -> Ref:
        values = self.source_values(x)
        return when.source_for(fw, route, values, self.source_dtype, fw.case.devices[-1])


NONE = Mismatch("none", "none")
DEVICE = Mismatch("device", "device")
SHAPE = (
    Mismatch("row", "shape", lambda shape: shape[1:]),
    Mismatch("scalar", "shape", lambda shape: ()),
    Mismatch("larger", "shape", lambda shape: (shape[0] + 1, shape[1])),
    Mismatch("smaller", "shape", lambda shape: (shape[0] * shape[1] - 1,)),
    Mismatch("flattened", "shape", lambda shape: (shape[0] * shape[1],)),
    Mismatch("extra-axis", "shape", lambda shape: (1, *shape)),
    Mismatch("into-scalar", "shape", lambda shape: shape[1:], lambda shape: ()),
)
DTYPE = (
    Mismatch("float64", "dtype", source_dtype="float64", offset=2**-16),
    Mismatch("float16", "dtype", source_dtype="float16"),
    Mismatch("int32", "dtype", source_dtype="int32", offset=2**20),
    Mismatch("into-float64", "dtype", target_dtype="float64", offset=2**-16),
    Mismatch("into-int32", "dtype", target_dtype="int32", offset=2**20),
)
PAST_FLOAT32 = Mismatch(
    "int32-into-float64", "dtype", source_dtype="int32", target_dtype="float64", offset=2**24
)


def among(*candidates: Mismatch) -> Callable[[Case], list[Mismatch]]:
    """An axis: those of these mismatches that the adapter has the dtypes and shapes for."""

    def axis(case: Case) -> list[Mismatch]:
        padding = (replace(mismatch, storage=case.backend.storage) for mismatch in candidates)
        return [mismatch for mismatch in padding if mismatch.applies(case)]

    return axis


def _target_devices(case: Case) -> Sequence[str | None]:
    return case.backend.devices if case.axes["mismatch"].aspect == "device" else [None]


def _source_devices(case: Case) -> Sequence[str | None]:
    return other_devices(case) if case.axes["mismatch"].aspect == "device" else [None]


def axes(*candidates: Mismatch) -> dict[str, Any]:
    """The axis `mismatch`, with a pair of devices where it is the device that differs."""
    return {"mismatch": among(*candidates), "device": _target_devices, "other": _source_devices}
