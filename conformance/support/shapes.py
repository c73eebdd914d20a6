"""Shapes and values that fit an adapter's storage. Where that has no limit, nothing changes."""

from __future__ import annotations

import numpy as np

from varspec.protocol.operations import Shape, Values
from varspec.testing import Case

from .values import ramp


def can_have(case: Case, shape: Shape) -> bool:
    """Whether the storage holds this shape, and `shapes` allows it if it is a scalar's."""
    pool = case.backend.shapes
    return case.backend.storage.holds(shape) and bool(shape or not pool or () in pool)


def can_stack(case: Case) -> bool:
    """Whether one array can hold two ordinary matrices, which are then views of it."""
    return not case.backend.shapes and can_have(case, (2, *case.backend.ordinary_shape))


def ordinary(case: Case, dtype: str = "float32", start: int = 1) -> Values:
    """The ordinary matrix, for a law that takes no examples."""
    return ramp(case.backend.ordinary_shape, dtype, start)


def fitted(case: Case, values: Values) -> Values:
    """The values, repeated until they fill a shape that the storage holds."""
    shape = case.backend.storage.fitting(values.shape)
    return values if shape == values.shape else np.resize(values, shape)


def taller(case: Case, shape: Shape) -> Shape:
    """The next shape that has more rows than this matrix."""
    return case.backend.storage.padded((shape[0] + 1, shape[1]))


def misfit_shape(case: Case, wanted: Shape) -> Shape:
    """A shape that is not the ordinary one: this, if the storage holds it."""
    return (
        wanted if case.backend.storage.holds(wanted) else taller(case, case.backend.ordinary_shape)
    )
