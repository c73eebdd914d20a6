"""Accumulating and partial writes, hooks, and computed weights."""

import contextlib
from collections.abc import Iterator

import keras

from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Function,
    Module,
    Opaque,
    Variable,
)

from .variables import Variables, holding


@contextlib.contextmanager
def _keeping_64_bits() -> Iterator[None]:
    """By default Keras caps the result of each operation to 32 bits, as it documents."""
    if not hasattr(keras.config, "set_x64_mode"):
        yield
        return
    mode = keras.config.x64_mode()
    keras.config.set_x64_mode("explicit_x64")
    try:
        yield
    finally:
        keras.config.set_x64_mode(mode)


def built(layer: Module, matrix: Array) -> Module:
    layer.build((None, matrix.shape[0]))
    layer.set_weights([matrix])
    return layer


def with_lora(layer: Module, v: Variable) -> Module:
    built(layer, v).enable_lora(2, lora_alpha=3, a_initializer="ones")
    return layer


class Updates(Variables):
    @since("1.1")
    def add_to(self, v: Variable, array: Array) -> Variable:
        with _keeping_64_bits():
            v.assign_add(array)
        return v

    @since("1.1")
    def add_to__optimizer(self, v: Variable, array: Array) -> Variable:
        with _keeping_64_bits():
            keras.optimizers.SGD().assign_add(v, array)
        return v

    @since("1.1")
    def subtract_from(self, v: Variable, array: Array) -> Variable:
        with _keeping_64_bits():
            v.assign_sub(array)
        return v

    @since("1.1")
    def subtract_from__optimizer(self, v: Variable, array: Array) -> Variable:
        with _keeping_64_bits():
            keras.optimizers.SGD().assign_sub(v, array)
        return v

    if keras.backend.backend() == "torch":

        @since("1.1")
        def buffer_of(self, v: Variable) -> Opaque:
            return v.value.untyped_storage()

    @since("1.1")
    def constrained__attribute(self, array: Array, function: Function) -> Variable:
        v = keras.Variable(array)
        v.constraint = function
        return v

    @since("1.1")
    def constrained__add_weight(self, array: Array, function: Function) -> Variable:
        v = keras.Layer().add_weight(shape=array.shape, initializer="zeros", constraint=function)
        v.assign(array)
        return v

    @since("1.1")
    def constrained__layer(self, array: Array, function: Function) -> Variable:
        layer = keras.layers.Dense(array.shape[1], use_bias=False, kernel_constraint=function)
        return built(layer, array).kernel

    @since("1.1")
    def regularized__attribute(self, array: Array, function: Function) -> Opaque:
        v = keras.Variable(array)
        v.regularizer = function
        return holding(w=v)

    @since("1.1")
    def regularized__layer(self, array: Array, function: Function) -> Opaque:
        layer = keras.layers.Dense(array.shape[1], use_bias=False, kernel_regularizer=function)
        return keras.Sequential([built(layer, array)])

    @since("1.1")
    def penalty(self, holder: Opaque) -> Array:
        return sum(holder.losses, keras.ops.zeros(()))

    @since("1.1")
    def factorize__dense(self, v: Variable) -> Opaque:
        return with_lora(keras.layers.Dense(v.shape[1], use_bias=False), v)

    @since("1.1")
    def factorize__einsum(self, v: Variable) -> Opaque:
        return with_lora(keras.layers.EinsumDense("ab,bc->ac", v.shape[1]), v)

    @since("1.1")
    def factorize__embedding(self, v: Variable) -> Opaque:
        return with_lora(keras.layers.Embedding(*v.shape), v)

    @since("1.1")
    def weight_of(self, holder: Opaque) -> Variable:
        return holder.embeddings if isinstance(holder, keras.layers.Embedding) else holder.kernel

    @since("1.1")
    def sources(self, holder: Opaque) -> list[Variable]:
        return holder.weights

    @since("1.1")
    def assign_weight(self, holder: Opaque, array: Array) -> Opaque:
        holder.load_own_variables({"0": array})
        return holder

    @since("1.1")
    def duplicate(self, holder: Opaque) -> Opaque:
        store: dict[str, Array] = {}
        holder.save_own_variables(store)
        twin = type(holder).from_config(holder.get_config())
        twin.build_from_config(holder.get_build_config())
        twin.load_own_variables(store)
        return twin
