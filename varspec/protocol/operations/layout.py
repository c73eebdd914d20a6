"""Sharding and memory formats."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from varspec.protocol import arguments as plain
from varspec.protocol.declaration import Declaration, Gives
from varspec.protocol.operations.types import Array, Module, Shape, Variable


def shape_to_lay_out(fw: plain.Recorder) -> Shape:
    """A convolution's kernel, if the adapter allows one. Two devices can divide its first axis."""
    backend = fw.case.backend
    kernel: Shape = backend.storage.padded((2, 3, 2, 2))
    return kernel if not backend.shapes and backend.storage.holds(kernel) else plain.shape(fw)


def _variable(fw: plain.Recorder) -> Variable:
    values = np.ones(shape_to_lay_out(fw), "float32")
    return fw.via(fw.case.maker, fw.array(values))


class Layout(Protocol):
    """How a value lies in memory. Each pair of routes of one name is a layout."""

    @Declaration(
        changes="device",
        gives=Gives.CONVERTED,
        valid=lambda fw: [_variable(fw)],
        result_name="laid_out",
    )
    def lay_out(self, v: Variable, /) -> Variable:
        """Shard the variable, reorder its memory or share it, in place or as a new variable.

        It has the shape (2, 3, 2, 2), or is a matrix if `shapes` or `ranks` rule that out.
        """

    @Declaration(
        changes="device", pairs_with="branch", valid=lambda fw: [fw.branch({"w": _variable(fw)})]
    )
    def lay_out_module(self, module: Module, /) -> None:
        """Give each parameter that it suits, in place, the layout of this route's name."""

    @Declaration(reads="value", pairs_with="lay_out", valid=lambda fw: [fw.lay_out(_variable(fw))])
    def has_layout(self, v: Variable | Array, /) -> bool:
        """Whether an array, or the one that a variable stores, lies as `lay_out` asks."""


GROUPS = (Layout,)
