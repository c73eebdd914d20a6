"""`get_optimizer_state_dict` counts a step on an optimizer that has taken none."""

import torch
from torch.distributed.checkpoint.state_dict import get_optimizer_state_dict

model = torch.nn.Linear(1, 1)
optimizer = torch.optim.Adam(model.parameters())
get_optimizer_state_dict(model, optimizer)
steps = int(optimizer.state[model.weight].get("step", 0))
assert steps == 0, f"reading the state moved the step counter to {steps}"
