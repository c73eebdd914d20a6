"""An initializer applied to a parametrized weight neither writes to it nor complains."""

import torch
from torch.nn.utils import parametrizations

conv = parametrizations.weight_norm(torch.nn.Conv1d(1, 1, 2))
try:
    torch.nn.init.ones_(conv.weight)
except RuntimeError:
    lost = False  # a refusal would be a fix
else:
    lost = not conv.weight.allclose(torch.ones(1, 1, 2))
assert not lost, f"a weight that was set to ones reads {conv.weight.tolist()}"
