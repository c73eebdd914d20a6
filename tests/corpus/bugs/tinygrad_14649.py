"""An assignment to a slice is lost unless its result is realized."""

from tinygrad import Tensor

cache = Tensor([0, 0, 0, 0]).realize()
cache[:2].assign(Tensor([5, 6]))
assert cache.tolist() == [5, 6, 0, 0], f"the write to the first half left {cache.tolist()}"
