"""Modules, and those that are built without data."""

from __future__ import annotations

from typing import Protocol

from varspec.protocol import arguments as plain
from varspec.protocol.declaration import (
    Declaration,
    Gives,
)
from varspec.protocol.operations.types import (
    Module,
    Shape,
    Variable,
)


class Modules(Protocol):
    """Containers of parameters."""

    @Declaration(valid=lambda fw: [{"w": plain.variable(fw)}])
    def module(self, parameters: dict[str, Variable], /) -> Module:
        """A module that holds these very parameters under these names."""

    @Declaration(
        reads="identity",
        pairs_with="module",
        valid=lambda fw: [plain.module(fw), "w"],
        result_name="member",
    )
    def member(self, module: Module, key: str, /) -> Variable:
        """The parameter that the module now holds under a name."""

    @Declaration(changes="device", pairs_with="module", result_name="moved")
    def move_module(self, module: Module, device: str, /) -> Module:
        """Move all of the module's parameters."""

    @Declaration(changes="dtype", pairs_with="module", result_name="converted")
    def cast_module(self, module: Module, dtype: str, /) -> Module:
        """Convert all of the module's parameters."""

    @Declaration(reads="labels", pairs_with="module")
    def keys(self, module: Module, /) -> list[str]:
        """The names of the module's registered parameters."""

    @Declaration(gives=Gives.NO_VALUE)
    def slot(self, shape: Shape, /, *, dtype: str, device: str) -> Variable:
        """A parameter with a shape and dtype but no data, which waits for a load."""

    def open_slot(self) -> Module:
        """A module with one float32 parameter, whose shape is unknown until a load."""


GROUPS = (Modules,)
