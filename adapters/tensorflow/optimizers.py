"""Optimizers and their slots."""

import tensorflow as tf

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Function, Module, Opaque

from .variables import Variables


def _apply(optimizer: Opaque, module: Module, gradients: dict[str, Array]) -> None:
    optimizer.apply_gradients([(g, getattr(module, key)) for key, g in gradients.items()])


class Optimizers(Variables):
    """TensorFlow's own optimizers. Those of `tf.keras` are judged with Keras."""

    @since("1.1")
    def sgd(self, module: Module, rate: float, momentum: float) -> Opaque:
        return tf.compat.v1.train.MomentumOptimizer(rate, momentum)

    @since("1.1")
    def adam(self, module: Module, rate: float) -> Opaque:
        return tf.compat.v1.train.AdamOptimizer(rate)

    @since("1.1")
    def apply_gradients(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        _apply(optimizer, module, gradients)

    @since("1.1")
    def minimize(
        self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
    ) -> None:
        optimizer.minimize(lambda: function(*[getattr(module, key) for key in keys]))

    @since("1.1")
    def compile_step(self, optimizer: Opaque, module: Module) -> Opaque:
        return tf.function(lambda gradients: _apply(optimizer, module, gradients), autograph=False)

    @since("1.1")
    def optimizer_arrays(self, optimizer: Opaque) -> list[Array]:
        return [v.value() for v in optimizer.variables()]

    @since("1.1")
    def save_optimizer(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        return tf.train.Checkpoint(optimizer=optimizer, model=module).write(f"{folder}/training")

    @since("1.1")
    def restore_optimizer(self, optimizer: Opaque, module: Module, saved: Opaque) -> None:
        # Slots that do not exist yet are restored when they are made, so some values must wait.
        checkpoint = tf.train.Checkpoint(optimizer=optimizer, model=module)
        checkpoint.read(saved).expect_partial().assert_existing_objects_matched()
