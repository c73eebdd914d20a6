"""A module's values as plain data."""

import numpy as np
import pytest

import varref
from varref import ArgumentError

ONES = np.ones(2, "float32")


def net(fill=1):
    module = varref.Module()
    module.w, module.mean = varref.Parameter(ONES * fill), varref.Buffer(ONES * 0)
    return module


def forward(module, x):
    module.mean += x
    return module.w * module.mean


def test_a_call_reports_its_writes_and_changes_neither_module_nor_mapping():
    module, mapping = net(), {"mean": ONES * 2}
    result, values = varref.call_with(module, mapping, forward, ONES)
    assert result.numpy().tolist() == values["mean"].tolist() == [3, 3]
    assert (module.mean.numpy().tolist(), mapping["mean"].tolist()) == ([0, 0], [2, 2])


def test_a_given_variable_gets_the_gradient_in_place_of_the_member():
    module, w = net(), varref.Parameter(ONES * 5)
    varref.call_with(module, {"w": w}, forward, ONES * 3)[0].sum().backward()
    assert (w.grad.tolist(), module.w.grad) == ([3, 3], None)


@pytest.mark.parametrize("mapping", [{"bias": ONES}, {"w": ONES[:1]}, {"w": np.ones(2)}, [ONES]])
def test_a_mapping_that_does_not_fit_is_refused(mapping):
    with pytest.raises(ArgumentError):
        varref.call_with(net(), mapping, forward, ONES)


def test_a_value_goes_to_the_first_group_that_names_it():
    parts = varref.split(net(), {"mean"}, {"mean", "w"})
    assert list(map(list, parts)) == [["mean"], ["w"], []]


def test_only_modules_that_are_alike_are_stacked():
    assert varref.stack([net(1), net(2)])["w"].numpy().tolist() == [[1, 1], [2, 2]]
    for modules in ([], [net(), net().set_trainable(False)], [net(), varref.Module()]):
        with pytest.raises(ArgumentError):
            varref.stack(modules)


def test_a_plain_variable_that_stands_in_is_reported():
    mapping = {"w": varref.Parameter(ONES) * 5, "mean": varref.Variable(ONES)}
    _, values = varref.call_with(net(), mapping, forward, ONES)
    assert (values["w"].tolist(), values["mean"].tolist()) == ([5, 5], [2, 2])


def test_copies_for_a_call_or_without_data_share_no_attribute():
    net = varref.Module()
    net.w = varref.Parameter([1.0])
    net.w.tags = []
    net.abstract().w.tags.append("abstract")
    varref.call_with(net, {"w": np.ones(1, "float32")}, lambda twin: twin.w.tags.append("call"))
    assert net.w.tags == []


def test_a_split_has_a_lazy_value_and_refuses_a_string_for_a_group():
    net = varref.Module()
    net.w = varref.Parameter(initializer=2, shape=1)
    assert varref.split(net, ["w"])[0]["w"].tolist() == [2]
    with pytest.raises(varref.ArgumentError, match="no group"):
        varref.split(net, "w")
