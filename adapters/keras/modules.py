"""Flat modules of parameters."""

from varspec.protocol.operations import (
    Module,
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

    def keys(self, module: Module) -> list[str]:
        return [weight.name for weight in module.weights]
