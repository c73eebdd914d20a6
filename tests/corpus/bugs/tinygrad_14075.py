"""Two scalar parameters that start at the same value each get the sum of both gradients."""

from tinygrad import Tensor

a, b = (Tensor(1.0, requires_grad=True) for _ in range(2))
(2 * a + 5 * b).backward()
gradients = [a.grad.item(), b.grad.item()]
assert gradients == [2.0, 5.0], f"the gradients of 2a + 5b are {gradients}"
