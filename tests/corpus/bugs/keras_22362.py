"""The weights of layers that a layer holds in a list of lists are left out of a checkpoint."""

import os
import tempfile

os.environ["KERAS_BACKEND"] = "jax"
import keras

leaf, model = keras.layers.Layer(), keras.Model()
weight = leaf.add_weight(shape=(), initializer="ones")
model.block = keras.layers.Layer()
model.block.grid = [[leaf]]
model.built = True
with tempfile.TemporaryDirectory() as folder:
    model.save_weights(f"{folder}/m.weights.h5")
    weight.assign(5.0)
    model.load_weights(f"{folder}/m.weights.h5")
assert weight.numpy() == 1.0, f"saved 1.0, restored {weight.numpy()}"
