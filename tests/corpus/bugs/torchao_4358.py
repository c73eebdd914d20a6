"""Casting a module leaves its int8 weight in the old dtype."""

import torch
from torchao.quantization import Int8Tensor, PerRow

module = torch.nn.ParameterDict({"w": Int8Tensor.from_hp(torch.eye(4), PerRow())})
weight = module.bfloat16()["w"]
assert weight.dequantize().dtype == torch.bfloat16, f"it is still {weight.dtype}"
