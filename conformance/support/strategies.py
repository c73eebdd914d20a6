"""Hypothesis strategies. Only the `deep` profile imports this."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np
from hypothesis import strategies as st

from varspec.protocol.operations import Shape, Values
from varspec.results import Storage

from .values import ORDINARY_SHAPE, carrier, edge_values


@cache
def arrays(
    dtype: str, pool: tuple[Shape, ...], storage: Storage, odd_shapes: bool, edges: bool
) -> st.SearchStrategy[Values]:
    # A few elements are drawn and repeated: that costs a third of drawing every element.
    elements = st.lists(_elements(dtype, edges=edges), min_size=1, max_size=5)
    transposed = st.booleans() if odd_shapes else st.just(False)
    shapes = _shapes(pool, odd_shapes)
    if storage.is_limited:
        padded = shapes.map(storage.padded)
        shapes = padded.map(lambda s: s if storage.holds(s) else storage.padded(ORDINARY_SHAPE))
    return st.builds(_array, shapes, elements, transposed, st.just(dtype))


def _array(shape: Shape, elements: list[Any], transposed: bool, dtype: str) -> Values:
    flat = np.resize(np.array(elements, carrier(dtype)), math.prod(shape))
    if dtype == "bfloat16":
        flat = (flat.view("uint32") & np.uint32(0xFFFF0000)).view("float32")
    return flat.reshape(shape, order="F" if transposed else "C")


def _shapes(pool: tuple[Shape, ...], odd_shapes: bool) -> st.SearchStrategy[Shape]:
    if pool:
        return st.sampled_from([ORDINARY_SHAPE, *(pool if odd_shapes else ())])
    if odd_shapes:
        return st.lists(st.integers(0, 4), max_size=4).map(tuple)
    return st.tuples(st.integers(2, 5), st.integers(2, 5))


def _elements(dtype: str, *, edges: bool) -> st.SearchStrategy[Any]:
    if dtype == "bool":
        return st.booleans()
    plain = st.integers(2, 12)
    if not edges:
        return plain
    special = st.sampled_from([value for group in edge_values(dtype) for value in group])
    if np.dtype(carrier(dtype)).kind in "iu":
        return plain | special | st.integers(np.iinfo(dtype).min, np.iinfo(dtype).max)
    width: Any = {"float16": 16, "float64": 64}.get(dtype, 32)
    return plain | special | st.floats(width=width, allow_nan=False, allow_subnormal=False)
