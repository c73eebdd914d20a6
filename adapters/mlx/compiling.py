"""Compiled functions, and the transformations that carry state."""

import functools

import mlx.core as mx
from mlx import nn

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Procedure, Variable

from .variables import Variables, holding


class Compiling(Variables):
    if hasattr(nn.Module, "state"):

        @since("1.1")
        def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
            state = [v.state for v in variables]
            return mx.compile(functools.partial(procedure, *variables), inputs=state, outputs=state)

        @since("1.1")
        def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
            return compiled(*arrays)

    @since("1.1")
    def transform__value_and_grad(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        source = holding(array)  # There has to be a parameter, and there may be no variables.

        def total() -> tuple[Array, Array]:
            result = procedure(*variables, source.w)
            return result.sum(), result

        return nn.value_and_grad(nn.Sequential(source, *variables), total)()[0][1]

    @since("1.1")
    def transform__checkpoint(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        step = functools.partial(procedure, *variables)
        checkpointed = nn.utils.checkpoint(nn.Sequential(*variables), step)
        return mx.vjp(checkpointed, [array], [mx.ones_like(array)])[0][0]
