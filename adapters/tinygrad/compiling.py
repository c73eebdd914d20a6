"""Compiled functions."""

import functools

from tinygrad import TinyJit

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Procedure, Variable

from .variables import Variables


class Compiling(Variables):
    @since("1.1")
    def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
        return TinyJit(functools.partial(procedure, *variables))

    @since("1.1")
    def jit(self, procedure: Procedure) -> Opaque:
        return TinyJit(procedure)

    @since("1.1")
    def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
        return compiled(*arrays)
