"""Fused SGD on the CPU leaves most elements of a bfloat16 parameter unchanged."""

import torch

w = torch.nn.Parameter(torch.zeros(65, dtype=torch.bfloat16))
w.grad = torch.ones_like(w)
torch.optim.SGD([w], lr=1.0, fused=True).step()
unchanged = int((w == 0).sum())
assert unchanged == 0, f"the step skipped {unchanged} of 65 elements"
