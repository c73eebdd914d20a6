"""Loading a state dict with `assign=True` splits a tied parameter in two."""

import torch

net = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
net[1].weight = net[0].weight
net.load_state_dict(net.state_dict(), assign=True)
assert net[1].weight is net[0].weight, "the tied weight is now two parameters"
