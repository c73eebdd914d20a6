"""Designs that differ from the reference's within the rules get no finding."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest

import varref
from varspec import Adapter, raw
from varspec.adapters.reference import Reference


class Least(Adapter):
    """The five operations that are required."""

    def array(self, values):
        return values

    def variable(self, array):
        return SimpleNamespace(array=array)

    def read(self, v):
        return v.array

    def shape(self, v):
        return v.array.shape

    def dtype(self, v):
        return v.array.dtype.name


class Functional(Least):
    """A handle that wraps an array, a pool of shapes, and no stored gradient."""

    dtypes = ("float32", "float64")
    shapes = ((4,),)

    def array(self, values):
        assert values.shape in ((2, 3), *self.shapes)
        return values

    def unwrap(self, v):
        return v.array

    def to_numpy(self, array):
        return array

    def write(self, v, array):
        return SimpleNamespace(array=array)

    def cast(self, v, dtype):
        return SimpleNamespace(array=v.array.astype(dtype, copy=False))

    def gradients(self, function, variables, wrt):
        return [function(np.ones_like(v.array)) for v in wrt]


class Aliasing(Least):
    """Writes work in place, and `detach` gives a view."""

    def write(self, v, array):
        v.array[...] = array
        return v

    def detach(self, v):
        return SimpleNamespace(array=v.array[...])


class Garbage(Reference):
    """No two initialisations give the same values."""

    lazy__bare = sized = None
    _numbers = itertools.count()

    def lazy(self):
        return varref.Parameter(initializer=lambda shape, _: np.full(shape, next(self._numbers)))


class Raw(Reference):
    """An unchecked write, which leaves the gradient behind."""

    @raw
    def write__unchecked(self, v, array):
        v._state = v._state._replace(content=varref.Variable(array)._state.content)
        return v


@pytest.mark.parametrize("adapter", [Least, Functional, Aliasing])
def test_a_small_adapter_passes(adapter, findings):
    assert not findings(adapter, deep=True, draws=5)


def test_a_clone_may_not_alias_as_detach_may(findings):
    class Shallow(Aliasing):
        clone = Aliasing.detach

    assert list(findings(Shallow)) == [
        "sequence.bystanders[step=write] other variables stay: values",
        "sequence.bystanders[step=write] other variables stay, other shape: values",
    ]


def test_a_wrong_functional_gradient_is_one_finding(findings):
    class Wrong(Functional):
        def gradients(self, function, variables, wrt):
            return [np.zeros_like(v.array) for v in wrt]

    assert list(findings(Wrong)) == ["sequence.still-trains[step=read] backward works: values"]


def test_uninitialised_memory_is_not_compared(findings):
    assert not findings(Garbage, "initialize", "read", "cast.cast", "copydata", "clone.deepcopy")


def test_only_the_raw_route_answers_for_what_it_leaves(run):
    failed = {(r.case, r.level.value) for r in run(Raw) if r.findings}
    assert failed == {("step=write.unchecked", "SHOULD")}
