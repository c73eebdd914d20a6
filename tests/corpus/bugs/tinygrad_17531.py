"""An assignment through a bitcast view is lost unless its result is realized."""

from tinygrad import Tensor, dtypes

w = Tensor([5.0, 6.0]).realize()
w.bitcast(dtypes.int32).assign(Tensor([0, 0], dtype=dtypes.int32))
assert w.tolist() == [0.0, 0.0], f"clearing every bit left {w.tolist()}"
