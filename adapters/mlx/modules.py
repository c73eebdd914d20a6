"""Flat modules of parameters."""

from mlx import nn

from varspec.protocol.operations import (
    Module,
    Variable,
)

from .trees import Trees


class Modules(Trees):
    def module(self, parameters: dict[str, Variable]) -> Module:
        module = nn.Module()
        for key, v in parameters.items():
            setattr(module, key, v)
        return module

    def member(self, module: Module, key: str) -> Variable:
        return module[key]

    def keys(self, module: Module) -> list[str]:
        return list(module.parameters())
