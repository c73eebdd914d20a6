"""`functional_call` leaves its substitutes in a submodule that is reachable by two names."""

import torch

layer = torch.nn.Linear(1, 1, bias=False)
net, held = torch.nn.Sequential(layer, layer), layer.weight
torch.func.functional_call(net, {"0.weight": torch.full((1, 1), 9.0)}, torch.ones(1))
assert layer.weight is held, f"after the stateless call the module holds {layer.weight}"
