"""Hypothesis strategies. Only the `deep` profile imports this."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np
from hypothesis import strategies as st

from varspec.protocol.operations import Shape

from .examples import ORDINARY_SHAPE, Arrays, Sample, carrier, edge_values


@cache
def samples(family: Arrays, dtype: str, pool: tuple[Shape, ...]) -> st.SearchStrategy[Sample]:
    # A few elements are drawn and repeated: that costs a third of drawing every element.
    elements = st.lists(_elements(dtype, edges=family.edges), min_size=1, max_size=5)
    transposed = st.booleans() if family.odd_shapes else st.just(False)
    return st.builds(_sample, _shapes(family, pool), elements, transposed, st.just(dtype))


def _sample(shape: Shape, elements: list[Any], transposed: bool, dtype: str) -> Sample:
    flat = np.resize(np.array(elements, carrier(dtype)), math.prod(shape))
    if dtype == "bfloat16":
        flat = (flat.view("uint32") & np.uint32(0xFFFF0000)).view("float32")
    return Sample(flat.reshape(shape, order="F" if transposed else "C"), dtype)


def _shapes(family: Arrays, pool: tuple[Shape, ...]) -> st.SearchStrategy[Shape]:
    if pool:
        return st.sampled_from([ORDINARY_SHAPE, *(pool if family.odd_shapes else ())])
    if family.odd_shapes:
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
