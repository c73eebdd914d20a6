"""Layers and metrics that change their own variables."""

import keras
from keras import layers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Values

from .variables import Variables


def _built(layer: Opaque) -> Opaque:
    layer.build((2, 3))
    return layer


def _as_values(arrays: list[Array]) -> list[Values]:
    return [keras.ops.convert_to_numpy(array) for array in arrays]


class StatefulLayers(Variables):
    @since("1.1")
    def stateful_layer__normalization(self) -> Opaque:
        return _built(layers.BatchNormalization(momentum=0.5))

    @since("1.1")
    def stateful_layer__dropout(self) -> Opaque:
        return layers.Dropout(0.5, seed=1)

    @since("1.1")
    def stateful_layer__frozen(self) -> Opaque:
        return self.stateful_layer__normalization()

    @since("1.1")
    def stateful_layer__nested(self) -> Opaque:
        inner = keras.Sequential([layers.Dropout(0.25, seed=1), layers.GaussianNoise(1.0, seed=2)])
        return _built(keras.Sequential([layers.BatchNormalization(momentum=0.5), inner]))

    @since("1.1")
    def stateful_layer__metric(self) -> Opaque:
        return keras.metrics.Mean()

    if keras.backend.backend() in ("jax", "tensorflow", "torch"):

        @since("1.1")
        def stateful_layer__trainer(self) -> Opaque:
            model = _built(keras.Sequential([layers.BatchNormalization(momentum=0.5)]))
            model.compile("sgd", "mse")
            return model

        @since("1.1")
        def train_layer__trainer(self, layer: Opaque, batch: Array) -> None:
            layer.train_on_batch(batch, batch)

        @since("1.1")
        def evaluate_layer__trainer(self, layer: Opaque, batch: Array) -> None:
            layer.test_on_batch(batch, batch)

    @since("1.1")
    def layer_state(self, layer: Opaque) -> list[Values]:
        return [v.numpy() for v in layer.non_trainable_variables]

    @since("1.1")
    def layer_state__metric(self, layer: Opaque) -> list[Values]:
        return [v.numpy() for v in layer.variables]

    @since("1.1")
    def train_layer(self, layer: Opaque, batch: Array) -> None:
        layer(batch, training=True)

    @since("1.1")
    def train_layer__metric(self, layer: Opaque, batch: Array) -> None:
        layer(batch)

    @since("1.1")
    def evaluate_layer(self, layer: Opaque, batch: Array) -> None:
        layer(batch)

    @since("1.1")
    def evaluate_layer__frozen(self, layer: Opaque, batch: Array) -> None:
        layer.trainable = False  # As documented, it then runs as in evaluation.
        layer(batch, training=True)
        layer.trainable = True

    @since("1.1")
    def evaluate_layer__metric(self, layer: Opaque, batch: Array) -> None:
        layer.result()
        layer.stateless_result(layer.stateless_reset_state())

    @since("1.1")
    def train_layer_stateless(self, layer: Opaque, batch: Array) -> list[Values]:
        _, state = layer.stateless_call(
            layer.trainable_variables, layer.non_trainable_variables, batch, training=True
        )
        return _as_values(state)

    @since("1.1")
    def train_layer_stateless__metric(self, layer: Opaque, batch: Array) -> list[Values]:
        return _as_values(layer.stateless_update_state(layer.variables, batch))

    @since("1.1")
    def reset_layer_state__metric(self, layer: Opaque) -> None:
        layer.reset_state()
