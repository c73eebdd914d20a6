"""Quantisation data: carried by a variable and its copies, and never applied by varref."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from ._errors import ArgumentError


@dataclass(frozen=True)
class Quantization:
    """An integer `q`, `bits` wide, stands for `scale * (q - zero_point)`."""

    scale: float
    zero_point: int = 0
    bits: int = 8

    def __post_init__(self) -> None:
        scale: object = self.scale
        if not isinstance(scale, Real) or not 0 < float(scale) < math.inf:
            raise ArgumentError(f"scale={scale!r} is no scale; pass a positive, finite number.")
        object.__setattr__(self, "scale", float(scale))
        for name in ("zero_point", "bits"):
            number = getattr(self, name)
            if not isinstance(number, Integral):
                raise ArgumentError(f"{name}={number!r} is no integer; pass one.")
            object.__setattr__(self, name, int(number))
        if self.bits < 1:
            raise ArgumentError(f"bits={self.bits} is no width; pass 1 or more.")
