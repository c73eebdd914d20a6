"""An optimizer that loads another's state dict shares its slots with that other."""

import torch

p, q = (torch.nn.Parameter(torch.zeros(1)) for _ in range(2))
source, target = (torch.optim.SGD([x], lr=1.0, momentum=0.5) for x in (p, q))
p.grad, q.grad = torch.ones(1), torch.ones(1)
source.step()
target.load_state_dict(source.state_dict())
target.step()
slot = source.state[p]["momentum_buffer"].item()
assert slot == 1.0, f"a step of one optimizer moved the other's momentum from 1.0 to {slot}"
