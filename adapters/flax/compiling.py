"""Compiled and stateless functions."""

import functools

from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Opaque,
    Procedure,
    Variable,
)

from .variables import Variables


class Compiling(Variables):
    @since("1.1")
    def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
        return functools.partial(nnx.jit(procedure), *variables)

    @since("1.1")
    def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
        return compiled(*arrays)
