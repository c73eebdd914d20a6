"""Layers and metrics that change their own variables."""

import keras
from keras import layers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .variables import Variables


class Measuring(layers.Layer):  # type: ignore[misc]
    """Holds a metric, and passes its input on."""

    def __init__(self, **options: Opaque) -> None:
        super().__init__(**options)
        self.mean = keras.metrics.Mean()

    def call(self, batch: Array) -> Array:
        return batch


def _built(layer: Module) -> Module:
    layer.build((2, 3))
    return layer


def _as_values(arrays: list[Array]) -> list[Values]:
    return [keras.ops.convert_to_numpy(array) for array in arrays]


class StatefulLayers(Variables):
    @since("1.1")
    def stock_layer__normalization(self) -> Module:
        return _built(layers.BatchNormalization(momentum=0.5))

    @since("1.1")
    def stock_layer__dropout(self) -> Module:
        return _built(layers.Dropout(0.5, seed=1))

    @since("1.1")
    def stock_layer__nested(self) -> Module:
        inner = keras.Sequential([layers.Dropout(0.25, seed=1), layers.GaussianNoise(1.0, seed=2)])
        return _built(keras.Sequential([layers.BatchNormalization(momentum=0.5), inner]))

    @since("1.1")
    def stock_layer__metric(self) -> Module:
        return _built(Measuring())

    @since("1.1")
    def layer_state(self, layer: Module) -> list[Values]:
        return [v.numpy() for v in layer.non_trainable_variables]

    @since("1.1")
    def layer_state__metric(self, layer: Module) -> list[Values]:
        return [v.numpy() for v in layer.mean.variables]

    @since("1.1")
    def train_layer(self, layer: Module, batch: Variable) -> None:
        layer(batch, training=True)

    @since("1.1")
    def train_layer__metric(self, layer: Module, batch: Variable) -> None:
        layer.mean(batch)

    @since("1.1")
    def evaluate_layer(self, layer: Module, batch: Variable) -> None:
        layer(batch)

    @since("1.1")
    def evaluate_layer__metric(self, layer: Module, batch: Variable) -> None:
        layer.mean.result()
        layer.mean.stateless_result(layer.mean.stateless_reset_state())

    @since("1.1")
    def train_layer_stateless(self, layer: Module, batch: Variable) -> list[Values]:
        _, state = layer.stateless_call(
            layer.trainable_variables, layer.non_trainable_variables, batch.value, training=True
        )
        return _as_values(state)

    @since("1.1")
    def train_layer_stateless__metric(self, layer: Module, batch: Variable) -> list[Values]:
        return _as_values(layer.mean.stateless_update_state(layer.mean.variables, batch))

    @since("1.1")
    def reset_layer__metric(self, layer: Module) -> None:
        layer.mean.reset_state()

    if keras.backend.backend() in ("jax", "tensorflow", "torch"):

        @since("1.1")
        def stock_layer__trainer(self) -> Module:
            model = _built(keras.Sequential([layers.BatchNormalization(momentum=0.5)]))
            model.compile(keras.optimizers.SGD(0.0), "mse")  # The live weights are to stay.
            return model

        @since("1.1")
        def train_layer__trainer(self, layer: Module, batch: Variable) -> None:
            layer.train_on_batch(batch.value, batch.value)

        @since("1.1")
        def evaluate_layer__trainer(self, layer: Module, batch: Variable) -> None:
            layer.test_on_batch(batch.value, batch.value)
