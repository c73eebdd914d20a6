"""A module whose weight is reparametrized by `weight_norm` cannot be deep-copied."""

import copy

import torch

layer = torch.nn.utils.weight_norm(torch.nn.Linear(1, 1))
fault = None
try:
    copy.deepcopy(layer)
except RuntimeError as error:
    if "graph leaves" not in str(error):
        raise
    fault = error
assert fault is None, f"the copy is refused: {fault}"
