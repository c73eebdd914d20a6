"""Layers and metrics that change their own variables."""

import keras
from keras import layers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .compiling import Calling
from .variables import Variables


class Totals(keras.Metric):  # type: ignore[misc]
    """A user's metric, with a variable of its own and a metric inside."""

    def __init__(self) -> None:
        super().__init__()
        self.total, self.mean = self.add_variable((2, 3), "zeros"), keras.metrics.Mean()

    def update_state(self, batch: Array) -> None:
        self.total.assign_add(batch)
        self.mean.update_state(batch)

    def result(self) -> Array:
        return self.mean.result()


class Measuring(layers.Layer):  # type: ignore[misc]
    """Holds a metric, and passes its input on."""

    def __init__(self, **options: Opaque) -> None:
        super().__init__(**options)
        self.totals = Totals()

    def call(self, batch: Array) -> Array:
        return batch


def _centering(params: Opaque, state: Opaque, inputs: Array, training: bool) -> Opaque:
    mean = (state["mean"] + inputs.mean(0)) / 2 if training else state["mean"]
    return (inputs - mean) * params["scale"], {"mean": mean}


def _built(layer: Module) -> Module:
    layer.build((2, 3))
    return layer


def _totals(model: Module) -> Opaque:
    return model.layers[0].layers[0].totals


def _compiled_normalization() -> Module:
    """Its live weights stay. It runs eagerly, since each new model would be compiled anew."""
    model = _built(keras.Sequential([layers.BatchNormalization(momentum=0.5)]))
    model.compile(keras.optimizers.SGD(0.0), "mse", run_eagerly=True)
    return model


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
        return _built(keras.Sequential([layers.Pipeline([Measuring()])]))

    @since("1.1")
    def stock_layer__noise(self) -> Module:
        noises = [layers.GaussianDropout(0.25, seed=1), layers.AlphaDropout(0.25, seed=2)]
        return _built(keras.Sequential(noises))

    @since("1.1")
    def stock_layer__recurrent(self) -> Module:
        options = {"kernel_initializer": "ones", "recurrent_initializer": "ones", "unroll": True}
        recurrent = layers.SimpleRNN(3, None, dropout=0.25, seed=1, stateful=True, **options)
        return _built(keras.Sequential([layers.Reshape((1, 3)), recurrent]))

    @since("1.1")
    def layer_state(self, layer: Module) -> list[Values]:
        return [v.numpy() for v in layer.non_trainable_variables]

    @since("1.1")
    def layer_state__metric(self, layer: Module) -> list[Values]:
        return [v.numpy() for v in layer.layers[0].metrics_variables]

    @since("1.1")
    def train_layer(self, layer: Module, batch: Variable) -> None:
        layer(batch, training=True)

    @since("1.1")
    def train_layer__metric(self, layer: Module, batch: Variable) -> None:
        _totals(layer)(batch.value)

    @since("1.1")
    def train_layer__recurrent(self, layer: Module, batch: Variable) -> None:
        layer(batch, training=True)

    @since("1.1")
    def evaluate_layer(self, layer: Module, batch: Variable) -> None:
        layer(batch)

    @since("1.1")
    def evaluate_layer__nested(self, layer: Module, batch: Variable) -> None:
        self.train_layer_stateless(layer, batch)
        layer(batch)
        # A call on symbols runs the layer to learn the shape of its output.
        Calling(layer, lambda inner, x: inner(x, training=True))([keras.Input(batch_shape=(2, 3))])

    @since("1.1")
    def evaluate_layer__metric(self, layer: Module, batch: Variable) -> None:
        metric = _totals(layer)
        metric.result()
        metric.stateless_result(metric.stateless_reset_state())

    @since("1.1")
    def evaluate_layer__recurrent(self, layer: Module, batch: Variable) -> None:
        layer.stateless_call(layer.trainable_variables, layer.non_trainable_variables, batch.value)

    @since("1.1")
    def train_layer_stateless(self, layer: Module, batch: Variable) -> list[Values]:
        _, state = layer.stateless_call(
            layer.trainable_variables, layer.non_trainable_variables, batch.value, training=True
        )
        return _as_values(state)

    @since("1.1")
    def train_layer_stateless__metric(self, layer: Module, batch: Variable) -> list[Values]:
        return _as_values(
            _totals(layer).stateless_update_state(_totals(layer).variables, batch.value)
        )

    @since("1.1")
    def reset_layer__metric(self, layer: Module) -> None:
        layer.reset_metrics()

    @since("1.1")
    def streams(self, seeds: dict[str, int]) -> Opaque:
        generators = {name: keras.random.SeedGenerator(seed) for name, seed in seeds.items()}
        return {name: type(g).from_config(g.get_config()) for name, g in generators.items()}

    @since("1.1")
    def draw(self, streams: Opaque, name: str) -> list[int]:
        return [int(keras.random.randint((), 0, 2**31 - 1, seed=streams[name]))]

    if keras.backend.backend() in ("jax", "tensorflow", "torch"):

        @since("1.1")
        def stock_layer__trainer(self) -> Module:
            return _compiled_normalization()

        @since("1.1")
        def train_layer__trainer(self, layer: Module, batch: Variable) -> None:
            layer.train_on_batch(batch.value, batch.value)

        @since("1.1")
        def evaluate_layer__trainer(self, layer: Module, batch: Variable) -> None:
            layer.test_on_batch(batch.value, batch.value)
            layer.evaluate(batch.numpy(), batch.numpy(), verbose=0)
            layer.predict(batch.numpy(), verbose=0)

    if keras.backend.backend() == "jax":

        @since("1.1")
        def stock_layer__jax(self) -> Module:
            params, state = {"scale": keras.ops.ones(3)}, {"mean": keras.ops.zeros(3)}
            return layers.JaxLayer(_centering, params=params, state=state)
