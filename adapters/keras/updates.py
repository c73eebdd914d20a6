"""Accumulating and partial writes, hooks, and computed weights."""

import contextlib
import copy
import pickle
import tempfile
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

from .compiling import Calling
from .variables import Variables, holding


@contextlib.contextmanager
def _keeping_64_bits() -> Iterator[None]:
    """By default Keras caps the result of each operation to 32 bits, as it documents."""
    # On JAX the switch would outlast the block, and pluggable backends refuse it.
    has_switch = keras.backend.backend() in ("numpy", "tensorflow", "torch")
    if not has_switch or not hasattr(keras.config, "set_x64_mode"):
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
    layer.trainable = v.trainable
    built(layer, v).enable_lora(2, lora_alpha=3, a_initializer="ones")
    return layer


def _normalization(matrix: Array, **options: Opaque) -> Module:
    """A layer whose one weight, its scale or else its offset, is the matrix."""
    layer = keras.layers.LayerNormalization((1, 2), **options)
    layer.build((None, *matrix.shape))
    layer.set_weights([matrix])
    return layer


def _input_for(layer: Module) -> Opaque:
    return keras.Input(layer.get_build_config()["input_shape"][1:])


def _cloned(model: Module, holder: Module) -> Module:
    """`clone_model` makes new weights, and leaves their values to the caller."""
    twin = keras.models.clone_model(model).get_layer(holder.name)
    twin.set_weights(holder.get_weights())
    return twin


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
    def constrained__add_variable(self, array: Array, function: Function) -> Variable:
        v = keras.Layer().add_variable(array.shape, "zeros", constraint=function)
        v.assign(array)
        return v

    @since("1.1")
    def constrained__layer(self, array: Array, function: Function) -> Variable:
        layer = keras.layers.Dense(array.shape[1], use_bias=False, kernel_constraint=function)
        return built(layer, array).kernel

    @since("1.1")
    def constrained__einsum(self, array: Array, function: Function) -> Variable:
        layer = keras.layers.EinsumDense("ab,bc->ac", array.shape[1], kernel_constraint=function)
        return built(layer, array).kernel

    @since("1.1")
    def constrained__embedding(self, array: Array, function: Function) -> Variable:
        layer = keras.layers.Embedding(*array.shape, embeddings_constraint=function, weights=array)
        return layer.embeddings

    @since("1.1")
    def constrained__normalization(self, array: Array, function: Function) -> Variable:
        return _normalization(array, center=False, gamma_constraint=function).gamma

    @since("1.1")
    def regularized__attribute(self, array: Array, function: Function) -> Opaque:
        v = keras.Variable(array)
        v.regularizer = function
        return holding(w=v)

    @since("1.1")
    def regularized__add_variable(self, array: Array, function: Function) -> Opaque:
        layer = keras.Layer()
        layer.add_variable(array.shape, "zeros", regularizer=function).assign(array)
        return layer

    @since("1.1")
    def regularized__layer(self, array: Array, function: Function) -> Opaque:
        layer = keras.layers.Dense(array.shape[1], use_bias=False, kernel_regularizer=function)
        return keras.Sequential([built(layer, array)])

    @since("1.1")
    def regularized__beside_a_bias(self, array: Array, function: Function) -> Opaque:
        layer = keras.layers.Dense(
            array.shape[1], bias_initializer="ones", kernel_regularizer=function
        )
        layer.build((None, array.shape[0]))
        layer.kernel.assign(array)
        return layer

    @since("1.1")
    def regularized__embedding(self, array: Array, function: Function) -> Opaque:
        layer = built(keras.layers.Embedding(*array.shape, embeddings_regularizer=function), array)
        return holding(encoder=holding(table=layer), decoder=holding(table=layer))

    @since("1.1")
    def regularized__normalization(self, array: Array, function: Function) -> Opaque:
        return _normalization(array, scale=False, beta_regularizer=function)

    @since("1.1")
    def penalty(self, holder: Opaque) -> Array:
        return sum(holder.losses, keras.ops.zeros(()))

    @since("1.1")
    def penalty__stateless(self, holder: Opaque) -> Array:
        *_, losses = Calling(holder, lambda _: None).stateless_call(
            holder.trainable_variables, holder.non_trainable_variables, [], return_losses=True
        )
        return sum(losses, keras.ops.zeros(()))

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
    def base_of(self, holder: Opaque) -> Variable:
        return next(v for v in holder.weights if not v.name.startswith("lora"))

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

    @since("1.1")
    def duplicate__deepcopy(self, holder: Opaque) -> Opaque:
        return copy.deepcopy(holder)

    @since("1.1")
    def duplicate__pickle(self, holder: Opaque) -> Opaque:
        model = keras.Sequential([_input_for(holder), holder])
        return pickle.loads(pickle.dumps(model)).layers[0]

    @since("1.1")
    def duplicate__clone_sequential(self, holder: Opaque) -> Opaque:
        model = keras.Sequential([_input_for(holder), holder], trainable=holder.trainable)
        return _cloned(model, holder)

    @since("1.1")
    def duplicate__clone_functional(self, holder: Opaque) -> Opaque:
        inputs = [_input_for(holder), _input_for(holder)]
        return _cloned(keras.Model(inputs, [holder(each) for each in inputs]), holder)

    @since("1.1")
    def duplicate__clone_recursive(self, holder: Opaque) -> Opaque:
        inner = keras.Sequential([_input_for(holder), holder], trainable=holder.trainable)
        inputs = _input_for(holder)
        clone = keras.models.clone_model(keras.Model(inputs, inner(inputs)), recursive=True)
        twin = clone.get_layer(inner.name).get_layer(holder.name)
        twin.set_weights(holder.get_weights())
        return twin

    @since("1.1")
    def duplicate__load_model(self, holder: Opaque) -> Opaque:
        inputs = _input_for(holder)
        with tempfile.TemporaryDirectory() as folder:
            keras.Model(inputs, holder(inputs)).save(f"{folder}/model", zipped=False)
            return keras.saving.load_model(f"{folder}/model").get_layer(index=1)
