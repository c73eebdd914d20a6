"""A variable in the place of an array."""

import collections
import contextlib
from collections.abc import Iterator

import keras
import numpy as np

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Context, Function, Opaque, Values, Variable

from .compiling import Calling
from .variables import Variables, autocast, holding

if keras.backend.backend() == "jax":
    import jax.numpy as jnp
elif keras.backend.backend() == "tensorflow":
    import tensorflow as tf
elif keras.backend.backend() == "torch":
    import torch


class Reading(keras.Layer):  # type: ignore[misc]
    """A layer whose call gives a variable's value, in the precision that the layer sets."""

    def __init__(self, v: Variable, **options: Opaque) -> None:
        super().__init__(**options)
        self.v = v

    def call(self, inputs: None) -> Array:
        return self.v.value


@contextlib.contextmanager
def _global_policy(name: str) -> Iterator[None]:
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(name)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def _blank(like: Variable, dtype: str | None) -> Variable:
    return keras.Variable("zeros", like.shape, dtype or like.dtype, trainable=False, autocast=False)


class AsValues(Variables):
    @since("1.1")
    def result_values(self, result: Opaque) -> Values:
        return keras.ops.convert_to_numpy(result)

    @since("1.1")
    def from_number(self, number: float) -> Variable:
        return keras.Variable(number)

    @since("1.1")
    def convert__to_tensor(self, v: Variable, dtype: str | None) -> Opaque:
        return keras.ops.convert_to_tensor(v, dtype)

    @since("1.1")
    def convert__cast(self, v: Variable, dtype: str | None) -> Opaque:
        return keras.ops.cast(v, dtype or v.dtype)

    @since("1.1")
    def convert__array(self, v: Variable, dtype: str | None) -> Opaque:
        return keras.ops.array(v, dtype)

    @since("1.1")
    def convert__asarray(self, v: Variable, dtype: str | None) -> Opaque:
        return np.asarray(v, dtype)

    @since("1.1")
    def convert__numpy(self, v: Variable) -> Opaque:
        return v.numpy()

    @since("1.1")
    def convert__assigned(self, v: Variable, dtype: str | None) -> Opaque:
        return _blank(v, dtype).assign(v)

    @since("1.1")
    def convert__added(self, v: Variable) -> Opaque:
        return keras.ops.convert_to_tensor(_blank(v, None).assign_add(v))

    @since("1.1")
    def convert__scope(self, v: Variable, dtype: str | None) -> Opaque:
        with keras.StatelessScope([(target := _blank(v, dtype), v)]):
            return target.value

    @since("1.1")
    def convert__scope_write(self, v: Variable, dtype: str | None) -> Opaque:
        target = _blank(v, dtype)
        with keras.StatelessScope():
            target.assign(v.numpy())
            return target.value

    @since("1.1")
    def convert__tree(self, v: Variable) -> Opaque:
        ordered = collections.OrderedDict(b=[0.0, v], a=0.0)
        held = holding(held={"b": ordered, "a": 0.0}).held
        return keras.tree.map_structure(keras.ops.convert_to_tensor, held)["b"]["b"][1]

    @since("1.1")
    def convert__layer(self, v: Variable) -> Opaque:
        return Reading(v)(None)

    @since("1.1")
    def convert__inner_layer(self, v: Variable) -> Opaque:
        return Calling(Reading(v, dtype="float32"), lambda inner: inner(None))([])

    @since("1.1")
    def convert__layer_without_autocast(self, v: Variable) -> Opaque:
        return Reading(v, autocast=False)(None)

    if keras.backend.backend() == "jax":

        @since("1.1")
        def convert__backend(self, v: Variable) -> Opaque:
            return jnp.asarray(v)

        @since("1.1")
        def convert__stop_gradient(self, v: Variable) -> Opaque:
            return keras.ops.stop_gradient(v)

        @since("1.1")
        def convert__custom_gradient(self, v: Variable) -> Opaque:
            return keras.ops.custom_gradient(lambda a: (a, lambda upstream: upstream))(v)

    elif keras.backend.backend() == "tensorflow":

        @since("1.1")
        def convert__backend(self, v: Variable) -> Opaque:
            return tf.convert_to_tensor(v)

    elif keras.backend.backend() == "torch":

        @since("1.1")
        def convert__backend(self, v: Variable) -> Opaque:
            return torch.clone(v)

        @since("1.1")
        def convert__backend_keyword(self, v: Variable) -> Opaque:
            return torch.clone(input=v)

    @since("1.1")
    def read_through(self, array: Array, function: Function) -> Variable:
        class Computed(keras.Variable):  # type: ignore[misc]
            @property
            def value(self) -> Array:
                return function(super().value)

        return Computed(array, trainable=False)

    @since("1.1")
    def precision(self, dtype: str | None) -> Context:
        return autocast(dtype)

    @since("1.1")
    def precision__policy(self, dtype: str | None) -> Context:
        return _global_policy(f"mixed_{dtype}" if dtype else "float32")

    @since("1.1")
    def full_precision__variable(self, array: Array) -> Variable:
        return keras.Variable(array, autocast=False)

    @since("1.1")
    def full_precision__add_weight(self, array: Array) -> Variable:
        v = keras.Layer().add_weight(shape=array.shape, initializer="zeros", autocast=False)
        v.assign(array)
        return v

    @since("1.1")
    def full_precision__add_variable(self, array: Array) -> Variable:
        v = keras.Layer().add_variable(array.shape, "zeros", autocast=False)
        v.assign(array)
        return v

    @since("1.1")
    def full_precision__normalization(self, array: Array) -> Variable:
        layer = keras.layers.LayerNormalization((1, 2), dtype="mixed_float16")
        layer.build((None, *array.shape))
        layer.gamma.assign(array)
        return layer.gamma

    @since("1.1")
    def from_number__add_weight(self, number: float) -> Variable:
        return keras.Layer().add_weight(initializer=keras.initializers.Constant(number))

    @since("1.1")
    def from_number__rate(self, number: float) -> Variable:
        return keras.optimizers.SGD(number).learning_rate

    @since("1.1")
    def from_number__first_scale(self, number: float) -> Variable:
        optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(), number)
        optimizer = type(optimizer).from_config(optimizer.get_config())
        optimizer.build([])
        return optimizer.dynamic_scale

    @since("1.1")
    def from_number__first_accumulator(self, number: float) -> Variable:
        config = keras.optimizers.Adagrad(initial_accumulator_value=number).get_config()
        optimizer = keras.optimizers.Adagrad.from_config(config)
        optimizer.build([keras.Variable(0.0)])
        return optimizer.variables[-1]
