"""After `.data` changes a parameter's shape, a live older result makes new backward passes fail."""

import torch

w = torch.nn.Parameter(torch.zeros(3))
older = w.exp()
w.data = torch.zeros(4)
fault = None
try:
    w.exp().backward(torch.ones(4))
except RuntimeError as error:
    if "invalid gradient" not in str(error):
        raise
    fault = error
assert fault is None, f"the gradient was checked against the old shape: {fault}"
