"""Flat modules of parameters."""

import jax
from flax import nnx

from varspec.protocol.operations import (
    Module,
    Variable,
)

from .abstract import Abstract
from .layers import Layers
from .listings import Listings
from .trees import Trees
from .variables import device_named


class Modules(Abstract, Trees, Listings, Layers):
    def module(self, parameters: dict[str, Variable]) -> Module:
        return nnx.Dict(parameters)

    def member(self, module: Module, key: str) -> Variable:
        return module[key]

    def keys(self, module: Module) -> list[str]:
        return list(nnx.state(module, nnx.Param))

    def move_module(self, module: Module, device: str) -> Module:
        nnx.update(module, jax.device_put(nnx.state(module), device_named(device)))
        return module
