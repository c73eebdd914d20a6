"""A write through the index `...` is refused, though a read through it works."""

import mlx.core as mx

w = mx.zeros(2)
fault = None
try:
    w[...] = 3.0
except ValueError as error:
    if "index" not in str(error):
        raise
    fault = error
assert w.tolist() == [3.0, 3.0], f"the write left {w.tolist()}: {fault}"
