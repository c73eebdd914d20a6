"""`convert_to_tensor` ignores its `dtype` when it is given a variable."""

import os

os.environ["KERAS_BACKEND"] = "torch"
import keras

converted = keras.ops.convert_to_tensor(keras.Variable([7.0]), "int32")
assert keras.ops.dtype(converted) == "int32", f"the conversion to int32 gave {converted.dtype}"
