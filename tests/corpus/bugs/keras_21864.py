"""A write during a mixed-precision call is stored in the compute dtype."""

import os

os.environ["KERAS_BACKEND"] = "jax"
import keras


class Recorder(keras.layers.Layer):
    def call(self, x):
        self.last.assign(x)
        return x


layer = Recorder(dtype="mixed_float16")
layer.last = layer.add_weight(shape=(1,), trainable=False)
layer(keras.ops.ones(1))
assert layer.last.value.dtype == "float32", f"a float32 variable holds {layer.last.value.dtype}"
