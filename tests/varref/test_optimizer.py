"""What `SGD` promises beyond the specification."""

import operator
import pickle

import numpy as np
import pytest

import varref
from varref import SGD, Parameter


def with_gradient(*shape):
    parameter = Parameter(np.full(shape, 8.0))
    parameter.grad = np.ones(shape)
    return parameter


@pytest.mark.parametrize("rate", [-1, float("nan"), float("inf"), "0.1", None])
def test_a_rate_must_be_a_finite_number_that_is_not_negative(rate):
    with pytest.raises(varref.ArgumentError, match="rate="):
        SGD([], rate)
    with pytest.raises(varref.ArgumentError, match="rate="):
        SGD([], 1).set_rate(rate)


@pytest.mark.parametrize("other", [np.ones(2), with_gradient(2) * 2], ids=["array", "result"])
def test_a_group_with_anything_but_leaves_is_refused_whole(other):
    optimizer, parameter = SGD([], 1), with_gradient(2)
    with pytest.raises(varref.VarrefError):
        optimizer.add([parameter, other], 1)
    optimizer.step()
    assert parameter.numpy().tolist() == [8, 8]


def test_a_parameter_that_is_initialised_in_another_shape_starts_from_rest():
    parameter = Parameter(initializer=8.0, shape=2, dtype="float64")
    optimizer = SGD([parameter], 1, momentum=0.5)
    for size in (2, 3):
        parameter.initialize((size,)).grad = np.ones(size)
        optimizer.step()
    assert parameter.numpy().tolist() == [7, 7, 7]


@pytest.mark.parametrize(
    "spoilt",
    [{"steps": "1"}, {"rates": [1, -1]}, {"velocities": [np.zeros(2), np.zeros(3)]}, {"more": 1}],
)
def test_a_refused_load_changes_nothing(spoilt):
    optimizer = SGD([with_gradient(2), with_gradient(2)], 1, momentum=0.5)
    fresh = optimizer.state_dict()
    optimizer.step()
    before = optimizer.state_dict()
    with pytest.raises(varref.VarrefError):
        optimizer.load_state_dict(fresh | spoilt)
    np.testing.assert_equal(optimizer.state_dict(), before)


def test_a_compiled_function_refuses_a_change_that_it_would_not_repeat():
    optimizer = SGD([], 1)
    with pytest.raises(varref.TraceError):
        varref.compile(lambda: optimizer.set_rate(2))()


def test_a_step_keeps_the_order_of_a_parameter():
    parameter = varref.column_major(with_gradient(2, 3))
    parameter.grad = np.ones((2, 3))
    SGD([parameter], 1).step()
    assert parameter.array.flags.fnc


def test_it_loads_its_own_state_after_a_parameter_has_taken_another_shape():
    parameter = Parameter(initializer=8.0, shape=2, dtype="float64")
    optimizer, parameter.grad = SGD([parameter], 1, momentum=0.5), np.ones(2)
    optimizer.step()
    parameter.initialize((3,))
    optimizer.load_state_dict(optimizer.state_dict())
    assert optimizer.velocities() == []


def test_a_refused_compiled_call_takes_back_its_step():
    w, other = varref.Parameter([4.0]), varref.Variable([0.0])
    optimizer = varref.SGD([w], rate=0.25, momentum=0.5)
    w.sum().backward()
    compiled = varref.compile(lambda v, array: (optimizer.step(), v.assign(array)))
    with pytest.raises(varref.ShapeError):
        compiled(other, np.ones(3, "float32"))
    assert (w.item(), optimizer.steps, optimizer.velocities()) == (4, 0, [])


def test_a_pickle_names_nothing_private():
    holder = varref.Computed(varref.Parameter([4.0]), operator.neg, operator.neg)
    stored = pickle.dumps([holder, varref.SGD(holder.parameters(), rate=0.25)])
    assert b"varref._" not in stored
    holder, optimizer = pickle.loads(stored)
    holder.weight.sum().backward()
    optimizer.step()
    assert holder.weight.item() == 3.75
