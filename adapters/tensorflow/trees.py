"""Nested modules: building, editing, listing, copying and loading them."""

import copy
import pickle
import tempfile

import tensorflow as tf

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .variables import Variables


def module_with(**members: Opaque) -> Module:
    module = tf.Module()
    for name, member in members.items():
        setattr(module, name, member)
    return module


class Trees(Variables):
    @since("1.1")
    def branch(self, members: dict[str, Opaque]) -> Module:
        return module_with(**members)

    @since("1.1")
    def module_list(self, items: list[Opaque]) -> Opaque:
        return list(items)

    @since("1.1")
    def module_dict(self, items: dict[str, Opaque]) -> Opaque:
        return dict(items)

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
    def delete_member__none(self, module: Module, name: str) -> None:
        setattr(module, name, None)

    @since("1.1")
    def add_buffer(self, module: Module, name: str, array: Array) -> None:
        setattr(module, name, tf.Variable(array, trainable=False))

    @since("1.1")
    def clone_module__deepcopy(self, module: Module) -> Module:
        return copy.deepcopy(module)

    @since("1.1")
    def clone_module__pickle(self, module: Module) -> Module:
        return pickle.loads(pickle.dumps(module))

    @since("1.1")
    def load_from(self, module: Module, source: Module) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = tf.train.Checkpoint(source).write(f"{folder}/model")
            tf.train.Checkpoint(module).read(path).assert_consumed()

    @since("1.1")
    def list_all(self, module: Module) -> list[Values]:
        return [v.numpy() for v in module.variables]

    @since("1.1")
    def list_trainable(self, module: Module) -> list[Values]:
        return [v.numpy() for v in module.trainable_variables]

    @since("1.1")
    def list_non_trainable(self, module: Module) -> list[Values]:
        return [v.numpy() for v in module.non_trainable_variables]

    @since("1.1")
    def list_saved(self, module: Module) -> list[Values]:
        with tempfile.TemporaryDirectory() as folder:
            reader = tf.train.load_checkpoint(tf.train.Checkpoint(module).write(f"{folder}/model"))
            keys = sorted(reader.get_variable_to_shape_map())
            return [reader.get_tensor(key) for key in keys if key.endswith("/VARIABLE_VALUE")]
