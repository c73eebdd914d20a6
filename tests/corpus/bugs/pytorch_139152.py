"""A compiled write to `.data` spoils a pending backward pass that an eager one leaves alone."""

import torch


def overwrite(parameter):
    parameter.data = torch.ones(2) * 3


w = torch.nn.Parameter(torch.ones(2) * 3)
pending = w.square().sum()
torch.compile(torch.no_grad()(overwrite), backend="aot_eager")(w)
fault = None
try:
    pending.backward()
except RuntimeError as error:
    if "modified by an inplace operation" not in str(error):
        raise
    fault = error
assert fault is None, f"the write was counted as in place: {fault}"
