"""The losses that layers keep of their calls and their weights."""

import keras

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Variable

from .small_models import Keeping, dense_with
from .variables import RELEASE, Variables, holding


class Penalizing(keras.Layer):  # type: ignore[misc]
    """Counts its input among its losses."""

    def call(self, inputs: Array) -> Array:
        self.add_loss(inputs)
        return inputs


class Losses(Variables):
    @since("1.1")
    def retrieve__added_loss(self, a: Variable, b: Variable) -> Variable:
        model = keras.Sequential([Penalizing()])
        for v in (b, a):  # Each call starts the losses afresh.
            model(v.value)
        return sum(model.losses)

    @since("1.1")
    def retrieve__stateless_loss(self, a: Variable, b: Variable) -> Variable:
        model = keras.Sequential([Penalizing()])
        model(b.value)
        *_, losses = model.stateless_call([], [], a.value, return_losses=True)
        return sum(losses)

    @since("1.1")
    def retrieve__loss_after_stateless_call(self, a: Variable, b: Variable) -> Variable:
        layer = Penalizing()
        layer(a.value)
        with keras.StatelessScope(collect_losses=True):
            layer.add_loss(b.value)
        return sum(layer.losses)

    @since("1.1")
    def retrieve__loss_of_shared_layer(self, a: Variable, b: Variable) -> Variable:
        """Each of its two calls counts once, and so does that of a layer further down."""
        shared, deep = Penalizing(), keras.Sequential([keras.Sequential([Penalizing()])])
        model = keras.Sequential([keras.Input((3,)), deep, keras.Sequential([shared]), shared])
        for v in (b, a):
            model(v.value)
        return sum([*model.losses, *model.losses]) / 6  # Reading them changes nothing.

    @since("1.1")
    def retrieve__activity_loss(self, a: Variable, b: Variable) -> Variable:
        """Six ones cost 2, which is divided by the size of the batch."""
        config = keras.layers.ReLU(activity_regularizer=keras.regularizers.L1(1 / 3)).get_config()
        layer = keras.layers.ReLU.from_config(config)
        for inputs in (b.value, keras.ops.ones((2, 3))):
            layer(inputs)
        return a * sum(layer.losses)

    if RELEASE >= (3, 15):  # Before it, a plain function was refused.

        @since("1.1")
        def retrieve__penalty_of_shared_layer(self, a: Variable, b: Variable) -> Variable:
            shared = dense_with(a, "shared", kernel_regularizer=keras.ops.copy)
            return sum(holding(one=holding(layer=shared), other=[holding(layer=shared)]).losses)

        @since("1.1")
        def retrieve__penalty_of_lora(self, a: Variable, b: Variable) -> Variable:
            layer = dense_with(
                b, "dense", kernel_regularizer=lambda w: w if w.shape == a.shape else 0
            )
            layer.enable_lora(
                2, a_initializer="zeros", b_initializer=keras.initializers.Constant(a.numpy())
            )
            return sum(layer.losses)

        @since("1.1")
        def retrieve__lent_to_regularizer(self, a: Variable, b: Variable) -> Variable:
            layer = Keeping(keras.Variable(b))
            layer.w.regularizer = keras.ops.copy
            layer(b.value)
            *_, losses = layer.stateless_call([a.value], [], b.value, return_losses=True)
            return sum(losses)
