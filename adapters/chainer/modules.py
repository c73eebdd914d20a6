"""Links, and trees of them."""

import copy

import chainer

from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Module,
    Opaque,
    Values,
    Variable,
)

from .variables import Variables, link_of, on_host


def _named(module: Module) -> dict[str, Values]:
    arrays = {path: parameter.array for path, parameter in module.namedparams()}
    for path, link in module.namedlinks():
        # No public method lists the persistent values.
        arrays |= {f"{path}/{name}": getattr(link, name) for name in sorted(link._persistent)}
    return on_host(arrays)


class Modules(Variables):
    def module(self, parameters: dict[str, Variable]) -> Module:
        return link_of(parameters)

    def member(self, module: Module, key: str) -> Variable:
        return getattr(module, key)

    def move_module(self, module: Module, device: str) -> Module:
        return module.to_device(device)

    def keys(self, module: Module) -> list[str]:
        return [path.lstrip("/") for path, _ in module.namedparams()]

    def open_slot(self) -> Module:
        return link_of({"w": chainer.Parameter()})

    @since("1.1")
    def branch(self, members: dict[str, Opaque]) -> Module:
        chain = chainer.Chain()
        with chain.init_scope():
            for name, member in members.items():
                setattr(chain, name, member)
        return chain

    @since("1.1")
    def module_list(self, items: list[Opaque]) -> Opaque:
        return chainer.ChainList(*items)

    @since("1.1")
    def module_list__sequential(self, items: list[Opaque]) -> Opaque:
        return chainer.Sequential(*items)

    @since("1.1")
    def set_member(self, module: Module, name: str, member: Opaque) -> None:
        with module.init_scope():
            setattr(module, name, member)

    @since("1.1")
    def delete_member(self, module: Module, name: str) -> None:
        delattr(module, name)

    @since("1.1")
    def add_buffer(self, module: Module, name: str, array: Array) -> None:
        module.add_persistent(name, array)

    @since("1.1")
    def clone_module__copy(self, module: Module) -> Module:
        return module.copy("copy")

    @since("1.1")
    def clone_module__deepcopy(self, module: Module) -> Module:
        return copy.deepcopy(module)

    @since("1.1")
    def list_all(self, module: Module) -> list[Values]:
        return list(_named(module).values())

    @since("1.1")
    def list_named(self, module: Module) -> dict[str, Values]:
        return {path.strip("/").replace("/", "."): each for path, each in _named(module).items()}

    @since("1.1")
    def list_trainable(self, module: Module) -> list[Values]:
        return [chainer.backend.CpuDevice().send(p.array) for p in module.params()]
