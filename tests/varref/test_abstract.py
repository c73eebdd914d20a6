import numpy as np
import pytest

import varref
from varref import Parameter


def holding(**members):
    module = varref.Module()
    vars(module).update(members)
    return module


def test_the_abstract_version_runs_no_initializer_until_it_is_asked_to():
    lazy = Parameter(initializer=3, shape=2, name="w")
    net = holding(w=lazy).abstract()
    assert (net.w.shape, net.w.name, net.w.is_initialized) == ((2,), "w", False)
    assert net.materialize().w.is_initialized
    assert not lazy.is_initialized


def test_allocation_keeps_a_value_and_gives_zeros_to_a_slot():
    net = holding(full=Parameter(np.ones(2)), slot=Parameter(shape=2, dtype="int32"))
    net.allocate("cpu")
    assert (net.full.numpy().tolist(), net.slot.numpy().tolist()) == ([1, 1], [0, 0])


def test_a_parameter_of_unknown_size_stops_the_whole_allocation():
    net = holding(slot=Parameter(shape=2, dtype="float32"), open=Parameter(dtype="float32"))
    with pytest.raises(varref.NoValueError, match="parameter='open'"):
        net.allocate("cpu")
    assert not net.slot.is_initialized


def test_its_own_variables_are_allocated_although_a_submodule_leads_to_them():
    net = holding(w=Parameter(np.ones(2)), inner=holding(w=Parameter(np.ones(2))))
    net.inner.parent = net
    net = net.abstract().allocate("cpu", recurse=False)
    assert (net.w.is_initialized, net.inner.w.is_initialized) == (True, False)
