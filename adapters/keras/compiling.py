"""Compiled and stateless functions."""

import functools

import keras

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Procedure, Variable

from .variables import Variables

if keras.backend.backend() == "tensorflow":
    import tensorflow as tf
elif keras.backend.backend() == "torch":
    import torch


class Compiling(Variables):
    if keras.backend.backend() == "tensorflow":

        @since("1.1")
        def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
            # As arguments, Keras's variables would arrive as tensors.
            return tf.function(lambda *arrays: procedure(*variables, *arrays), autograph=False)

    elif keras.backend.backend() == "torch":

        @since("1.1")
        def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
            compiled = torch.compile(procedure, backend="eager", fullgraph=True)
            return functools.partial(compiled, *variables)

    if keras.backend.backend() in ("tensorflow", "torch"):

        @since("1.1")
        def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
            return compiled(*arrays)
