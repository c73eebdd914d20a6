"""Modules, and those that are built without data."""

import torch

from varspec.protocol.operations import (
    Module,
    Variable,
)

from .variables import Variables


class Modules(Variables):
    def module(self, parameters: dict[str, Variable]) -> Module:
        return torch.nn.ParameterDict(parameters)

    def member(self, module: Module, key: str) -> Variable:
        return getattr(module, key)

    def move_module(self, module: Module, device: str) -> Module:
        return module.to(device)

    def cast_module(self, module: Module, dtype: str) -> Module:
        return module.to(getattr(torch, dtype))

    def keys(self, module: Module) -> list[str]:
        return [key for key, _ in module.named_parameters()]

    def open_slot(self) -> Module:
        return torch.nn.LazyLinear(1, bias=False)
