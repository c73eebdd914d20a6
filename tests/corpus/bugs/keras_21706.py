"""A built `LossScaleOptimizer` updates nothing when `apply` is given gradients alone."""

import os

os.environ["KERAS_BACKEND"] = "torch"
import keras

v = keras.Variable([4.0])
optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(1.0), initial_scale=2.0)
optimizer.build([v])
fault = None
try:
    optimizer.apply([keras.ops.array([2.0])])
except ValueError as error:
    if "does not match" not in str(error):
        raise
    fault = error
assert v.numpy().item() == 3.0, f"the step from 4.0 to 3.0 left {v.numpy()}: {fault}"
