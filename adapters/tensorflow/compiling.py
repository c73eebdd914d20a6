"""Compiled functions, and the transformations that carry state."""

import functools

import tensorflow as tf

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Procedure, Variable

from .variables import Variables


class Compiling(Variables):
    @since("1.1")
    def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
        return functools.partial(self.jit(procedure), *variables)

    @since("1.1")
    def compile__xla(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
        return functools.partial(self.jit__xla(procedure), *variables)

    @since("1.1")
    def jit(self, procedure: Procedure) -> Opaque:
        # AutoGraph rewrites branches, for which it needs the source. A procedure has neither.
        return tf.function(procedure, autograph=False)

    @since("1.1")
    def jit__xla(self, procedure: Procedure) -> Opaque:
        return tf.function(procedure, autograph=False, jit_compile=True)

    @since("1.1")
    def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
        return compiled(*arrays)

    @since("1.1")
    def transform__cond(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        def branch(is_taken: Array) -> Array:
            taken = functools.partial(procedure, *variables)
            return tf.cond(is_taken, lambda: taken(array), lambda: taken(-array))

        # Outside a graph, it would only call one of the two.
        return self.jit(branch)(tf.constant(True))

    @since("1.1")
    def transform__recompute_grad(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        with tf.GradientTape() as tape:
            tape.watch(array)
            result = tf.recompute_grad(lambda array: procedure(*variables, array))(array)
        tape.gradient(result, array)
        return result

    @since("1.1")
    def loop(
        self, procedure: Procedure, variables: list[Variable], array: Array, count: int
    ) -> Array:
        def turn(n: Array, array: Array) -> tuple[Array, Array]:
            return n + 1, procedure(*variables, array)

        return self.jit(lambda: tf.while_loop(lambda n, _: n < count, turn, (0, array))[1])()
