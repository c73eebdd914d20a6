"""Keras's own layers and models, and the ways to copy them."""

import pickle
import random
import tempfile

import keras
import numpy as np
from keras import layers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque

from .stateful_layers import StatefulLayers


class Custom(keras.Model):  # type: ignore[misc]
    """Has no `build`, so a copy of it is built by a trial call."""

    def __init__(self, **options: Opaque) -> None:
        super().__init__(**options)
        self.dense = _dense()
        self.offset = self.add_weight((2, 3))  # These two have the default initializers.
        self.count = self.add_weight(dtype="int32", trainable=False)

    def call(self, batch: Array) -> Array:
        return self.dense(batch) + self.offset


def _dense(**options: Opaque) -> Module:
    return layers.Dense(3, kernel_initializer="zeros", **options)


def _drawn(layer: Module) -> Module:
    """Built, with weights of its own. JAX would compile a random initializer for each shape."""
    layer(keras.ops.ones((2, 3)))
    layer.set_weights([np.random.uniform(1, 2, w.shape) for w in layer.weights])
    return layer


def _reloaded(model: Module, name: str) -> Module:
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/{name}")
        return keras.saving.load_model(f"{folder}/{name}", {"Custom": Custom})


def _exact(model: Module) -> Module:
    """Each column of a kernel has one value, so that quantising it loses nothing."""
    model.set_weights([np.tile(np.random.uniform(1, 2, 3), (3, 1)) for _ in model.weights])
    return model


def _quantized(mode: str) -> Module:
    layer = _drawn(_dense())
    # The largest row sets the scales. If it were drawn, they would survive rounding only by chance.
    layer.kernel.assign(np.vstack([np.full(3, 2.0), layer.get_weights()[0][1:]]))
    layer.bias.trainable = False  # So a listing shows any other weight that is trainable.
    layer.quantize(mode)
    return keras.Sequential([keras.Input((3,)), layer])


class StockLayers(StatefulLayers):
    @since("1.1")
    def reset__seeds(self) -> None:
        """An example then draws the same weights in every run. Keras seeds itself from `random`."""
        random.seed(0)
        np.random.seed(0)

    @since("1.1")
    def stock_layer__adapted(self) -> Module:
        layer = layers.Normalization()
        layer.adapt(np.random.uniform(1, 2, (2, 3)))
        return keras.Sequential([keras.Input((3,)), layer])

    @since("1.1")
    def stock_layer__functional(self) -> Module:
        inputs, shared = keras.Input((3,)), _dense()
        rows = layers.Reshape((1, 3))(shared(shared(inputs)))
        frozen = layers.Conv1D(3, 1, kernel_initializer="zeros", trainable=False)
        return _drawn(keras.Model(inputs, frozen(rows)))

    @since("1.1")
    def convert_layer__functional(self, layer: Module) -> Module:
        return pickle.loads(pickle.dumps(layer))

    @since("1.1")
    def stock_layer__sequential(self) -> Module:
        model = keras.Sequential([keras.Input((3,)), _dense(trainable=False)])
        model.add(_dense(trainable=False))
        return _drawn(model)

    @since("1.1")
    def convert_layer__sequential(self, layer: Module) -> Module:
        layer.add(_dense())
        layer.pop()
        return layer

    @since("1.1")
    def stock_layer__custom(self) -> Module:
        model = Custom()
        _drawn(model.dense)
        model(keras.ops.ones((2, 3)))
        return model

    @since("1.1")
    def convert_layer__custom(self, layer: Module) -> Module:
        return _reloaded(layer, "model.keras")

    @since("1.1")
    def stock_layer__legacy(self) -> Module:
        normalization = layers.BatchNormalization(momentum=0.5)
        inner = keras.Sequential([normalization, _dense(trainable=False), _dense()])
        return _drawn(keras.Sequential([keras.Input((3,)), inner, _dense()]))

    @since("1.1")
    def convert_layer__legacy(self, layer: Module) -> Module:
        return _reloaded(layer, "model.h5")

    @since("1.1")
    def stock_layer__convolution(self) -> Module:
        convolution = layers.Conv1D(3, 1, use_bias=False, kernel_initializer="zeros")
        return _drawn(keras.Sequential([keras.Input((3,)), layers.Reshape((1, 3)), convolution]))

    @since("1.1")
    def convert_layer__convolution(self, layer: Module) -> Module:
        layer.layers[-1].enable_lora(2, a_initializer="ones")
        return layer

    @since("1.1")
    def stock_layer__int8(self) -> Module:
        return _quantized("int8")

    @since("1.1")
    def convert_layer__int8(self, layer: Module) -> Module:
        layer.layers[0].enable_lora(2, a_initializer="ones")
        return _reloaded(layer, "model.keras")

    if hasattr(keras.quantizers, "Int8QuantizationConfig"):

        @since("1.1")
        def stock_layer__quantizable(self) -> Module:
            einsum = layers.EinsumDense("ab,bc->ac", 3, kernel_initializer="zeros")
            return _exact(keras.Sequential([keras.Input((3,)), _dense(use_bias=False), einsum]))

        @since("1.1")
        def convert_layer__quantizable(self, layer: Module) -> Module:
            weights_only = keras.quantizers.Int8QuantizationConfig(activation_quantizer=None)
            layer.quantize(config=weights_only)
            return _reloaded(layer, "model.keras")
