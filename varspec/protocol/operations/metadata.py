"""What a variable carries beside its value: its class, path, settings and a user's entries."""

from __future__ import annotations

import operator
from typing import Any, Protocol

from varspec.protocol import arguments as plain
from varspec.protocol.declaration import Declaration, Gives
from varspec.protocol.operations.types import Array, Context, Opaque, Variable


def _annotated(fw: plain.Recorder) -> list[Any]:
    return [fw.set_metadata(plain.variable(fw), "note", "kept"), "note"]


def _configuration(fw: plain.Recorder) -> list[Any]:
    value = fw.call(operator.getitem, fw.setting(), 0)
    return [plain.array(fw), fw.case.require("setting").name, value]


class Entries(Protocol):
    """What a user attaches to a variable, under keys of their own."""

    @Declaration(changes="labels", valid=lambda fw: [plain.variable(fw), "note", "kept"])
    def set_metadata(self, v: Variable, key: str, value: Opaque, /) -> Variable:
        """Add or replace one entry. Where entries are attributes, this is `setattr`."""

    @Declaration(reads="labels", valid=_annotated, result_name="entry")
    def get_metadata(self, v: Variable, key: str, /) -> Opaque | None:
        """The entry itself, or None if there is none."""

    @Declaration(changes="labels", valid=_annotated)
    def delete_metadata(self, v: Variable, key: str, /) -> Variable:
        """Remove one entry."""

    @Declaration(reads="labels", result_name="keys")
    def metadata_keys(self, v: Variable, /) -> list[str]:
        """The keys of all entries. The framework's own may be among them."""

    @Declaration(reads="labels")
    def structure(self, v: Variable, /) -> Opaque:
        """All but the value, in the form in which the framework compares it, as a tree's."""

    @Declaration(
        valid=lambda fw: [plain.variable(fw), plain.array(fw), {"note": "kept"}],
        result_name="variant",
    )
    def replace(self, v: Variable, array: Array, entries: dict[str, Opaque], /) -> Variable:
        """A new variable like `v`, but with this value, and these entries added or replaced."""


class Settings(Protocol):
    """The framework's own options for a variable, such as how replicas are aggregated."""

    @Declaration(result_name="values")
    def setting(self) -> list[Opaque]:
        """Valid values of one setting, other than its default. Name the route after the setting."""

    @Declaration(pairs_with="setting", valid=_configuration, result_name="v")
    def configured(self, array: Array, key: str, value: Opaque, /) -> Variable:
        """A variable that holds the array, and is made with this value of the setting."""

    @Declaration(
        reads="labels",
        pairs_with="setting",
        valid=lambda fw: [fw.configured(*(made := _configuration(fw))), made[1]],
        result_name="reported",
    )
    def get_setting(self, v: Variable, key: str, /) -> Opaque | None:
        """The value that the variable has for the setting, or None if it has none."""


class Naming(Protocol):
    """Classes, paths and printing."""

    @Declaration(result_name="v")
    def subclassed(self, array: Array, /, *, requires_grad: bool) -> Variable:
        """A parameter of a user's subclass. Define that at the top of a module, for pickle."""

    @Declaration(valid=lambda fw: ["outer"], result_name="scope")
    def name_scope(self, name: str, /) -> Context:
        """The mode in which the paths of new variables gain this name."""

    @Declaration(reads="labels", result_name="path")
    def path_of(self, v: Variable, /) -> str | None:
        """The variable's name, with those of the scopes in which it was made."""

    @Declaration(valid=lambda fw: [["outer", "inner"]], result_name="paths")
    def nested_paths(self, names: list[str], /) -> list[str]:
        """The paths of a dense layer's weight and bias, in nested modules with these names.

        The first name is the outermost module's, and the last the layer's.
        """

    @Declaration(reads="labels", result_name="text")
    def display(self, v: Variable, /) -> str:
        """The variable as the framework's pretty-printer shows it, if that is not `repr`."""

    @Declaration(changes="value", gives=Gives.NO_VALUE)
    def free_storage(self, v: Variable, /) -> Variable:
        """Delete or donate the variable's buffer, and leave the variable itself alone."""


GROUPS = (Entries, Settings, Naming)
