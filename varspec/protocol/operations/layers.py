"""The framework's own layers, and its averaging of weights."""

from __future__ import annotations

from typing import Any, Protocol

from varspec.protocol import arguments as plain
from varspec.protocol.declaration import Declaration
from varspec.protocol.operations.types import Module


def _evaluating(fw: plain.Recorder) -> list[Any]:
    fw.set_training(layer := fw.stock_layer(), False)
    return [layer]


class StockLayers(Protocol):
    """Built-in layers. `call_layer` applies them, and the operations on a `branch` take them."""

    @Declaration(result_name="layer")
    def stock_layer(self, *, dtype: str) -> Module:
        """A new layer of the framework's own, one for each route, that takes a (2, 3) matrix.

        It is in training mode, and a call of it draws no random numbers.
        """

    @Declaration(pairs_with="stock_layer", valid=_evaluating, result_name="plain")
    def convert_layer(self, layer: Module, /) -> Module:
        """The stock layer of this route's name in another form: fused, baked or synchronised.

        It is given in evaluation mode, and may be changed in place.
        """

    @Declaration(changes="value", pairs_with="stock_layer", valid=lambda fw: [fw.stock_layer()])
    def reset_layer(self, layer: Module, /) -> None:
        """Reset the statistics of the stock layer of this route's name, or estimate them anew."""


class Averaging(Protocol):
    """Averaging the weights that a module has had."""

    @Declaration(
        valid=lambda fw: [[fw.branch({"w": plain.variable(fw)}) for _ in range(2)], None],
        result_name="averaged",
    )
    def average(self, modules: list[Module], decay: float | None, /) -> Module:
        """A new module with the running average of these, which were built alike.

        That is their mean or, with a decay, `decay * average + (1 - decay) * next` from the first.
        """


GROUPS = (StockLayers, Averaging)
