"""Compiled and stateless functions."""

import functools

import numpy as np

import varref
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Procedure, Values, Variable

from .variables import Variables


class Counter(varref.Module):
    """A layer that counts the rows on which it is trained."""

    def __init__(self) -> None:
        self.rows = varref.Buffer(np.zeros((), "float32"))

    def __call__(self, batch: Array, *, training: bool) -> Array:
        if training:
            self.rows.assign(self.rows + batch.shape[0])
        return batch


class Compiling(Variables):
    @since("1.1")
    def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
        return functools.partial(varref.compile(procedure), *variables)

    @since("1.1")
    def jit(self, procedure: Procedure) -> Opaque:
        return varref.compile(procedure)

    @since("1.1")
    def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
        return compiled(*arrays)

    @since("1.1")
    def transform(self, procedure: Procedure, variables: list[Variable], array: Array) -> Array:
        return varref.repeat(procedure, 1)(*variables, array)

    @since("1.1")
    def loop(
        self, procedure: Procedure, variables: list[Variable], array: Array, count: int
    ) -> Array:
        return varref.repeat(procedure, count)(*variables, array)

    @since("1.1")
    def call_stateless(
        self, module: Module, mapping: dict[str, Array], procedure: Procedure, arrays: list[Array]
    ) -> list[Opaque]:
        return list(varref.call_with(module, mapping, procedure, *arrays))

    @since("1.1")
    def split(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        return varref.split(module, *groups)

    @since("1.1")
    def stack(self, modules: list[Module]) -> dict[str, Variable]:
        return dict(varref.stack(modules))

    @since("1.1")
    def stateful_layer(self) -> Opaque:
        return Counter()

    @since("1.1")
    def layer_state(self, layer: Opaque) -> list[Values]:
        return [v.numpy() for v in layer.buffers()]

    @since("1.1")
    def train_layer(self, layer: Opaque, batch: Array) -> None:
        layer(batch, training=True)

    @since("1.1")
    def evaluate_layer(self, layer: Opaque, batch: Array) -> None:
        layer(batch, training=False)

    @since("1.1")
    def train_layer_stateless(self, layer: Opaque, batch: Array) -> list[Values]:
        _, state = varref.call_with(layer, layer.state_dict(), lambda f: f(batch, training=True))
        return [varref.to_numpy(array) for array in state.values()]
