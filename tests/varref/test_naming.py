"""Name scopes."""

import copy

import pytest

import varref


def test_scopes_nest_and_end():
    with varref.name_scope("encoder"):
        with varref.name_scope("dense"):
            inner = varref.Parameter(1.0, name="w")
        outer = varref.Parameter(1.0, name="w")
    names = [v.name for v in (inner, outer, varref.Parameter(1.0, name="w"))]
    assert names == ["encoder/dense/w", "encoder/w", "w"]


def test_a_scope_names_neither_a_nameless_variable_nor_a_copy():
    v = varref.Parameter(1.0, name="w")
    with varref.name_scope("encoder"):
        assert varref.Parameter(1.0).name is None
        assert copy.deepcopy(v).name == v.to().name == "w"


@pytest.mark.parametrize("name", ["", None, 3])
def test_a_scope_needs_a_name(name):
    with pytest.raises(varref.ArgumentError, match="cannot name a scope"):
        varref.name_scope(name)
