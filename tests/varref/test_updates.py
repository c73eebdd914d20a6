"""Writes to a part, hooks, and computed weights."""

import copy
import pickle

import numpy as np
import pytest

import varref
from varref import ArgumentError, Computed, Parameter, ShapeError


def matrix():
    return Parameter([[1.0, 2.0], [3.0, 4.0]])


def test_a_part_is_written_on_the_device_of_the_variable():
    v = varref.assign_at(matrix().move("strict:1"), (slice(None), 0), 9.0)
    assert (v.numpy().tolist(), str(v.device)) == ([[9, 2], [9, 4]], "strict:1")


def test_a_variable_can_be_the_index():
    v = matrix()
    assert varref.add_at(v, v > 2, 10.0).numpy().tolist() == [[1, 2], [13, 14]]


@pytest.mark.parametrize("index", [2, (0, 0, 0), "row", 0.5])
def test_an_index_that_does_not_fit_is_refused(index):
    with pytest.raises(ArgumentError, match="index="):
        varref.assign_at(matrix(), index, 0.0)


def test_a_write_hook_that_changes_the_shape_refuses_the_write():
    v = varref.on_write(matrix(), np.sum).variable
    with pytest.raises(ShapeError):
        v.assign(np.zeros((2, 2), "float32"))
    assert v.numpy().tolist() == [[1, 2], [3, 4]]


def test_a_pickle_has_the_write_hooks_and_no_gradient_hook():
    v = varref.on_write(matrix(), np.abs).variable
    varref.on_gradient(v, lambda grad: grad * 0)
    twin = pickle.loads(pickle.dumps(v))
    twin.assign(-v).sum().backward()
    assert (twin.numpy().tolist(), twin.grad.tolist()) == ([[1, 2], [3, 4]], [[1, 1], [1, 1]])


def test_the_sources_of_a_computed_weight_are_the_parameters_of_its_module():
    holder = Computed(matrix(), lambda a, b: a + b, lambda w: (w / 4, w * 0.75))
    twin = copy.deepcopy(holder)
    twin.weight = np.zeros((2, 2), "float32")
    twin.load_state_dict(holder.state_dict())
    assert list(holder.state_dict()) == ["sources.0", "sources.1"]
    assert twin.weight.numpy().tolist() == [[1, 2], [3, 4]]


def test_a_function_that_gives_its_source_passes_the_gradient_on():
    source = matrix()
    (Computed(source, lambda s: s).weight * 3).sum().backward()
    assert source.grad.tolist() == [[3, 3], [3, 3]]


def test_a_cached_weight_takes_no_update_and_stays_out_of_a_copy():
    holder = Computed(matrix(), lambda s: s * 2)
    with holder.cached():
        twin, weight = copy.deepcopy(holder), holder.weight
        with pytest.raises(ArgumentError):
            weight += 1
    twin.sources[0].assign(np.ones((2, 2), "float32"))
    assert twin.weight.numpy().tolist() == [[2, 2], [2, 2]]


def test_a_buffer_that_is_split_and_baked_is_what_it_was():
    buffer = varref.Buffer([2.0], persistent=False, name="mask")
    baked = Computed(buffer, lambda a, b: a + b, lambda w: (w / 2, w / 2)).bake()
    assert (type(baked), baked.persistent, baked.name) == (varref.Buffer, False, "mask")
