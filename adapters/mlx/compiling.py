"""Compiled and stateless functions."""

import functools

import mlx.core as mx
from mlx import nn

from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Opaque,
    Procedure,
    Variable,
)

from .variables import Variables


class Compiling(Variables):
    if hasattr(nn.Module, "state"):

        @since("1.1")
        def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
            state = [v.state for v in variables]
            return mx.compile(functools.partial(procedure, *variables), inputs=state, outputs=state)

        @since("1.1")
        def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
            return compiled(*arrays)
