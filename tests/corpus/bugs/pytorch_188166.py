"""A load with `assign=True` marks the state dict, so a later plain load replaces parameters."""

import torch

saved = torch.nn.Linear(2, 2).state_dict()
torch.nn.Linear(2, 2).load_state_dict(saved, assign=True)
layer = torch.nn.Linear(2, 2)
held = layer.weight
layer.load_state_dict(saved)
assert layer.weight is held, "a plain load replaced the parameter instead of writing to it"
