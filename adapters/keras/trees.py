"""Nested modules: building, editing, listing, copying and loading them."""

import collections
import tempfile

import keras
import numpy as np

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .checkpoints import save_in_shards
from .variables import Variables, holding


def layer_with(**members: Opaque) -> Module:
    layer = keras.Layer()
    for name, member in members.items():
        setattr(layer, name, member)
    return layer


def _in_state_tree(module: Module, part: str) -> list[Values]:
    model = holding(layer=module)
    model.optimizer = keras.optimizers.SGD(lambda: 0.0)  # A state tree needs one.
    return list(map(np.asarray, keras.tree.flatten(model.get_state_tree("numpy_array")[part])))


class Trees(Variables):
    @since("1.1")
    def branch(self, members: dict[str, Opaque]) -> Module:
        return layer_with(**members)

    @since("1.1")
    def module_list(self, items: list[Opaque]) -> Opaque:
        return list(items)

    @since("1.1")
    def module_list__tuple(self, items: list[Opaque]) -> Opaque:
        return tuple(items)

    @since("1.1")
    def module_list__namedtuple(self, items: list[Opaque]) -> Opaque:
        return collections.namedtuple("Items", [f"item{n}" for n in range(len(items))])(*items)

    @since("1.1")
    def module_dict(self, items: dict[str, Opaque]) -> Opaque:
        return dict(items)

    @since("1.1")
    def module_dict__ordered(self, items: dict[str, Opaque]) -> Opaque:
        return collections.OrderedDict(items)

    @since("1.1")
    def module_set(self, items: list[Module]) -> Opaque:
        return set(items)

    @since("1.1")
    def variable_list(self, items: list[Variable]) -> Opaque:
        return list(items)

    @since("1.1")
    def variable_dict(self, items: dict[str, Variable]) -> Opaque:
        return dict(items)

    @since("1.1")
    def set_member(self, module: Module, name: str, member: Opaque) -> None:
        setattr(module, name, member)

    @since("1.1")
    def delete_member(self, module: Module, name: str) -> None:
        delattr(module, name)

    @since("1.1")
    def add_buffer(self, module: Module, name: str, array: Array) -> None:
        setattr(module, name, keras.Variable(array, dtype=array.dtype, trainable=False))

    @since("1.1")
    def add_buffer__add_weight(self, module: Module, name: str, array: Array) -> None:
        weight = module.add_weight(
            shape=array.shape, initializer="zeros", dtype=array.dtype, trainable=False
        )
        weight.assign(array)
        setattr(module, name, weight)

    @since("1.1")
    def add_buffer__metric(self, module: Module, name: str, array: Array) -> None:
        v = keras.Metric().add_weight(array.shape, "zeros", array.dtype)
        v.assign(array)
        setattr(module, name, v)

    @since("1.1")
    def set_trainable(self, module: Module, flag: bool) -> None:
        module.trainable = flag

    @since("1.1")
    def set_trainable__parent(self, module: Module, flag: bool) -> None:
        """Through a parent whose own flag has that value already."""
        parent = keras.Model(trainable=flag)
        parent.held = [module]
        parent.trainable = flag

    @since("1.1")
    def load_from(self, module: Module, source: Module) -> None:
        module.set_weights(source.get_weights())

    @since("1.1")
    def load_from__file(self, module: Module, source: Module) -> None:
        with tempfile.TemporaryDirectory() as folder:
            holding(layer=source).save_weights(f"{folder}/model.weights.h5")
            holding(layer=module).load_weights(f"{folder}/model.weights.h5")

    @since("1.1")
    def load_from__skipping(self, module: Module, source: Module) -> None:
        ours, theirs = (self.branch({"w": keras.Variable(0.0)}) for _ in range(2))
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/model.weights.h5"
            saved = holding(head=theirs, layer=source)
            keras.saving.save_weights(saved, path, objects_to_skip=[theirs])
            holding(head=ours, layer=module).load_weights(path, objects_to_skip=[ours])

    @since("1.1")
    def load_from__shards(self, module: Module, source: Module) -> None:
        with tempfile.TemporaryDirectory() as folder:
            save_in_shards(holding(layer=source), f"{folder}/model.weights.json")
            holding(layer=module).load_weights(f"{folder}/model.weights.json")

    @since("1.1")
    def list_all(self, module: Module) -> list[Values]:
        return [v.numpy() for v in module.weights]

    @since("1.1")
    def list_all__variables(self, module: Module) -> list[Values]:
        return [v.numpy() for v in module.variables]

    @since("1.1")
    def list_trainable(self, module: Module) -> list[Values]:
        return [v.numpy() for v in module.trainable_weights]

    @since("1.1")
    def list_trainable__variables(self, module: Module) -> list[Values]:
        return [v.numpy() for v in module.trainable_variables]

    @since("1.1")
    def list_trainable__state_tree(self, module: Module) -> list[Values]:
        return _in_state_tree(module, "trainable_variables")

    @since("1.1")
    def list_non_trainable(self, module: Module) -> list[Values]:
        return [v.numpy() for v in module.non_trainable_weights]

    @since("1.1")
    def list_non_trainable__variables(self, module: Module) -> list[Values]:
        return [v.numpy() for v in module.non_trainable_variables]

    @since("1.1")
    def list_non_trainable__state_tree(self, module: Module) -> list[Values]:
        return _in_state_tree(module, "non_trainable_variables")

    @since("1.1")
    def list_saved(self, module: Module) -> list[Values]:
        return [np.asarray(values) for values in module.get_weights()]

    @since("1.1")
    def count_elements(self, module: Module) -> int:
        return holding(layer=module).count_params()
