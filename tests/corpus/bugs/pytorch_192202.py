"""`set_optimizer_state_dict` drops the saved slots of a parameter that is frozen at the time."""

import copy

import torch
from torch.distributed.checkpoint import state_dict as checkpoint

model = torch.nn.Linear(1, 1)
optimizer = torch.optim.Adam(model.parameters())
model(torch.ones(1)).backward()
optimizer.step()
optimizer.zero_grad()
saved = copy.deepcopy(checkpoint.get_optimizer_state_dict(model, optimizer))
model.bias.requires_grad_(False)
resumed = torch.optim.Adam(model.parameters())
checkpoint.set_optimizer_state_dict(model, resumed, saved)
slots, expected = sorted(resumed.state[model.bias]), sorted(saved["state"]["bias"])
assert slots == expected, f"of the slots {expected} the frozen bias got {slots}"
