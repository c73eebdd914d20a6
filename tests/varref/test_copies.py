import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import varref
from varref import Parameter, Quantization, Variable, initializers

COPIERS = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda v: pickle.loads(pickle.dumps(v)),
    "pickle-0": lambda v: pickle.loads(pickle.dumps(v, 0)),
}
STATES = {
    "full": {"value": [-0.0, float("nan")], "grad_initializer": 3},
    "no-elements": {"value": np.zeros((0, 2))},
    "scalar": {"value": True},
    "lazy": {"initializer": initializers.Normal(), "shape": 2},
    "shapeless": {"initializer": np.arange(2.0)},
    "empty": {},
}


class Embedding(Parameter):
    def __init__(self, rows):
        super().__init__(np.zeros((rows, 2)))


@pytest.fixture(params=COPIERS)
def clone(request):
    return COPIERS[request.param]


@pytest.mark.parametrize("state", STATES)
def test_a_copy_keeps_everything_and_forces_nothing(clone, observe, device, state):
    original = Parameter(**STATES[state], device=device, name="w")
    original.quantization, original.tags = Quantization(0.5, 3), ["decay"]
    before = observe(original)
    other = clone(original)
    assert observe(other) == observe(original) == before
    assert other.tags == ["decay"]
    if "initializer" in STATES[state]:
        assert observe(other.initialize()) == observe(original.initialize())


def test_a_copy_is_independent_and_keeps_its_class(clone):
    original = Embedding(1)
    original.zero_grad()
    other = clone(original)
    other.array[...] = other.grad[...] = 1
    other.tag = "mine"
    other.sum().backward()
    assert type(other) is Embedding
    assert (original.array.any(), original.grad.any(), vars(original)) == (False, False, {})


def test_a_copy_of_a_result_is_a_leaf(clone):
    other = clone(Parameter(1.0) * 2)
    assert (other.item(), other.is_leaf, other.requires_grad) == (2, True, True)


@pytest.mark.parametrize("name", ["deepcopy", "pickle"])
def test_references_stay_one(name):
    v = Variable(1.0)
    v.owner = {v: "itself"}
    first, second = COPIERS[name]([v, v])
    assert first is second
    assert list(first.owner) == [first]


@pytest.mark.parametrize("mapping", [{"strict:1": "cpu"}, {"strict:1": "cpu"}.get])
def test_a_device_map_places_values_gradients_and_lazy_variables(mapping):
    full = Parameter(1.0, device="strict:1", grad_initializer=0)
    lazy = Parameter(initializer=full.array)
    stored = pickle.dumps([full, lazy, full.to("strict:2")])
    with varref.device_map(mapping):
        full, lazy, other = pickle.loads(stored)
    arrays = full.array, full.grad, lazy.initialize().array, other.array
    assert [str(varref.device_of(array)) for array in arrays] == ["cpu", "cpu", "cpu", "strict:2"]
    assert str(pickle.loads(stored)[0].device) == "strict:1"


def test_a_pickle_from_a_missing_device_says_how_to_load_it():
    stored = pickle.dumps(Variable(1.0, device="strict:1")).replace(b"strict:1", b"cuda:999")
    with pytest.raises(varref.DeviceError, match="device_map"):
        pickle.loads(stored)
    with varref.device_map({"cuda:999": "cpu"}):
        assert pickle.loads(stored).item() == 1


def test_a_newer_pickle_is_refused(refused):
    v = Variable(1.0)
    with refused(varref.FormatError, "version=2", v):
        v.__setstate__(v.__getstate__() | {"version": 2})


def test_a_pickle_opens_in_another_process():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    v = Parameter([1.0], device="strict:2", name="w")
    output = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(v))
    assert output.decode().strip() == repr(v)


def test_a_version_1_pickle_loads():
    stored = (Path(__file__).parent / "fixtures/variables-v1.pickle").read_bytes()
    full, from_array, seeded, empty = pickle.loads(stored)
    assert (type(full), full.name, str(full.device)) == (Parameter, "w", "strict:1")
    assert (full.numpy().tolist(), varref.to_numpy(full.grad).tolist()) == ([1, 2], [3, 4])
    assert (full.quantization, full.tags) == (Quantization(0.5, 3), ["decay"])
    assert from_array.initialize().numpy().tolist() == [5, 6]
    expected = Parameter(initializer=initializers.Normal(seed=1), shape=2)
    assert not seeded.is_initialized
    assert seeded.numpy().tolist() == expected.numpy().tolist()
    assert (type(empty), empty.array, empty.device) == (Variable, None, None)


@pytest.mark.parametrize("arguments", [(0,), (float("nan"),), ("1",), (1, 0.5), (1, 0, 0)])
def test_bad_quantisation_data_is_refused(arguments):
    with pytest.raises(varref.ArgumentError):
        Quantization(*arguments)
