"""Layers and models that hold given values, for the routes that find and report them again."""

import keras
from keras import layers, optimizers

from varspec.protocol.operations import Array, Module, Opaque, Variable

from .optimizers import prepared


class Keeping(keras.Layer):  # type: ignore[misc]
    """Holds a variable, and passes its input on."""

    def __init__(self, w: Variable, **options: Opaque) -> None:
        super().__init__(**options)
        self.w = w

    def call(self, inputs: Array) -> Array:
        return inputs

    def compute_output_shape(self, shape: Opaque) -> Opaque:
        return shape


class Giving(Keeping):
    """Gives its variable's value, whatever the input."""

    def call(self, inputs: Array) -> Array:
        return self.w.value


def functional(layer: Module, **options: Opaque) -> Module:
    inputs = keras.Input((3,))
    return keras.Model(inputs, layer(inputs), **options)


def dense_with(kernel: Variable, name: str, **options: Opaque) -> Module:
    layer = layers.Dense(3, use_bias=False, kernel_initializer="zeros", name=name, **options)
    layer.build((None, 2))
    layer.set_weights([kernel])
    return layer


def side_by_side(*members: Module) -> Module:
    inputs = keras.Input((2,))
    return keras.Model(inputs, [member(inputs) for member in members])


def with_momentum(model: Module, slot: Variable) -> Module:
    """Compiled, as after some training. The last of its optimizer's slots has this value."""
    model.compile(prepared(optimizers.SGD(0.5, 0.5), model), jit_compile=False)
    model.optimizer.variables[-1].assign(slot)
    return model


def plain(values: Opaque) -> Opaque:
    """A variable or an array, or lists of them, as lists of numbers."""
    if isinstance(values, list):
        return [plain(each) for each in values]
    return keras.ops.convert_to_numpy(values).tolist()
