"""Flat modules of parameters."""

import torch

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import (
    Module,
    Variable,
)

from .abstract import Abstract
from .averages import Averages
from .built_in import BuiltIn
from .containers import Containers
from .layers import Layers
from .mistakes import Mistakes
from .reparametrized import Reparametrized
from .trees import Trees
from .variables import CAN_SWAP, CASTS, future


class Modules(Abstract, Averages, BuiltIn, Mistakes, Reparametrized, Layers, Containers, Trees):
    def module(self, parameters: dict[str, Variable]) -> Module:
        return torch.nn.ParameterDict(parameters)

    def member(self, module: Module, key: str) -> Variable:
        return getattr(module, key)

    def move_module(self, module: Module, device: str) -> Module:
        return module.to(device)

    def cast_module(self, module: Module, dtype: str) -> Module:
        return module.to(getattr(torch, dtype))

    if CAN_SWAP:

        @since("1.1")
        @only(devices=("cpu", "cuda"))
        def cast_module__swap(self, module: Module, dtype: str) -> Module:
            with future(torch.__future__.set_swap_module_params_on_conversion):
                return module.to(getattr(torch, dtype))

    @since("1.1")
    def cast_module__overwrite(self, module: Module, dtype: str) -> Module:
        with future(torch.__future__.set_overwrite_module_params_on_conversion):
            return module.to(getattr(torch, dtype))

    @since("1.1")
    def cast_module__like(self, module: Module, dtype: str) -> Module:
        device = next(module.parameters()).device
        return module.to(torch.empty((), dtype=getattr(torch, dtype), device=device))

    @since("1.1")
    def cast_module__method(self, module: Module, dtype: str) -> Module:
        return getattr(module, CASTS.get(dtype, dtype))()

    def keys(self, module: Module) -> list[str]:
        return [key for key, _ in module.named_parameters()]

    def open_slot(self) -> Module:
        return torch.nn.LazyLinear(1, bias=False)
