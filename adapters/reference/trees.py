"""Nested modules: building, editing, listing, copying and loading them."""

import copy
import pickle

import varref
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .variables import Variables


class Trees(Variables):
    @since("1.1")
    def branch(self, members: dict[str, Opaque]) -> Module:
        module = varref.Module()
        for name, member in members.items():
            setattr(module, name, member)
        return module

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
    def add_buffer(self, module: Module, name: str, array: Array) -> None:
        setattr(module, name, varref.Buffer(array))

    @since("1.1")
    def add_transient(self, module: Module, name: str, array: Array) -> None:
        setattr(module, name, varref.Buffer(array, persistent=False))

    @since("1.1")
    def set_trainable(self, module: Module, flag: bool) -> None:
        module.set_trainable(flag)

    @since("1.1")
    def set_training(self, module: Module, flag: bool) -> None:
        module.train(flag)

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
    def load_from(self, module: Module, source: Module) -> None:
        module.load_state_dict(source.state_dict())

    @since("1.1")
    def list_all(self, module: Module) -> list[Values]:
        return [v.numpy() for v in (*module.parameters(), *module.buffers())]

    @since("1.1")
    def list_named(self, module: Module) -> dict[str, Values]:
        return {
            name: v.numpy() for name, v in (*module.named_parameters(), *module.named_buffers())
        }

    @since("1.1")
    def list_trainable(self, module: Module) -> list[Values]:
        return [p.numpy() for p in module.trainable_parameters()]

    @since("1.1")
    def list_non_trainable(self, module: Module) -> list[Values]:
        trainable = set(map(id, module.trainable_parameters()))
        return [
            v.numpy() for v in (*module.parameters(), *module.buffers()) if id(v) not in trainable
        ]

    @since("1.1")
    def list_saved(self, module: Module) -> list[Values]:
        return [varref.to_numpy(array) for array in module.state_dict().values()]
