"""Two parameters over one storage stop sharing it in a deep copy, unlike two tensors."""

import copy

import torch

storage = torch.zeros(4)
whole, tail = copy.deepcopy([torch.nn.Parameter(storage), torch.nn.Parameter(storage[2:])])
with torch.no_grad():
    whole.fill_(7.0)
assert tail.tolist() == [7.0, 7.0], f"the copied view missed a write to its base: {tail.tolist()}"
