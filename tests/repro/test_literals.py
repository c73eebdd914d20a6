"""Arrays print exactly, and briefly."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from varspec import DTYPES
from varspec.repro.literals import literal, private
from varspec.repro.symbols import give_names
from varspec.trace import private_copy

NAMES = [name for name in DTYPES if name != "bfloat16"]


def bits(array):
    """A NaN's sign and payload are not kept."""
    parts = (array.real, array.imag) if array.dtype.kind == "c" else (array,)
    return array.dtype, array.shape, [repr(part.tolist()) for part in parts]


def printed(source):
    return eval(give_names(source, ()), {"np": np})


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(arrays.arrays(st.sampled_from(NAMES), arrays.array_shapes(min_dims=0, min_side=0)))
def test_any_array_comes_back(array):
    assert bits(printed(literal(array))) == bits(array)


@pytest.mark.parametrize("dtype", NAMES)
def test_limits_and_progressions_come_back(dtype):
    kind = np.dtype(dtype).kind
    cases = [np.arange(12).reshape(3, 4), np.arange(9)[::-1], np.arange(8) * 0.1]
    if kind in "fc":
        info = np.finfo(dtype)
        cases.append(np.array([info.min, info.max, info.tiny, -0.0, np.nan, -np.inf], dtype))
    elif kind != "b":
        cases.append(np.array([np.iinfo(dtype).min, np.iinfo(dtype).max] * 4, dtype))
    for array in (case.astype(dtype) for case in cases):
        assert bits(printed(literal(array))) == bits(array)


@pytest.mark.parametrize(
    ("array", "source"),
    [
        (np.zeros((0, 2), "int8"), "np.zeros((0, 2), 'int8')"),
        (np.ones(3, "bool"), "np.ones(3, 'bool')"),
        (np.full(2, -0.0), "np.full(2, -0.0, 'float64')"),
        (np.array(0.1, "float32"), "np.array(0.1, 'float32')"),
        (
            np.arange(1, 10, dtype="f4").reshape(3, 3),
            "np.arange(1, 10, dtype='float32').reshape(3, 3)",
        ),
        (
            np.resize(np.arange(1, 13, dtype="f4"), (2, 32)),
            "np.resize(np.arange(1, 13, dtype='float32'), (2, 32))",
        ),
    ],
)
def test_arrays_are_brief(array, source):
    assert give_names(literal(array), ()) == source


def test_a_non_contiguous_array_has_the_strides_that_the_adapter_got():
    array = np.arange(6.0).reshape(2, 3).T
    copy = printed(private(literal(array), array, shared=False))
    assert (bits(copy), copy.strides) == (bits(array), private_copy(array).strides)
