"""bitsandbytes: Params4bit, a frozen weight in NF4, alone and in the Linear4bit that holds it.

Install: pip install torch bitsandbytes
"""

import copy

import bitsandbytes
import torch
from bitsandbytes.functional import dequantize_4bit
from bitsandbytes.nn import Linear4bit, Params4bit

from varspec.protocol.operations import Array, Module, Shape, Variable

from .torch import Torch


def quantised_layer(array: Array) -> Module:
    outputs, inputs = array.shape
    layer = Linear4bit(inputs, outputs, bias=False, quant_type="nf4").to(array.dtype)
    layer.load_state_dict({"weight": array})
    return layer.to(array.device)  # The first move quantises.


def layer_of(weight: Variable) -> Module:
    """Only this layer puts a weight's scales in a checkpoint."""
    outputs, inputs = weight.quant_state.shape
    layer = Linear4bit(inputs, outputs, bias=False, quant_type="nf4")
    layer.weight = weight
    return layer


class BitsAndBytes(Torch):
    """To PyTorch the weight is a tensor of packed bytes, by design. So what works on a tensor's
    own elements is withdrawn, and the weight is observed through its `quant_state`."""

    framework_version = bitsandbytes.__version__
    dtypes = ("float16", "bfloat16", "float32")
    lossy = True
    ranks = (2,)
    multiples = (64,)  # One block. An odd width would go through `torch.compile`.
    without = (
        *("arithmetic", "Making", "Laziness", "Gradients", "Layout", "Abstracting"),
        *("Trees", "Listings", "StockLayers", "storage", "write", "copydata", "cast"),
        *("cast_module", "move.buffer", "shallow_copy.buffer", "state", "load", "load_matching"),
        *("save.legacy", "save.safetensors"),
        *("rebuild.weights_only", "rebuild.distributed", "rebuild.vector"),
    )

    def to_plain(self, tensor: Array) -> Array:
        state = getattr(tensor, "quant_state", None)
        return tensor if state is None else dequantize_4bit(tensor.data, state)

    def variable(self, array: Array) -> Variable:  # type: ignore[override]
        return Params4bit(array, quant_type="nf4").to(array.device)

    def parameter(self, array: Array) -> Variable:  # type: ignore[override]
        return quantised_layer(array).weight

    def shape(self, v: Variable) -> Shape:
        return tuple(v.quant_state.shape)

    def dtype(self, v: Variable) -> str:
        return str(v.quant_state.dtype).removeprefix("torch.")

    def module(self, parameters: dict[str, Variable]) -> Module:
        return torch.nn.ModuleDict({key: layer_of(weight) for key, weight in parameters.items()})

    def member(self, module: Module, key: str) -> Variable:
        return module[key].weight

    def clone__prequantized(self, v: Variable) -> Variable:
        """As Transformers reads a checkpoint."""
        state = copy.deepcopy(layer_of(v).state_dict())
        return Params4bit.from_prequantized(state.pop("weight"), state, device=v.device)
