"""The framework's own layers and random streams, and its averaging of weights."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np

from varspec.protocol import arguments as plain
from varspec.protocol.declaration import Declaration
from varspec.protocol.operations.types import Array, Module, Opaque, Values, Variable


def _layer(fw: plain.Recorder) -> list[Any]:
    return [fw.stock_layer()]


def _layer_and_batch(fw: plain.Recorder) -> list[Any]:
    """A built-in layer is made on the default device, for a batch of this one shape."""
    batch = fw.array(np.ones((2, 3), "float32"), device=fw.case.backend.found_devices[0])
    return [fw.stock_layer(), fw.via(fw.case.maker, batch)]


def _evaluating(fw: plain.Recorder) -> list[Any]:
    layer = fw.stock_layer()
    if fw.has("set_training"):
        fw.set_training(layer, False)
    return [layer]


class StockLayers(Protocol):
    """The framework's own layers. The operations on a `branch` take them too.

    A route that bears a built-in layer's name is for that layer alone.
    """

    @Declaration(result_name="made")
    def built_in(self, *, fill: float, dtype: str, device: str) -> list[Opaque]:
        """A small layer with all its values, one kind for each route. It is never called.

        Gives the layer, and then a list of parameters for each role, such as weight or bias.
        With `fill`, the initializer of role n, counted from 0, is the constant `fill + n`.
        """

    @Declaration(result_name="layer")
    def stock_layer(self, *, dtype: str) -> Module:
        """A new layer that takes a (2, 3) matrix, one for each route.

        It is in training mode. Where layers have no mode, `call_layer` evaluates it.
        """

    @Declaration(reads="value", pairs_with="stock_layer", valid=_layer, result_name="state")
    def layer_state(self, layer: Module, /) -> list[Values]:
        """All that it holds and does not train: frozen weights, statistics, totals and seeds."""

    @Declaration(changes="value", pairs_with="stock_layer", valid=_layer_and_batch)
    def train_layer(self, layer: Module, batch: Variable, /) -> None:
        """Call it as in training. It is given in training mode."""

    @Declaration(pairs_with="stock_layer", valid=_layer_and_batch)
    def evaluate_layer(self, layer: Module, batch: Variable, /) -> None:
        """Call it in a way that promises to leave its state, and leave it in training mode."""

    @Declaration(pairs_with="stock_layer", valid=_layer_and_batch, result_name="reported")
    def train_layer_stateless(self, layer: Module, batch: Variable, /) -> list[Values]:
        """The `layer_state` that a stateless training call reports, given the present one."""

    @Declaration(pairs_with="stock_layer", valid=_evaluating, result_name="plain")
    def convert_layer(self, layer: Module, /) -> Module:
        """The layer in another form: fused, baked or synchronised.

        It is given in evaluation mode, and may be changed in place.
        """

    @Declaration(changes="value", pairs_with="stock_layer", valid=_layer)
    def reset_layer(self, layer: Module, /) -> None:
        """Reset its statistics, or estimate them anew."""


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


def _columns(fw: plain.Recorder) -> list[Any]:
    return [fw.array(plain.values(fw).reshape(-1, 1))]


class Statistics(Protocol):
    """What a new layer or metric keeps of the columns that it is fed, one after another.

    Each gives a `mean`, a `variance` without correction, or both, under these names.
    """

    @Declaration(valid=lambda fw: [_columns(fw)], result_name="kept")
    def running_statistics(self, batches: list[Array], /) -> dict[str, Values]:
        """Those of all the elements."""

    @Declaration(valid=lambda fw: [_columns(fw), 0.5], result_name="kept")
    def moving_statistics(self, batches: list[Array], decay: float, /) -> dict[str, Values]:
        """`kept = decay * kept + (1 - decay) * batch's`, from a mean of 0 and a variance of 1."""


def _streams(fw: plain.Recorder) -> list[Any]:
    return [fw.streams({"first": 1, "second": 2}), "first"]


class Streams(Protocol):
    """Random streams that keep their state in variables."""

    @Declaration(valid=lambda fw: [{"first": 1, "second": 2}])
    def streams(self, seeds: dict[str, int], /) -> Opaque:
        """An object that holds a stream of each name, with its seed."""

    @Declaration(changes="value", valid=_streams, result_name="drawn")
    def draw(self, streams: Opaque, name: str, /) -> list[int]:
        """Random numbers of 31 bits or more. The first route takes one, from the stream itself.

        The others may take several, from streams that they fork or split off it.
        """

    @Declaration(changes="value", valid=lambda fw: [*_streams(fw), 3])
    def reseed(self, streams: Opaque, name: str, seed: int, /) -> None:
        """Start one of the streams afresh."""


GROUPS = (StockLayers, Averaging, Statistics, Streams)
