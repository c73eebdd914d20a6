"""Traced functions."""

import functools

import megengine as mge

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Procedure, Variable

from .variables import Variables


class Compiling(Variables):
    @since("1.1")
    def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
        return mge.jit.trace(functools.partial(procedure, *variables))

    @since("1.1")
    def jit(self, procedure: Procedure) -> Opaque:
        return mge.jit.trace(procedure)

    @since("1.1")
    def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
        return compiled(*arrays)
