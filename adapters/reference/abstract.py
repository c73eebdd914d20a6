"""Modules that are built without data."""

import varref
from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Shape, Variable

from .variables import Variables, holding


class Abstract(Variables):
    @since("1.1")
    def abstract(self, shape: Shape, fill: float, dtype: str, requires_grad: bool) -> Variable:
        w = varref.Parameter(
            initializer=fill, shape=shape, dtype=dtype, requires_grad=requires_grad
        )
        return holding({"w": w}).abstract().w

    @since("1.1")
    def abstract_module(self, module: Module) -> Module:
        return module.abstract()

    @since("1.1")
    def is_abstract(self, v: Variable) -> bool:
        return not v.is_initialized

    @since("1.1")
    def allocate(self, module: Module, device: str) -> None:
        module.allocate(device)

    @since("1.1")
    def allocate_own(self, module: Module, device: str) -> None:
        module.allocate(device, recurse=False)

    @since("1.1")
    def run_initializers(self, module: Module) -> None:
        module.materialize()
