"""A variable's `aggregation` does not reach the TensorFlow variable that stores it."""

import os

os.environ["KERAS_BACKEND"] = "tensorflow"
import keras

stored = keras.Variable([1.0], aggregation="sum").value.aggregation.name
assert stored == "SUM", f"asked for sum, stored {stored}"
