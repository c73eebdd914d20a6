"""Nested modules: building, editing, listing, copying and loading them."""

import collections
import copy
import pickle
import types

from tinygrad import Tensor
from tinygrad.nn import state

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .variables import Variables


class Trees(Variables):
    @since("1.1")
    def branch(self, members: dict[str, Opaque]) -> Module:
        return types.SimpleNamespace(**members)

    @since("1.1")
    def module_list(self, items: list[Opaque]) -> Opaque:
        return list(items)

    @since("1.1")
    def module_list__tuple(self, items: list[Opaque]) -> Opaque:
        return tuple(items)

    @since("1.1")
    def module_dict(self, items: dict[str, Opaque]) -> Opaque:
        return dict(items)

    @since("1.1")
    def module_dict__ordered(self, items: dict[str, Opaque]) -> Opaque:
        return collections.OrderedDict(items)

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
    def clone_module__deepcopy(self, module: Module) -> Module:
        return copy.deepcopy(module)

    @since("1.1")
    def clone_module__pickle(self, module: Module) -> Module:
        return pickle.loads(pickle.dumps(module))

    @since("1.1")
    def load_from(self, module: Module, source: Module) -> None:
        state.load_state_dict(module, state.get_state_dict(source), verbose=False)

    @since("1.1")
    def list_all(self, module: Module) -> list[Values]:
        return [v.numpy() for v in state.get_parameters(module)]

    @since("1.1")
    def list_named(self, module: Module) -> dict[str, Values]:
        return {name: v.numpy() for name, v in state.get_state_dict(module).items()}

    if hasattr(Tensor, "is_param_"):

        @since("1.1")
        def add_buffer(self, module: Module, name: str, array: Array) -> None:
            setattr(module, name, array.is_param_(False))

        @since("1.1")
        def list_trainable(self, module: Module) -> list[Values]:
            return [v.numpy() for v in state.get_parameters(module) if v.is_param]
