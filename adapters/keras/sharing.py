"""Copies of nested models, and of the layers that they share."""

import tempfile

import keras
from keras import layers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Opaque, Variable

from .small_models import Keeping, dense_with, functional
from .variables import Variables


def _sharing(kernel: Variable) -> Module:
    """The layer is in the model itself, in a Sequential model and in a Functional one."""
    shared = layers.Dense(3, use_bias=False, kernel_initializer="zeros", name="shared")
    inner, outer = keras.Input((2,)), keras.Input((2,))
    sequential = keras.Sequential([keras.Input((2,)), shared], name="sequential")
    functional = keras.Model(inner, shared(inner), name="functional")
    shared.set_weights([kernel])
    return keras.Model(outer, [each(outer) for each in (shared, sequential, functional)])


def _through_each_use(model: Module, kernel: Variable) -> Variable:
    """Written in one place, and read in the two others."""
    model.get_layer("shared").set_weights([kernel])
    one, other = (model.get_layer(name).weights[0] for name in ("sequential", "functional"))
    return (one + other) / 2


class Sharing(Variables):
    @since("1.1")
    def retrieve__shared_in_clone(self, a: Variable, b: Variable) -> Variable:
        return _through_each_use(keras.models.clone_model(_sharing(b), recursive=True), a)

    @since("1.1")
    def retrieve__shared_in_archive(self, a: Variable, b: Variable) -> Variable:
        with tempfile.TemporaryDirectory() as folder:
            _sharing(b).save(f"{folder}/model.keras")
            return _through_each_use(keras.saving.load_model(f"{folder}/model.keras"), a)

    @since("1.1")
    def retrieve__shared_in_weights_file(self, a: Variable, b: Variable) -> Variable:
        model = _sharing(b)
        with tempfile.TemporaryDirectory() as folder:
            _sharing(a).save_weights(f"{folder}/model.weights.h5")
            model.load_weights(f"{folder}/model.weights.h5")
        return model.get_layer("functional").weights[0]

    @since("1.1")
    def retrieve__beside_a_clone(self, a: Variable, b: Variable) -> Variable:
        model = _sharing(a)
        clone = keras.models.clone_model(model, recursive=True)
        for name in ("shared", "sequential", "functional"):
            clone.get_layer(name).set_weights([b])
        return model.get_layer("shared").kernel

    @since("1.1")
    def retrieve__shallow_clone(self, a: Variable, b: Variable) -> Variable:
        # Without `recursive`, the function gets each nested model whole.
        model = _sharing(b)
        clone = keras.models.clone_model(model, clone_function=lambda layer: layer)
        model.get_layer("shared").set_weights([a])
        return clone.get_layer("sequential").weights[0]

    @since("1.1")
    def retrieve__deep_in_a_clone(self, a: Variable, b: Variable) -> Variable:
        """The function reaches a layer through each kind of nested model, in each kind."""
        inner = functional(functional(keras.Sequential([keras.Sequential([Keeping(b)])])))
        clone = keras.models.clone_model(
            keras.Sequential([inner]),
            clone_function=lambda layer: Keeping(a) if isinstance(layer, Keeping) else layer,
            recursive=True,
        )
        return clone.weights[0]

    @since("1.1")
    def retrieve__called_in_a_clone(self, a: Variable, b: Variable) -> Variable:
        def call(layer: Module, *arguments: Opaque, **options: Opaque) -> Opaque:
            called = layer if isinstance(layer, keras.Model) else Keeping(a)
            return called(*arguments, **options)

        model = functional(functional(Keeping(b)))
        clone = keras.models.clone_model(model, None, lambda layer: layer, call, recursive=True)
        return clone.weights[0]

    @since("1.1")
    def retrieve__frozen_in_a_clone(self, a: Variable, b: Variable) -> Variable:
        model = keras.Sequential([keras.Input((2,)), dense_with(b, "dense")], trainable=False)
        clone = keras.models.clone_model(model, keras.Input((2,)))
        clone.set_weights([a])
        return clone.non_trainable_weights[0]
