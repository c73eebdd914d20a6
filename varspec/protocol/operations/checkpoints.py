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
        """Write a checkpoint into a folder that is empty, or holds an earlier one."""

    @Declaration(
        changes="value",
        pairs_with="save",
        valid=lambda fw: [plain.module(fw), plain.checkpoint(fw)],
    )
    def restore(self, module: Module, folder: str, /) -> None:
        """Load in place what `save` wrote into the folder."""

    @Declaration(changes="files", pairs_with="module", result_name="rebuilt")
    def rebuild(self, module: Module, folder: str, /) -> Module:
        """Write the module into an empty folder, and make a new module from the files.

        Few examples call it, so it also suits a format that is slow.
        """

    @Declaration(
        changes="value",
        pairs_with="branch",
        valid=lambda fw: [fw.branch({"w": plain.variable(fw)}) for _ in range(2)],
    )
    def load_matching(self, module: Module, source: Module, /) -> None:
        """Load in place what the two have in common, by a load that promises to skip the rest."""


GROUPS = (Checkpoints,)
