"""Saving and loading."""

from __future__ import annotations

from typing import Protocol

from varspec.protocol import arguments as plain
from varspec.protocol.declaration import (
    Declaration,
)
from varspec.protocol.operations.types import (
    Array,
    Module,
    Opaque,
    Variable,
)


class Checkpoints(Protocol):
    """Saving and loading."""

    @Declaration(reads="shape")
    def compatible(self, v: Variable, array: Array, /) -> bool:
        """The framework's own check of whether a load of this array would be accepted."""

    @Declaration(pairs_with="module")
    def state(self, module: Module, /) -> Opaque:
        """The module's values, as the mapping that `load` takes."""

    @Declaration(
        changes="value",
        pairs_with="state",
        valid=lambda fw: [plain.module(fw), {"w": plain.array(fw)}],
    )
    def load(self, module: Module, mapping: dict[str, Array], /) -> list[str]:
        """Load values in place. Returns the keys that the framework reports as not loaded."""

    @Declaration(changes="files", pairs_with="module")
    def save(self, module: Module, folder: str, /) -> None:
        """Write a checkpoint into an empty folder."""

    @Declaration(
        changes="value",
        pairs_with="save",
        valid=lambda fw: [plain.module(fw), plain.checkpoint(fw)],
    )
    def restore(self, module: Module, folder: str, /) -> None:
        """Load in place what `save` wrote into the folder."""


GROUPS = (Checkpoints,)
