"""Cells: building, editing, listing, converting and copying them."""

import copy
import pickle

import mindspore as ms
from mindspore import nn

from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .variables import Variables


class Net(nn.Cell):  # type: ignore[misc]
    def __init__(self, members: dict[str, Opaque]) -> None:
        super().__init__()
        for name, member in members.items():
            setattr(self, name, member)


class Modules(Variables):
    def module(self, parameters: dict[str, Variable]) -> Module:
        return self.branch(parameters)

    def member(self, module: Module, key: str) -> Variable:
        return getattr(module, key)

    def cast_module(self, module: Module, dtype: str) -> Module:
        return module.to(dtype=getattr(ms, dtype))

    def keys(self, module: Module) -> list[str]:
        return [key for key, _ in module.parameters_and_names()]

    def branch(self, members: dict[str, Opaque]) -> Module:
        return Net(members)

    def module_list(self, items: list[Opaque]) -> Opaque:
        return nn.CellList(items)

    def module_list__sequential(self, items: list[Opaque]) -> Opaque:
        return nn.SequentialCell(items)

    def set_member(self, module: Module, name: str, member: Opaque) -> None:
        setattr(module, name, member)

    def delete_member(self, module: Module, name: str) -> None:
        delattr(module, name)

    def add_buffer(self, module: Module, name: str, array: Array) -> None:
        module.register_buffer(name, array)

    def add_transient(self, module: Module, name: str, array: Array) -> None:
        module.register_buffer(name, array, persistent=False)

    def set_training(self, module: Module, flag: bool) -> None:
        module.set_train(flag)

    def is_training(self, module: Module) -> bool:
        return module.training

    def clone_module__deepcopy(self, module: Module) -> Module:
        return copy.deepcopy(module)

    def clone_module__pickle(self, module: Module) -> Module:
        return pickle.loads(pickle.dumps(module))

    def load_from(self, module: Module, source: Module) -> None:
        module.load_state_dict(source.state_dict())

    def list_all(self, module: Module) -> list[Values]:
        return [v.asnumpy() for v in (*module.get_parameters(), *module.buffers())]

    def list_named(self, module: Module) -> dict[str, Values]:
        named = (*module.parameters_and_names(), *module.named_buffers())
        return {name: v.asnumpy() for name, v in named}

    def list_trainable(self, module: Module) -> list[Values]:
        return [p.asnumpy() for p in module.trainable_params()]

    def list_non_trainable(self, module: Module) -> list[Values]:
        return [v.asnumpy() for v in (*module.untrainable_params(), *module.buffers())]

    def list_saved(self, module: Module) -> list[Values]:
        return [v.asnumpy() for v in module.state_dict().values()]
