import copy
import pickle

import numpy as np
import pytest

import varref
from varref import Buffer, Parameter


class Norm(varref.Module):
    def __init__(self):
        self.scale = Parameter(np.ones(2, "float32"))
        self.mean = Buffer(np.zeros(2, "float32"))
        self.mask = Buffer(np.ones(2, "float32"), persistent=False)
        self.index = Parameter(np.array([1, 0]))


@pytest.fixture
def net():
    net, norm = varref.Module(), Norm()
    net.blocks, norm.parent = [norm, {"again": norm}], net
    return net


def test_a_buffer_is_no_parameter_and_is_listed_once(net):
    assert [name for name, _ in net.named_buffers()] == ["blocks.0.mean", "blocks.0.mask"]
    assert [name for name, _ in net.named_parameters()] == ["blocks.0.scale", "blocks.0.index"]


def test_a_checkpoint_has_only_the_persistent_buffers(tmp_path):
    saved, loaded = Norm(), Norm()
    for buffer in saved.buffers():
        buffer.assign(np.full(2, 7, "float32"))
    varref.save(saved, tmp_path / "norm.npz")
    varref.load(loaded, tmp_path / "norm.npz")
    assert [buffer.numpy().tolist() for buffer in loaded.buffers()] == [[7, 7], [1, 1]]


def test_a_buffer_with_no_name_stops_a_save_only_if_it_is_persistent(net):
    net.caches = {Buffer([1.0], persistent=False)}
    assert not any(name.startswith("caches") for name in net.state_dict())
    net.caches.add(Buffer([1.0]))
    with pytest.raises(varref.ArgumentError, match="attribute='caches'"):
        net.state_dict()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_a_transient_buffer_is_transient(clone):
    assert clone(Buffer([1.0], persistent=False)).persistent is False


def test_unfreezing_passes_over_integers(net):
    assert net.set_trainable(False).trainable_parameters() == []
    assert net.set_trainable(True).trainable_parameters() == [net.blocks[0].scale]


def test_a_shared_module_and_a_parent_are_each_visited_once(net):
    assert net.modules() == [net, net.blocks[0]]
    assert [module.training for module in net.train(False).modules()] == [False, False]
