"""`to_empty` gives each name of a tied parameter a parameter of its own."""

import torch

encoder, decoder = (torch.nn.Linear(3, 3, device="meta") for _ in range(2))
decoder.weight = encoder.weight
torch.nn.ModuleList([encoder, decoder]).to_empty(device="cpu")
assert decoder.weight is encoder.weight, "the tie did not survive leaving the meta device"
