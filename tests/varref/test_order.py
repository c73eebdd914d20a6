"""Column-major variables."""

import copy
import pickle

import numpy as np
import pytest

import varref
from varref import DeviceError, NoValueError, Parameter

VALUES = np.arange(6, dtype="float32").reshape(2, 3)


def is_column_major(array):
    return array.flags.f_contiguous and not array.flags.c_contiguous


def test_the_order_is_the_variables_and_not_the_sources():
    by_columns, by_rows = varref.column_major(Parameter(VALUES * 0)), Parameter(VALUES * 0)
    by_columns.assign(VALUES)
    by_rows.assign(np.asfortranarray(VALUES))
    assert is_column_major(by_columns.array)
    assert by_rows.array.flags.c_contiguous
    assert by_columns.numpy().tolist() == by_rows.numpy().tolist() == VALUES.tolist()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda v: pickle.loads(pickle.dumps(v))])
def test_a_copy_has_the_order_in_its_value_and_its_gradient(duplicate):
    v = Parameter(VALUES)
    v.grad = VALUES + 1
    twin = duplicate(varref.column_major(v))
    assert is_column_major(twin.array)
    assert is_column_major(twin.grad)
    assert twin.grad.tolist() == (VALUES + 1).tolist()


def test_a_refusal_leaves_a_lazy_variable_lazy():
    v = Parameter(initializer=1, shape=(2, 3), device="strict:1")
    with pytest.raises(DeviceError, match="move"):
        varref.column_major(v)
    assert not v.is_initialized


def test_an_empty_variable_has_no_order():
    with pytest.raises(NoValueError):
        varref.column_major(Parameter())
