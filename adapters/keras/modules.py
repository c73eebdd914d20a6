"""Modules, and those that are built without data."""

from varspec.protocol.operations import (
    Module,
    Variable,
)

from .trees import Trees
from .variables import holding


class Modules(Trees):
    def module(self, parameters: dict[str, Variable]) -> Module:
        return holding(**parameters)

    def member(self, module: Module, key: str) -> Variable:
        return getattr(module, key)

    def keys(self, module: Module) -> list[str]:
        return [weight.name for weight in module.weights]
