"""Modules, which search their attributes and Python's own lists and dicts."""

import copy

from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Module,
    Opaque,
    Values,
    Variable,
)

from .variables import Net, Variables


class Modules(Variables):
    def module(self, parameters: dict[str, Variable]) -> Module:
        return Net(parameters)

    def member(self, module: Module, key: str) -> Variable:
        return getattr(module, key)

    def keys(self, module: Module) -> list[str]:
        return [key for key, _ in module.named_parameters()]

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
        setattr(module, name, array)

    @since("1.1")
    def set_training(self, module: Module, flag: bool) -> None:
        module.train(flag)

    @since("1.1")
    def is_training(self, module: Module) -> bool:
        return module.training

    @since("1.1")
    def clone_module(self, module: Module) -> Module:
        return copy.deepcopy(module)

    @since("1.1")
    def list_all(self, module: Module) -> list[Values]:
        return [v.numpy() for v in module.tensors()]

    @since("1.1")
    def list_named(self, module: Module) -> dict[str, Values]:
        return {name: v.numpy() for name, v in module.named_tensors()}

    @since("1.1")
    def list_trainable(self, module: Module) -> list[Values]:
        return [v.numpy() for v in module.parameters()]

    @since("1.1")
    def list_non_trainable(self, module: Module) -> list[Values]:
        return [v.numpy() for v in module.buffers()]
