"""Flat modules of parameters."""

from varspec.protocol.operations import (
    Module,
    Variable,
)

from .trees import Trees
from .variables import Net


class Modules(Trees):
    def module(self, parameters: dict[str, Variable]) -> Module:
        return Net(parameters)

    def member(self, module: Module, key: str) -> Variable:
        return module[key]

    def keys(self, module: Module) -> list[str]:
        return list(module.parameters())
