"""A deep copy of a parameter loses the gradient that a deep copy of a tensor keeps."""

import copy

import torch

w = torch.nn.Parameter(torch.zeros(3))
w.backward(torch.ones(3))
assert copy.deepcopy(w).grad is not None, "the copy has no gradient"
