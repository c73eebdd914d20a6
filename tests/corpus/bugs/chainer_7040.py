"""A parameter that is given an array and its shape drops the array's dtype."""

import chainer
import numpy as np

p = chainer.Parameter(np.zeros(5, "float16"), (5,))
assert p.dtype == "float16", f"it is {p.dtype}"
