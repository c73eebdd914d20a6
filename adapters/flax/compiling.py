"""Compiled functions."""

import functools
import inspect

from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Procedure, Variable

from .variables import RELEASE, Variables

# Each transformation has a second implementation, which takes its arguments for trees.
HAS_TREE_MODE = (
    hasattr(nnx, "while_loop") and "graph" in inspect.signature(nnx.while_loop).parameters
)
# A third keeps ties, as the first does, but carries only values back out.
VALUES_ONLY = {"graph": True, "graph_updates": False}


class Compiling(Variables):
    @since("1.1")
    def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
        return functools.partial(nnx.jit(procedure), *variables)

    @since("1.1")
    def jit(self, procedure: Procedure) -> Opaque:
        return nnx.jit(procedure)

    @since("1.1")
    def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
        return compiled(*arrays)

    if HAS_TREE_MODE:

        @since("1.1")
        def compile__donating(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
            jitted = nnx.jit(procedure, donate_argnums=range(len(variables)), graph=False)
            return functools.partial(jitted, *variables)

    if hasattr(nnx, "cached_partial"):

        @since("1.1")
        def compile__cached_partial(
            self, procedure: Procedure, variables: list[Variable]
        ) -> Opaque:
            jitted = nnx.jit(lambda held, *arrays: procedure(*held, *arrays))
            return nnx.cached_partial(jitted, nnx.List(variables))

    if RELEASE >= (0, 12, 6):

        @since("1.1")
        def compile__jit_partial(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
            return nnx.jit_partial(procedure, *variables, graph_updates=False)

        @since("1.1")
        def jit__no_graph_updates(self, procedure: Procedure) -> Opaque:
            return nnx.jit(procedure, graph_updates=False)
