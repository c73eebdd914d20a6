"""Parameters whose initializer waits, and cells on the `meta` device."""

import copy

import mindspore as ms
from mindspore import mint, nn
from mindspore.common.initializer import Constant, initializer

from varspec.protocol.operations import Module, Shape, Variable

from .variables import Variables


class Abstract(Variables):
    def sized(
        self, shape: Shape, fill: float, dtype: str, requires_grad: bool, name: str | None
    ) -> Variable:
        promise = initializer(Constant(fill), shape, getattr(ms, dtype))
        with nn.utils.no_init_parameters():
            return ms.Parameter(promise, name, requires_grad)

    def materialize(self, v: Variable) -> Variable:
        return v.init_data()

    def is_lazy(self, v: Variable) -> bool:
        return v.has_init

    def slot(self, shape: Shape, dtype: str) -> Variable:
        with nn.utils.no_init_parameters():
            return ms.Parameter(initializer("zeros", shape, getattr(ms, dtype)))

    def abstract(self, shape: Shape, dtype: str, requires_grad: bool) -> Variable:
        empty = mint.empty(shape, dtype=getattr(ms, dtype), device="meta")
        return ms.Parameter(empty, requires_grad=requires_grad)

    def abstract_module(self, module: Module) -> Module:
        return copy.deepcopy(module).to("meta")

    def is_abstract(self, v: Variable) -> bool:
        return v.has_init or v.is_meta

    def allocate(self, module: Module, device: str) -> None:
        module.to_empty(device=device)

    def allocate_own(self, module: Module, device: str) -> None:
        module.to_empty(device=device, recurse=False)
