"""A move to another device drops `requires_grad`."""

from tinygrad import Tensor

w = Tensor([3.0], device="CLANG", requires_grad=True).to("CLANG:1")
assert w.requires_grad, f"the moved tensor's requires_grad is {w.requires_grad}"
