"""Compiled and stateless functions."""

import functools
import operator

import keras

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Procedure, Variable

from .variables import Variables

if keras.backend.backend() == "jax":
    import jax
elif keras.backend.backend() == "tensorflow":
    import tensorflow as tf
elif keras.backend.backend() == "torch":
    import torch


class Calling(keras.Layer):  # type: ignore[misc]
    """A layer whose call is a procedure of its child."""

    def __init__(self, child: Module, procedure: Procedure) -> None:
        super().__init__()
        self.child, self.procedure, self.built = child, procedure, True

    def call(self, arrays: list[Array]) -> Opaque:
        return self.procedure(self.child, *arrays)


class Measuring(keras.Metric):  # type: ignore[misc]
    """A metric over these variables, whose update is a procedure of no arguments."""

    def __init__(self, variables: list[Variable], procedure: Procedure) -> None:
        super().__init__()
        self.held, self.procedure = variables, procedure

    def update_state(self, results: list[Opaque]) -> None:
        results.append(self.procedure())


def named(module: Module, keys: Opaque) -> dict[str, Variable]:
    return {key: operator.attrgetter(key)(module) for key in keys}


class Compiling(Variables):
    if keras.backend.backend() == "jax":

        @since("1.1")
        def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
            def stateless(values: list[Array], *arrays: Array) -> tuple[Array, list[Array]]:
                with keras.StatelessScope(list(zip(variables, values, strict=True))) as scope:
                    result = procedure(*variables, *arrays)
                return result, [scope.get_current_value(v) for v in variables]

            def step(jitted: Procedure, *arrays: Array) -> Array:
                result, values = jitted([v.value for v in variables], *arrays)
                for v, value in zip(variables, values, strict=True):
                    v.assign(value)
                return result

            return functools.partial(step, jax.jit(stateless))

    elif keras.backend.backend() == "tensorflow":

        @since("1.1")
        def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
            # As arguments, Keras's variables would arrive as tensors.
            return tf.function(lambda *arrays: procedure(*variables, *arrays), autograph=False)

    elif keras.backend.backend() == "torch":

        @since("1.1")
        def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
            return functools.partial(self.jit(procedure), *variables)

        @since("1.1")
        def jit(self, procedure: Procedure) -> Opaque:
            return torch.compile(procedure, backend="eager", fullgraph=True)

    if keras.backend.backend() in ("jax", "tensorflow", "torch"):

        @since("1.1")
        def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
            return compiled(*arrays)

        if hasattr(keras, "remat"):

            @since("1.1")
            def transform__remat(
                self, procedure: Procedure, variables: list[Variable], array: Array
            ) -> Array:
                # Keras has no gradients of its own, with which to make the backward pass.
                return keras.remat(lambda array: procedure(*variables, array))(array)

    @since("1.1")
    def call_stateless__scope(
        self, module: Module, mapping: dict[str, Array], procedure: Procedure, arrays: list[Array]
    ) -> list[Opaque]:
        variables = named(module, mapping)
        with keras.StatelessScope([(v, mapping[key]) for key, v in variables.items()]) as scope:
            result = procedure(module, *arrays)
        return [result, {key: scope.get_current_value(v) for key, v in variables.items()}]

    @since("1.1")
    def call_stateless__layer(
        self, module: Module, mapping: dict[str, Array], procedure: Procedure, arrays: list[Array]
    ) -> list[Opaque]:
        keys = {id(v): key for key, v in named(module, mapping).items()}
        live = [keys[id(v)] for v in module.trainable_variables if id(v) in keys]
        frozen = [keys[id(v)] for v in module.non_trainable_variables if id(v) in keys]
        result, values = Calling(module, procedure).stateless_call(
            [mapping[key] for key in live], [mapping[key] for key in frozen], arrays
        )
        return [result, dict(zip(frozen, values, strict=True))]

    @since("1.1")
    def call_stateless__metric(
        self, module: Module, mapping: dict[str, Array], procedure: Procedure, arrays: list[Array]
    ) -> list[Opaque]:
        variables, results = named(module, mapping), list[Opaque]()
        metric = Measuring(list(variables.values()), lambda: procedure(module, *arrays))
        values = metric.stateless_update_state(list(mapping.values()), results)
        return [*results, dict(zip(variables, values, strict=True))]
