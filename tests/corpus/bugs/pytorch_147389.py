"""A lazy layer that is initialized by loading a checkpoint still reports no input features."""

import torch

lazy = torch.nn.LazyLinear(2)
lazy.load_state_dict(torch.nn.Linear(3, 2).state_dict())
assert lazy.in_features == 3, f"{lazy.in_features} input features, weight {lazy.weight.shape}"
