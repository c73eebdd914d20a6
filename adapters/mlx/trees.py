"""Nested modules: building, editing, listing, copying and loading them."""

import copy
import pickle

import numpy as np
from mlx import nn
from mlx.utils import tree_flatten

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Opaque, Values

from .variables import Net, Variables


class Trees(Variables):
    @since("1.1")
    def branch(self, members: dict[str, Opaque]) -> Module:
        return Net(members)

    @since("1.1")
    def module_list(self, items: list[Opaque]) -> Opaque:
        return list(items)

    @since("1.1")
    def module_dict(self, items: dict[str, Opaque]) -> Opaque:
        return dict(items)

    @since("1.1")
    def set_member(self, module: Module, name: str, member: Opaque) -> None:
        setattr(module, name, member)

    @since("1.1")
    def set_member__update_modules(self, module: Module, name: str, member: Opaque) -> None:
        if isinstance(module.get(name), nn.Module):
            module.update_modules({name: member})
        else:
            setattr(module, name, member)

    @since("1.1")
    def delete_member(self, module: Module, name: str) -> None:
        delattr(module, name)

    @since("1.1")
    def set_trainable(self, module: Module, flag: bool) -> None:
        (module.unfreeze if flag else module.freeze)()

    @since("1.1")
    def set_trainable__by_name(self, module: Module, flag: bool) -> None:
        (module.unfreeze if flag else module.freeze)(keys="w", strict=True)

    @since("1.1")
    def set_training__train(self, module: Module, flag: bool) -> None:
        module.train(flag)

    @since("1.1")
    def set_training__eval(self, module: Module, flag: bool) -> None:
        (module.train if flag else module.eval)()

    @since("1.1")
    def is_training(self, module: Module) -> bool:
        return module.training

    @since("1.1")
    def clone_module__deepcopy(self, module: Module) -> Module:
        return copy.deepcopy(module)

    @since("1.1")
    def clone_module__pickle(self, module: Module) -> Module:
        return pickle.loads(pickle.dumps(module))

    @since("1.1")
    def load_from__update(self, module: Module, source: Module) -> None:
        module.update(source.parameters())

    @since("1.1")
    def load_from__weights(self, module: Module, source: Module) -> None:
        module.load_weights(tree_flatten(source.parameters()))

    @since("1.1")
    def list_all(self, module: Module) -> list[Values]:
        return [np.array(array) for _, array in tree_flatten(module.parameters())]

    @since("1.1")
    def list_named(self, module: Module) -> dict[str, Values]:
        # A handle is a module that holds its array as `w`.
        return {
            name.removesuffix(".w"): np.array(array)
            for name, array in tree_flatten(module.parameters())
        }

    @since("1.1")
    def list_trainable(self, module: Module) -> list[Values]:
        return [np.array(array) for _, array in tree_flatten(module.trainable_parameters())]
