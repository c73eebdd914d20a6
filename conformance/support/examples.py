"""The arrays that the properties are fed: fixed ones for `gate`, and strategies for `deep`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from varspec.protocol.operations import Shape, Values
from varspec.results import Storage
from varspec.testing import Case
from varspec.versions import FIRST

from .values import ORDINARY_SHAPE, edge_values, fine, ramp

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_LARGE = np.arange(1, 257 * 257 + 1, dtype="float32").reshape(257, 257)
"""Past the sizes at which a framework turns to blocks or threads. It prints as one `arange`."""
_LARGE.flags.writeable = False
_SHAPES: tuple[Shape, ...] = ((), (0, 2), (0,), (1,), (3,), (1, 2, 2, 2))
"""(0,) is here beside (0, 2) because a framework may let such an array stand for no value."""


@dataclass(frozen=True, eq=False)
class Sample:
    """An array in the case's dtype."""

    values: Values
    dtype: str
    since: str = FIRST
    is_fine: bool = False

    @property
    def shape(self) -> Shape:
        return self.values.shape

    @property
    def other(self) -> Values:
        """Other values of the same shape and dtype, for the variable that is written to."""
        if self.values is _LARGE:
            return _LARGE + 20
        if self.is_fine:
            return fine(self.shape, self.dtype, start=20)
        if self.label == "negative-zero":  # Equal but for the bits: the write may seem needless.
            return np.where(self.values == 0, -self.values, self.values)
        return ramp(self.shape, self.dtype, start=20)

    @property
    def size(self) -> int:
        return (
            0 if self.label == "ordinary" and self.shape == ORDINARY_SHAPE else 1 + self.values.size
        )

    @property
    def is_extreme(self) -> bool:
        return self.label in ("nan", "inf", "limits")

    @cached_property
    def label(self) -> str:
        values = self.values
        if values.size == 0:
            return "empty"
        if values is _LARGE:
            return "large"
        if self.is_fine:
            return "fine"
        if edge := _edge_label(values):
            return edge
        if not values.flags.c_contiguous:
            return "non-contiguous"
        if values.size == 1:
            return "size-1" if values.ndim else "0-d"
        return "ordinary" if values.ndim == 2 else f"{values.ndim}-d"

    def __str__(self) -> str:
        return f"{self.label} {self.dtype} array of shape {self.shape}"


def _edge_label(values: Values) -> str:
    if values.dtype.kind == "b":
        return ""
    real = values.real.astype("float64")
    if np.isnan(real).any():
        return "nan"
    if np.isinf(real).any():
        return "inf"
    if np.signbit(real[real == 0]).any():
        return "negative-zero"
    return "limits" if (np.abs(real) > 100).any() else ""


@dataclass(frozen=True)
class Arrays:
    """A family of examples. The first fixed one is always the ordinary matrix."""

    odd_shapes: bool
    edges: bool
    empty: bool = True
    varied: bool = False
    """Whether it has a matrix of fine values too."""
    other_ranks: tuple[Shape, ...] = ()

    def fixed(self, case: Case) -> Sequence[Sample]:
        return _fixed(self, case.dtype, case.backend.shapes, case.backend.storage)

    def ruled_out(self, case: Case) -> Sequence[str]:
        allowed = {x.label for x in self.fixed(case)}
        return [x.label for x in _fixed(self, case.dtype, (), Storage()) if x.label not in allowed]

    def strategy(self, case: Case) -> SearchStrategy[Sample]:
        from .strategies import arrays

        storage = case.backend.storage
        edges = self.edges and not storage.lossy
        values = arrays(case.dtype, case.backend.shapes, storage, self.odd_shapes, edges)
        drawn = values.map(partial(Sample, dtype=case.dtype))
        return drawn if self.empty else drawn.filter(lambda x: x.values.size)


@cache
def _fixed(family: Arrays, dtype: str, pool: tuple[Shape, ...], storage: Storage) -> list[Sample]:
    def held(shapes: Sequence[Shape]) -> list[Shape]:
        padded = (storage.padded(shape) for shape in shapes if shape in pool or not pool)
        return list(filter(storage.holds, dict.fromkeys(padded)))

    ordinary = ramp(storage.padded(ORDINARY_SHAPE), dtype)
    arrays = [ordinary]
    if family.odd_shapes:
        arrays += [ramp(shape, dtype) for shape in held(_SHAPES)]
        arrays.append(np.asfortranarray(ordinary))
    if family.edges and not storage.lossy:  # A scale has no room for NaN, or for a dtype's limits.
        for group in edge_values(dtype):
            values = ramp(ORDINARY_SHAPE, dtype).copy()
            values.flat[: len(group)] = np.array(group, values.dtype)
            arrays.append(np.resize(values, ordinary.shape))
        if dtype == "float32" and not pool and storage.holds(_LARGE.shape):
            arrays.append(_LARGE)
    samples = [Sample(values, dtype) for values in arrays if family.empty or values.size]
    if family.varied and dtype in ("float32", "float64"):
        samples.append(Sample(fine(ordinary.shape, dtype), dtype, since="1.1", is_fine=True))
    ranks = held(family.other_ranks)
    return samples + [Sample(ramp(shape, dtype), dtype, since="1.1") for shape in ranks]


ORDINARY = Arrays(odd_shapes=False, edges=False)
"""Matrices of at least 2 by 2, whose values are small, whole and not zero."""
MATRICES = Arrays(odd_shapes=False, edges=False, varied=True)
"""Those, and one whose values no narrower dtype holds."""
RANKS = Arrays(odd_shapes=False, edges=False, other_ranks=((), (1, 2, 2, 2)))
"""An ordinary matrix, a scalar and a convolution's kernel, which often take paths of their own."""
VARIED = Arrays(odd_shapes=False, edges=False, varied=True, other_ranks=RANKS.other_ranks)
"""Both of these."""
SHAPES = Arrays(odd_shapes=True, edges=False)
"""Such values in any shape and layout."""
FILLED = Arrays(odd_shapes=True, edges=False, empty=False)
"""Those of them that have elements, so that sharing shows."""
VALUES = Arrays(odd_shapes=True, edges=True)
"""Anything that the dtype can hold."""
