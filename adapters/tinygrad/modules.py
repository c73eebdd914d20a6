"""Flat modules of parameters."""

from tinygrad.nn import state

from varspec.protocol.operations import (
    Module,
    Variable,
)

from .trees import Trees


class Modules(Trees):
    def module(self, parameters: dict[str, Variable]) -> Module:
        return dict(parameters)

    def member(self, module: Module, key: str) -> Variable:
        return module[key]

    def keys(self, module: Module) -> list[str]:
        return list(state.get_state_dict(module))
