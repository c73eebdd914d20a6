import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import varref
from varref import Parameter

HERE = Path(__file__).parent
VALUES = {
    "layers.0.weight": np.array([[-0.0, np.nan]], "float32"),
    "layers.0.bias": np.array([1, 2], "float32"),
    "tied": np.array([1, 2], "float32"),
    "steps": np.array(7, "int64"),
}


class Model(varref.Module):
    def __init__(self):
        self.layers = [varref.Linear(2)]
        self.layers[0].parent = self
        self.tied = self.layers[0].bias
        self.steps = Parameter(shape=(), dtype="int64")


@pytest.fixture
def model():
    loaded = Model()
    loaded.load_state_dict(VALUES)
    return loaded


def bits(mapping):
    arrays = {name: varref.to_numpy(array) for name, array in mapping.items()}
    return {name: (array.shape, array.dtype, array.tobytes()) for name, array in arrays.items()}


def test_a_tie_has_two_keys_and_is_one_parameter(model):
    assert list(model.state_dict()) == list(VALUES)
    assert list(dict(model.named_parameters())) == ["layers.0.weight", "layers.0.bias", "steps"]


@pytest.mark.parametrize(
    ("mapping", "match"),
    [
        (VALUES | {"steps": np.array([7])}, "parameter='steps': shape"),
        (VALUES | {"steps": np.array(7.0)}, "parameter='steps': dtype"),
        (VALUES | {"tied": np.zeros(2, "float32")}, "tied"),
        (VALUES | {"extra": 0}, r"unexpected=\['extra'\]"),
        (dict(list(VALUES.items())[:-1]), r"missing=\['steps'\]"),
    ],
)
def test_a_refused_load_changes_nothing(refused, mapping, match):
    model = Model()
    with refused(varref.VarrefError, match, *model.parameters()):
        model.load_state_dict(mapping)


def test_moves_and_casts_are_all_or_nothing(model, refused):
    model.last = Parameter(1.0, device="strict:1")
    with refused(varref.DTypeError, "parameter='last'", *model.parameters()):
        model.cast("float16")
    model.move("cpu").cast("float16")
    assert [p.dtype for p in model.parameters()] == ["float16", "float16", "int64", "float16"]


def test_compatibility_gives_its_reason_and_materialises_nothing():
    slot, lazy = Parameter(dtype="float32"), Parameter(initializer=0, shape=3)
    assert slot.compatible_with(lazy)
    assert "dtype=float64" in slot.compatible_with(np.zeros(2)).reason
    slot.assign([1, 2])
    assert not slot.compatible_with(lazy)
    assert "shape=(2,)" in lazy.compatible_with(slot).reason
    assert not lazy.is_initialized


def test_a_checkpoint_restores_every_bit(model, device, tmp_path):
    varref.save(model.move(device), tmp_path / "model")
    fresh = Model().move(device)
    parameters = list(fresh.parameters())
    varref.load(fresh, tmp_path / "model")
    assert bits(fresh.state_dict()) == bits(VALUES)
    assert list(fresh.parameters()) == parameters
    assert {p.device for p in parameters} == {device}
    assert os.listdir(tmp_path) == ["model"]


def test_a_version_1_checkpoint_loads():
    model = Model()
    varref.load(model, HERE / "fixtures/checkpoint-v1.npz")
    assert bits(model.state_dict()) == bits(VALUES)


@pytest.mark.parametrize(
    ("spoil", "match"),
    [
        (Path.unlink, "missing"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-30]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"\x07\0\0", b"\x08\0\0")), "CRC"),
        (lambda path: np.savez(path, **VALUES), "no varref checkpoint"),
        (lambda path: np.savez(path, varref_checkpoint_version=2), "version=2"),
        (lambda path: np.savez(path, varref_checkpoint_version=1, x=[None]), "pickle"),
    ],
)
def test_a_bad_file_is_refused(model, refused, tmp_path, spoil, match):
    path = tmp_path / "model.npz"
    varref.save(model, path)
    spoil(path)
    fresh = Model()
    with refused(varref.FormatError, match, *fresh.parameters()):
        varref.load(fresh, path)


def test_a_failed_save_keeps_the_old_file(model, tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.npz"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(varref.FormatError, match="No space left"):
        varref.save(model, path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_linear_takes_arrays_and_deferred_values(device):
    layer = varref.Linear(2, initializer=1, device=device)
    x = varref.placeholder((1, 3), device=device)
    data = device.asarray([[1.0, 2.0, 3.0]])
    assert layer(x).evaluate({x: data}).numpy().tolist() == [[6, 6]]
    assert layer(data).numpy().tolist() == [[6, 6]]


def test_the_example_converges(device):
    script = HERE.parents[1] / "examples/train_mlp.py"
    command = [sys.executable, script, "--device", str(device)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert f"converged on {device}" in output
