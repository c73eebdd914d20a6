"""State that a model's call changes, in each of the model's own loops."""

from collections.abc import Iterator

import keras

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values

from .variables import Variables


class Tracking(keras.Model):  # type: ignore[misc]
    """Updates its statistics in every call, as a stateful RNN does. Its first loop builds it."""

    def __init__(self, decay: float) -> None:
        super().__init__()
        self.norm = keras.layers.BatchNormalization(momentum=decay)

    def call(self, batch: Array) -> Array:
        return self.norm(batch, training=True)


class TrackingInLoss(Tracking):
    """Updates them as it computes its loss."""

    def call(self, batch: Array) -> Array:
        return self.norm(batch, training=False)

    def compute_loss(self, x: Array, *others: Opaque, **options: Opaque) -> Array:
        self.norm(x, training=True)
        return super().compute_loss(x, *others, **options)


def _tracking(decay: float, kind: Opaque = Tracking, **options: Opaque) -> Module:
    model = kind(decay)
    model.compile(keras.optimizers.SGD(0.0), "mse", run_eagerly=True, **options)
    return model


def _pairs(batches: list[Array]) -> Iterator[tuple[Values, Values]]:
    return ((rows, rows) for rows in map(keras.ops.convert_to_numpy, batches))


def _kept(model: Module) -> dict[str, Values]:
    return {"mean": model.norm.moving_mean.numpy(), "variance": model.norm.moving_variance.numpy()}


class Loops(Variables):
    if keras.backend.backend() in ("jax", "tensorflow", "torch"):

        @since("1.1")
        def moving_statistics__predict(
            self, batches: list[Array], decay: float
        ) -> dict[str, Values]:
            model = _tracking(decay)
            model.predict(_pairs(batches), verbose=0)
            return _kept(model)

        @since("1.1")
        def moving_statistics__evaluate(
            self, batches: list[Array], decay: float
        ) -> dict[str, Values]:
            model = _tracking(decay)
            model.evaluate(_pairs(batches), steps=len(batches), verbose=0)
            return _kept(model)

        @since("1.1")
        def moving_statistics__grouped_steps(
            self, batches: list[Array], decay: float
        ) -> dict[str, Values]:
            model = _tracking(decay, steps_per_execution=2)
            model.fit(_pairs(batches), shuffle=False, verbose=0)
            return _kept(model)

        @since("1.1")
        def moving_statistics__predict_on_batch(
            self, batches: list[Array], decay: float
        ) -> dict[str, Values]:
            model = _tracking(decay)
            for inputs, _ in _pairs(batches):
                model.predict_on_batch(inputs)
            return _kept(model)

        @since("1.1")
        def moving_statistics__test_on_batch(
            self, batches: list[Array], decay: float
        ) -> dict[str, Values]:
            model = _tracking(decay)
            for pair in _pairs(batches):
                model.test_on_batch(*pair)
            return _kept(model)

        @since("1.1")
        def moving_statistics__train_on_batch(
            self, batches: list[Array], decay: float
        ) -> dict[str, Values]:
            model = _tracking(decay)
            for pair in _pairs(batches):
                model.train_on_batch(*pair)
            return _kept(model)

        @since("1.1")
        def moving_statistics__compute_loss(
            self, batches: list[Array], decay: float
        ) -> dict[str, Values]:
            model = _tracking(decay, TrackingInLoss)
            model.fit(_pairs(batches), shuffle=False, verbose=0)
            return _kept(model)
