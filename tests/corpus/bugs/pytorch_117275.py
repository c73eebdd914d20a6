"""A deep copy of a parameter drops the attributes that a deep copy of a tensor keeps."""

import copy

import torch

p = torch.nn.Parameter(torch.zeros(2))
p.group = "no_decay"
assert hasattr(copy.deepcopy(p), "group"), "the copy lacks the attribute"
