"""Flat modules of parameters."""

import paddle

from varspec.protocol.operations import (
    Module,
    Shape,
    Variable,
)

from .abstract import Abstract
from .trees import Trees
from .variables import holding


class Modules(Abstract, Trees):
    def module(self, parameters: dict[str, Variable]) -> Module:
        return holding(**parameters)

    def member(self, module: Module, key: str) -> Variable:
        return getattr(module, key)

    def move_module(self, module: Module, device: str) -> Module:
        return module.to(device)

    def cast_module__to(self, module: Module, dtype: str) -> Module:
        return module.to(dtype=dtype)

    def cast_module__astype(self, module: Module, dtype: str) -> Module:
        return module.astype(dtype)

    def keys(self, module: Module) -> list[str]:
        return [key for key, _ in module.named_parameters()]

    def slot(self, shape: Shape, dtype: str) -> Variable:
        with paddle.LazyGuard():
            return paddle.create_parameter(list(shape), dtype)
