"""What a lazy tensor gives for `device` is no device."""

import koila
import torch

device = koila.lazy(torch.arange(4.0)).device
assert isinstance(device, torch.device), f"it is {device!r}"
