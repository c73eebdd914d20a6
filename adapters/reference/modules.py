"""Flat modules of parameters."""

import varref
from varspec.protocol.operations import (
    Module,
    Shape,
    Variable,
)

from .abstract import Abstract
from .layers import Layers
from .trees import Trees
from .variables import holding


class Modules(Abstract, Layers, Trees):
    def module(self, parameters: dict[str, Variable]) -> Module:
        return holding(parameters)

    def member(self, module: Module, key: str) -> Variable:
        return getattr(module, key)

    def move_module(self, module: Module, device: str) -> Module:
        return module.move(device)

    def cast_module(self, module: Module, dtype: str) -> Module:
        return module.cast(dtype)

    def keys(self, module: Module) -> list[str]:
        return [key for key, _ in module.named_parameters()]

    def slot(self, shape: Shape, dtype: str, device: str) -> Variable:
        return varref.Parameter(shape=shape, dtype=dtype, device=device)

    def open_slot(self) -> Module:
        return holding({"w": varref.Parameter(dtype="float32")})
