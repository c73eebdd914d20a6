"""`LossScaleOptimizer` divides the value that is to overwrite a variable by its loss scale."""

import os

os.environ["KERAS_BACKEND"] = "torch"
import keras

w, ordinary = keras.Variable([0.0]), keras.Variable([0.0])
w.overwrite_with_gradient = True
optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(), initial_scale=4.0)
optimizer.apply([keras.ops.array([8.0]), keras.ops.array([1.0])], [w, ordinary])
assert w.numpy().tolist() == [8.0], f"a variable overwritten with 8 holds {w.numpy()}"
