"""`add_weight` fails on a constraint that is a plain function, which `constraints.get` accepts."""

import os

os.environ["KERAS_BACKEND"] = "jax"
import keras

fault = None
try:
    keras.layers.Layer().add_weight(shape=(2,), constraint=keras.ops.abs)
except ValueError as error:
    if "attribute `constraint`" not in str(error):
        raise
    fault = error
assert fault is None, f"a function is refused as a constraint: {fault}"
