"""A module that holds both a 4-D and a 5-D parameter cannot be moved to `channels_last`."""

import torch

model = torch.nn.ParameterList([torch.zeros(2, 2, 2, 2), torch.zeros(2, 2, 2, 2, 2)])
fault = None
try:
    model.to(memory_format=torch.channels_last)
except RuntimeError as error:
    if "required rank" not in str(error):
        raise
    fault = error
assert fault is None, f"the format is forced on a parameter of another rank: {fault}"
