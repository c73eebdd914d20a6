"""A write whose index mixes a tensor with an integer lands on the wrong elements."""

from tinygrad import Tensor

w = Tensor([[1.0, 2.0], [3.0, 4.0]]).realize()
w[Tensor([1]), 0] = Tensor([9.0])
assert w.tolist() == [[1.0, 2.0], [9.0, 4.0]], f"the write left {w.tolist()}"
