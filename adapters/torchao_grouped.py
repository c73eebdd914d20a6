"""torchao: a weight that is quantised to four bits, with a scale for each 32 elements of a row.

Install: pip install torch torchao
"""

import torch
from torchao.quantization import IntxUnpackedToInt8Tensor

from varspec.protocol.operations import Array

from .torchao import TorchAO


class Grouped(TorchAO):
    name = "torchao_grouped"
    multiples = (32,)

    def from_plain(self, tensor: Array) -> Array:
        return IntxUnpackedToInt8Tensor.from_hp(tensor, (1, 32), torch.int4)
