"""Flat modules of parameters."""

import tensorflow as tf

from varspec.protocol.operations import (
    Module,
    Variable,
)

from .trees import Trees


class Modules(Trees):
    def module(self, parameters: dict[str, Variable]) -> Module:
        return tf.train.Checkpoint(**parameters)

    def member(self, module: Module, key: str) -> Variable:
        return getattr(module, key)
