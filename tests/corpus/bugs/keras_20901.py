"""The step counter of a `LossScaleOptimizer` stays at zero."""

import os

os.environ["KERAS_BACKEND"] = "torch"
import keras

v = keras.Variable([4.0])
optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(1.0))
optimizer.apply([keras.ops.ones(1)], [v])
count = int(optimizer.iterations.numpy())
assert count == 1, f"after one step the optimizer counts {count}"
