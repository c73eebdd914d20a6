"""Nested modules: building, editing, listing, copying and loading them."""

import copy
import pickle

import paddle

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .variables import Variables


class Net(paddle.nn.Layer):  # type: ignore[misc]
    def __init__(self, members: dict[str, Opaque]) -> None:
        super().__init__()
        for name, member in members.items():
            setattr(self, name, member)


class Trees(Variables):
    @since("1.1")
    def reset__training(self) -> None:
        paddle.nn.Layer().train()  # A layer's mode is also the process's.

    @since("1.1")
    def branch(self, members: dict[str, Opaque]) -> Module:
        return Net(members)

    @since("1.1")
    def module_list(self, items: list[Opaque]) -> Opaque:
        return paddle.nn.LayerList(items)

    @since("1.1")
    def module_list__sequential(self, items: list[Opaque]) -> Opaque:
        return paddle.nn.Sequential(*items)

    @since("1.1")
    def module_dict(self, items: dict[str, Opaque]) -> Opaque:
        return paddle.nn.LayerDict(items)

    @since("1.1")
    def variable_list(self, items: list[Variable]) -> Opaque:
        return paddle.nn.ParameterList(items)

    @since("1.1")
    def variable_dict(self, items: dict[str, Variable]) -> Opaque:
        return paddle.nn.ParameterDict(items)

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
        module.register_buffer(name, array)

    @since("1.1")
    def add_transient(self, module: Module, name: str, array: Array) -> None:
        module.register_buffer(name, array, persistable=False)

    @since("1.1")
    def set_trainable(self, module: Module, flag: bool) -> None:
        module.requires_grad_(flag)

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
    def load_from(self, module: Module, source: Module) -> None:
        module.set_state_dict(source.state_dict())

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
        return [p.numpy() for p in module.parameters() if not p.stop_gradient]

    @since("1.1")
    def list_saved(self, module: Module) -> list[Values]:
        return [v.numpy() for v in module.state_dict().values()]
