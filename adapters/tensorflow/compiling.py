"""Compiled and stateless functions."""

import functools

import tensorflow as tf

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
        # AutoGraph rewrites branches, for which it needs the source. A procedure has neither.
        return functools.partial(tf.function(procedure, autograph=False), *variables)

    @since("1.1")
    def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
        return compiled(*arrays)
