"""A parameter that is not yet initialized cannot tell the dtype that its initializer names."""

import chainer

lazy = chainer.Parameter(chainer.initializers.Zero(dtype="float64"))
dtype = fault = None
try:
    dtype = lazy.dtype
except AttributeError as error:
    if "dtype" not in str(error):
        raise
    fault = error
assert dtype == "float64", f"the dtype reads {dtype}: {fault}"
