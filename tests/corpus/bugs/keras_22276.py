"""A recursive `clone_model` shares the weights of a model that is nested two levels down."""

import os

os.environ["KERAS_BACKEND"] = "jax"
import keras

model = keras.layers.Dense(1)
for _ in range(3):
    model = keras.Sequential([keras.Input((1,)), model])


def rebuild(layer):
    if isinstance(layer, keras.Model):
        return layer
    return type(layer).from_config(layer.get_config())


clone = keras.models.clone_model(model, clone_function=rebuild, recursive=True)
assert clone.weights[0] is not model.weights[0], "the clone holds the original's kernel"
