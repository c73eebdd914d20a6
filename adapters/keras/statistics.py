"""What metrics and normalising layers keep of their inputs."""

import keras
from keras import layers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values

from .variables import Variables, holding


class Normalizing(keras.Layer):  # type: ignore[misc]
    """Has no `build`, so its child is built by a trial call, which must leave no trace."""

    def __init__(self, child: Module) -> None:
        super().__init__()
        self.child = child

    def call(self, batch: Array, training: bool = False) -> Array:
        return self.child(batch, training=training)


class Wrapping(keras.Metric):  # type: ignore[misc]
    """A user's metric, all of whose state is in another."""

    def __init__(self) -> None:
        super().__init__(name="wrapping")
        self.parts = {"mean": keras.metrics.Mean(name="mean")}

    def update_state(self, batch: Array) -> None:
        self.parts["mean"].update_state(batch)

    def result(self) -> Array:
        return self.parts["mean"].result()


def _averaging(batches: list[Array]) -> Module:
    """A model with a metric that has been fed these."""
    model = holding(mean=Wrapping())
    model.compile("sgd")
    _mean_after(model, batches)
    return model


def _mean_after(model: Module, batches: list[Array]) -> dict[str, Values]:
    for batch in batches:
        model.mean.update_state(batch)
    return {"mean": keras.ops.convert_to_numpy(model.mean.result())}


def _moving(layer: Module, caller: Opaque, batches: list[Array]) -> dict[str, Values]:
    for batch in batches:
        caller(batch, training=True)
    return {"mean": layer.moving_mean.numpy(), "variance": layer.moving_variance.numpy()}


class Statistics(Variables):
    @since("1.1")
    def running_statistics__stateless(self, batches: list[Array]) -> dict[str, Values]:
        metric = _averaging(batches[-1:]).mean
        state = metric.stateless_reset_state()
        for batch in batches:
            state = metric.stateless_update_state(state, batch)
        return {"mean": keras.ops.convert_to_numpy(metric.stateless_result(state))}

    @since("1.1")
    def running_statistics__state_tree(self, batches: list[Array]) -> dict[str, Values]:
        first, resumed = _averaging(batches[:1]), _averaging(batches[-1:])
        resumed.set_state_tree(first.get_state_tree())
        return _mean_after(resumed, batches[1:])

    @since("1.1")
    def running_statistics__adapt(self, batches: list[Array]) -> dict[str, Values]:
        layer = layers.Normalization()
        layer.adapt(batches[0])  # A second call starts afresh.
        layer.adapt(keras.ops.concatenate(batches))
        return {"mean": layer.adapt_mean.numpy(), "variance": layer.adapt_variance.numpy()}

    @since("1.1")
    def moving_statistics__config(self, batches: list[Array], decay: float) -> dict[str, Values]:
        config = layers.BatchNormalization(momentum=decay).get_config()
        layer = layers.BatchNormalization.from_config(config)
        return _moving(layer, layer, batches)

    @since("1.1")
    def moving_statistics__nested(self, batches: list[Array], decay: float) -> dict[str, Values]:
        layer = layers.BatchNormalization(momentum=decay)
        return _moving(layer, Normalizing(layer), batches)

    @since("1.1")
    def moving_statistics__mixed(self, batches: list[Array], decay: float) -> dict[str, Values]:
        layer = layers.BatchNormalization(momentum=decay, dtype="mixed_bfloat16")
        return _moving(layer, layer, batches)
