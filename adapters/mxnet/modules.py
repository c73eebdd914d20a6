"""A flat ParameterDict, and trees of blocks, with data or without."""

import copy

import mxnet as mx

from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Module,
    Opaque,
    Shape,
    Values,
    Variable,
)

from .variables import REQUESTS, Variables, context_of, holding


def _parameters(module: Module) -> Module:
    return module.collect_params() if isinstance(module, mx.gluon.Block) else module


def _register(block: Module, name: str, member: Opaque) -> None:
    """`block.w = block.params.get("w")`, for a parameter that exists already."""
    setattr(block, name, member)
    if isinstance(member, mx.gluon.Parameter):
        block.params.update({block.prefix + name: member})


class Modules(Variables):
    def module(self, parameters: dict[str, Variable]) -> Module:
        for key, parameter in parameters.items():
            parameter.name = key  # A file is written by name and read by key.
        return holding(**parameters)

    def member(self, module: Module, key: str) -> Variable:
        return module[key]

    def move_module(self, module: Module, device: str) -> Module:
        _parameters(module).reset_ctx(context_of(device))
        return module

    def cast_module(self, module: Module, dtype: str) -> Module:
        _parameters(module).setattr("dtype", dtype)
        return module

    def keys(self, module: Module) -> list[str]:
        return list(module.keys())

    def slot(self, shape: Shape, dtype: str) -> Variable:
        return mx.gluon.Parameter("w", shape=shape, dtype=dtype)

    def open_slot(self) -> Module:
        return holding(w=mx.gluon.Parameter("w"))

    @since("1.1")
    def branch(self, members: dict[str, Opaque]) -> Module:
        block = mx.gluon.Block()
        for name, member in members.items():
            _register(block, name, member)
        return block

    @since("1.1")
    def module_list(self, items: list[Opaque]) -> Opaque:
        sequential = mx.gluon.nn.Sequential()
        sequential.add(*items)
        return sequential

    @since("1.1")
    def set_member(self, module: Module, name: str, member: Opaque) -> None:
        _register(module, name, member)

    @since("1.1")
    def delete_member(self, module: Module, name: str) -> None:
        delattr(module, name)

    @since("1.1")
    def add_buffer(self, module: Module, name: str, array: Array) -> None:
        constant = mx.gluon.Constant(name, array)
        constant.initialize(ctx=array.context)
        _register(module, name, constant)

    @since("1.1")
    def set_trainable(self, module: Module, flag: bool) -> None:
        module.collect_params().setattr("grad_req", REQUESTS[flag])

    @since("1.1")
    def clone_module(self, module: Module) -> Module:
        return copy.deepcopy(module)

    @since("1.1")
    def list_all(self, module: Module) -> list[Values]:
        return [v.data().asnumpy() for v in module.collect_params().values()]

    @since("1.1")
    def list_trainable(self, module: Module) -> list[Values]:
        return [
            v.data().asnumpy() for v in module.collect_params().values() if v.grad_req != "null"
        ]

    @since("1.1")
    def abstract(self, shape: Shape, fill: float, dtype: str, requires_grad: bool) -> Variable:
        request, init = REQUESTS[requires_grad], mx.init.Constant(fill)
        return mx.gluon.Parameter("w", request, shape, dtype, init=init)

    @since("1.1")
    def is_abstract(self, v: Variable) -> bool:
        return v._data is None  # The only public sign is that `data` raises.

    @since("1.1")
    def run_initializers(self, module: Module) -> None:
        module.initialize()
