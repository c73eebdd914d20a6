"""Deriving a variant."""

import pytest

import varref


class Adapted(varref.Parameter):
    def __init__(self, rank):
        super().__init__([0.0] * rank, name="w")
        self.rank = rank


def test_a_variant_has_the_class_and_labels_whatever_its_constructor_takes():
    v = Adapted(2)
    variant = varref.replace(v, [1.0, 2.0], role="teacher")
    assert (type(variant), variant.name, variant.requires_grad) == (Adapted, "w", True)
    assert vars(variant) == {"rank": 2, "role": "teacher"}
    assert variant.numpy().tolist() == [1, 2]
    assert (vars(v), v.numpy().tolist()) == ({"rank": 2}, [0, 0])


def test_a_live_variable_has_no_variant_that_cannot_take_a_gradient():
    with pytest.raises(varref.VarrefError):
        varref.replace(Adapted(2), [1, 2])
