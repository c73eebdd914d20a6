"""A parameter whose `.data` is given another shape keeps a gradient of the old shape."""

import torch

w = torch.zeros(3, requires_grad=True)
w.backward(torch.ones(3))
w.data = torch.zeros(2, 2)
assert w.grad is None or w.grad.shape == w.shape, f"a {w.shape} value has a {w.grad.shape} gradient"
