"""The numbers that examples are made of."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from varspec.protocol.adapter import FLOATS
from varspec.protocol.operations import Shape, Values

ORDINARY_SHAPE = (2, 3)
"""An adapter's storage may not hold it: see `shapes`."""


def carrier(dtype: str) -> str:
    """The NumPy dtype in which values of this dtype travel."""
    return "float32" if dtype == "bfloat16" else dtype


def cast(values: Values, dtype: str) -> Values:
    """What a cast gives: to the nearest, and from a tie to the even."""
    if dtype != "bfloat16":
        return values.astype(dtype)
    bits = values.astype("float32").view("uint32")
    nearest = (bits + np.uint32(0x7FFF) + (bits >> np.uint32(16) & np.uint32(1))) & np.uint32(
        0xFFFF0000
    )
    return np.asarray(nearest).view("float32")


@cache
def ramp(shape: Shape, dtype: str = "float32", start: int = 1) -> Values:
    """Small values that are not zero, that every dtype holds exactly and that show their order."""
    steps = np.arange(math.prod(shape)) % 12 + start
    if dtype == "bool":
        steps = steps % 2
    values = steps * (1 + 2j) if dtype == "complex64" else steps
    values = values.astype(carrier(dtype)).reshape(shape)
    values.flags.writeable = False
    return values


@cache
def fine(shape: Shape, dtype: str = "float32", start: int = 1) -> Values:
    """Values of both signs that need every bit of a floating dtype, so that a narrowing shows."""
    steps = ramp(shape, "float64", start)
    values = np.asarray((steps + 1 / 3) * (-1) ** steps, dtype)
    values.flags.writeable = False
    return values


@cache
def edge_values(dtype: str) -> tuple[tuple[float, ...], ...]:
    """Groups of values that conversions tend to spoil. Subnormals are left out: some hardware
    flushes them by design."""
    if dtype == "bool":
        return ()
    if dtype == "bfloat16":
        limits = (255 * 2.0**120, -255 * 2.0**120, 2.0**-126, 1 + 2.0**-7)
    elif dtype in FLOATS or dtype == "complex64":
        real = np.finfo(dtype)
        limits = (float(real.max), float(real.min), float(real.tiny), 1 + float(real.eps))
    else:
        whole = np.iinfo(dtype)
        return ((whole.max, whole.min, whole.max - 1, whole.min + 1),)
    return ((math.nan,), (math.inf, -math.inf), (-0.0, 0.0), limits)
