"""The library's own layers, and its averaging of weights."""

import varref
from varspec.protocol.adapter import since
from varspec.protocol.operations import Module

from .variables import Variables


class Layers(Variables):
    @since("1.1")
    def stock_layer__center(self, dtype: str) -> Module:
        return varref.Center(3, dtype=dtype)

    @since("1.1")
    def convert_layer__center(self, layer: Module) -> Module:
        return layer.as_linear()

    @since("1.1")
    def reset_layer__center(self, layer: Module) -> None:
        layer.reset()

    @since("1.1")
    def stock_layer__linear(self, dtype: str) -> Module:
        return varref.Linear(2, dtype=dtype)

    @since("1.1")
    def average(self, modules: list[Module], decay: float | None) -> Module:
        return varref.average(modules, decay)

    @since("1.1")
    def average__buffers(self, modules: list[Module], decay: float | None) -> Module:
        return varref.average(modules, decay, buffers=True)
