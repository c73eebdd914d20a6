"""torchao: a weight that is quantised to int8, with a scale for each row.

Install: pip install torch torchao
"""

import torchao
from torchao.quantization import Int8Tensor, PerRow
from torchao.utils import TorchAOBaseTensor

from varspec.protocol.operations import Array

from .torch import Torch


class TorchAO(Torch):
    framework_version = torchao.__version__
    dtypes = ("float16", "bfloat16", "float32")
    lossy = True
    ranks = (2,)
    without = (
        *("arithmetic", "write.set_", "remap.function", "allocate", "allocate_own"),
        *("save.safetensors", "rebuild.distributed", "rebuild.vector"),
        "Layout",  # `share_memory` crashes, which would cost a new process in 180 cases.
    )

    def from_plain(self, tensor: Array) -> Array:
        return Int8Tensor.from_hp(tensor, PerRow())

    def to_plain(self, tensor: Array) -> Array:
        return tensor.dequantize() if isinstance(tensor, TorchAOBaseTensor) else tensor
