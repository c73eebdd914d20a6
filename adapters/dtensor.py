"""DTensor: PyTorch's distributed tensor, sharded along its first axis over a mesh of one rank.

Install: pip install torch
"""

import os

from torch import distributed
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor, init_device_mesh

from varspec.protocol.operations import Array

from .torch import Torch

os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")  # The one rank listens to no other machine.
distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
MESH = init_device_mesh("cpu", (1,))


class Sharded(Torch):
    name = "dtensor"
    devices = ("cpu",)
    dtypes = ("float32", "float64", "int64")
    without = (
        # These need the tensor's own memory, and it has none. The last three crash the process.
        *("write.set_", "remap.function", "save.safetensors", "convert.asarray"),
        *("convert.dlpack", "lay_out.shared_memory", "lay_out_module.shared_memory"),
        # These use an operator that DTensor says it cannot shard.
        *("sgd.fused", "optimizer.rprop", "other_form.rprop", "accumulate.sparse"),
        *("factorize.whole_norm", "lay_out.convolution"),
        # These would spend their time on PyTorch itself. `aot_eager` stays.
        *("compile.default", "jit.default", "compile_step"),
        *("module_list", "module_dict", "set_training"),
    )

    def from_plain(self, tensor: Array) -> Array:
        placement = Shard(0) if tensor.ndim else Replicate()
        return distribute_tensor(tensor, MESH, [placement], src_data_rank=None)

    def to_plain(self, tensor: Array) -> Array:
        return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor
