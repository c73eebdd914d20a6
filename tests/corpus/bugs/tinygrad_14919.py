"""A tensor that is sharded along an axis cannot be cloned."""

from tinygrad import Tensor

w = Tensor([1.0, 2.0, 3.0, 4.0]).shard(("CPU:0", "CPU:1"), axis=0).realize()
fault = None
try:
    w.clone().realize()
except AssertionError as error:
    if "axis mismatch" not in str(error):
        raise
    fault = error
assert fault is None, f"the clone failed: {fault}"
