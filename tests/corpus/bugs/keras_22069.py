"""A function with a custom gradient cannot be given a variable as its argument."""

import os

os.environ["KERAS_BACKEND"] = "jax"
import jax
import keras

v = keras.Variable(3.0)
double = keras.ops.custom_gradient(lambda x: (2 * x, lambda upstream: 2 * upstream))
fault = None
try:
    jax.grad(lambda x: x + double(v))(1.0)
except ValueError as error:
    if "__jax_array__" not in str(error):
        raise
    fault = error
assert fault is None, f"the variable is not taken as a value: {fault}"
