"""Modules, and those that are built without data."""

from __future__ import annotations

from typing import Any, Protocol

from varspec.protocol import arguments as plain
from varspec.protocol.declaration import (
    Declaration,
    Gives,
)
from varspec.protocol.operations.types import (
    Array,
    Module,
    Opaque,
    Shape,
    Values,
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
        """Move all that the module holds. It may be what `branch` made."""

    @Declaration(changes="dtype", pairs_with="module", result_name="converted")
    def cast_module(self, module: Module, dtype: str, /) -> Module:
        """Convert all that the module holds. It may be what `branch` made."""

    @Declaration(reads="labels", pairs_with="module")
    def keys(self, module: Module, /) -> list[str]:
        """The names of the module's registered parameters."""

    @Declaration(gives=Gives.NO_VALUE)
    def slot(self, shape: Shape, /, *, dtype: str, device: str) -> Variable:
        """A parameter with a shape and dtype but no data, which waits for a load."""

    def open_slot(self) -> Module:
        """A module with one float32 parameter, whose shape is unknown until a load."""


def _branch(fw: plain.Recorder) -> Any:
    return fw.branch({"w": plain.variable(fw)})


def _alone(fw: plain.Recorder) -> list[Any]:
    return [_branch(fw)]


def _with_array(fw: plain.Recorder) -> list[Any]:
    return [_branch(fw), "mean", plain.array(fw)]


def _with_flag(fw: plain.Recorder) -> list[Any]:
    return [_branch(fw), False]


class Trees(Protocol):
    """Nested modules. The suite reads members as attributes, and edits containers as Python's."""

    @Declaration(valid=lambda fw: [{"w": plain.variable(fw)}], result_name="net")
    def branch(self, members: dict[str, Opaque], /) -> Module:
        """A module with these variables, modules and containers as its attributes."""

    @Declaration(valid=lambda fw: [[_branch(fw)]], result_name="items")
    def module_list(self, items: list[Opaque], /) -> Opaque:
        """A list that a module tracks, of modules or of further containers of modules."""

    @Declaration(valid=lambda fw: [{"a": _branch(fw)}], result_name="items")
    def module_dict(self, items: dict[str, Opaque], /) -> Opaque:
        """A dict that a module tracks, of modules or of further containers of modules."""

    @Declaration(valid=lambda fw: [[_branch(fw)]], result_name="items")
    def module_set(self, items: list[Module], /) -> Opaque:
        """A set of modules that a module tracks."""

    @Declaration(valid=lambda fw: [[plain.variable(fw)]], result_name="items")
    def variable_list(self, items: list[Variable], /) -> Opaque:
        """A list of parameters that a module tracks."""

    @Declaration(valid=lambda fw: [{"a": plain.variable(fw)}], result_name="items")
    def variable_dict(self, items: dict[str, Variable], /) -> Opaque:
        """A dict of parameters that a module tracks."""

    @Declaration(
        changes="identity",
        pairs_with="branch",
        valid=lambda fw: [_branch(fw), "b", plain.variable(fw)],
    )
    def set_member(self, module: Module, name: str, member: Opaque, /) -> None:
        """Make a parameter or a module the attribute of this name."""

    @Declaration(changes="identity", pairs_with="branch", valid=lambda fw: [_branch(fw), "w"])
    def delete_member(self, module: Module, name: str, /) -> None:
        """Take the member of this name out of the module."""

    @Declaration(changes="identity", pairs_with="branch", valid=_with_array)
    def add_buffer(self, module: Module, name: str, array: Array, /) -> None:
        """Give the module an attribute that holds the array, and is saved but not trained."""

    @Declaration(changes="identity", pairs_with="branch", valid=_with_array)
    def add_transient(self, module: Module, name: str, array: Array, /) -> None:
        """As `add_buffer`, for a buffer that is not saved."""

    @Declaration(changes="flag", pairs_with="branch", valid=_with_flag)
    def set_trainable(self, module: Module, flag: bool, /) -> None:
        """Freeze or unfreeze the module."""

    @Declaration(changes="labels", pairs_with="branch", valid=_with_flag)
    def set_training(self, module: Module, flag: bool, /) -> None:
        """Put the module into training mode, or into evaluation mode."""

    @Declaration(reads="labels", pairs_with="branch", valid=_alone)
    def is_training(self, module: Module, /) -> bool:
        """Whether this very module is in training mode."""

    @Declaration(pairs_with="branch", valid=_alone, result_name="clone")
    def clone_module(self, module: Module, /) -> Module:
        """An independent copy of the whole module."""

    @Declaration(changes="value", pairs_with="branch", valid=lambda fw: [_branch(fw), _branch(fw)])
    def load_from(self, module: Module, source: Module, /) -> None:
        """Load in place the state of a module that was built alike, in memory or by a file."""

    @Declaration(pairs_with="branch", valid=_alone)
    def examine(self, module: Module, /) -> None:
        """Pass the module to a function that promises to leave it alone, and drop the result.

        Each route is one such function: a summary, a view, an export or a dry run.
        """

    @Declaration(valid=lambda fw: [plain.variable(fw), plain.variable(fw), False])
    def guarded(self, a: Variable, b: Variable, is_mistaken: bool, /) -> None:
        """A call that leaves these parameters as they are, made rightly or with one mistake.

        Each route is a mistake that the framework has a check for, or might have.
        """


class Listings(Protocol):
    """What a module says that it holds, at any depth. Each gives values, in its own order."""

    @Declaration(reads="value", pairs_with="branch", valid=_alone, result_name="listed")
    def list_all(self, module: Module, /) -> list[Values]:
        """Its parameters and buffers."""

    @Declaration(reads="value", pairs_with="branch", valid=_alone, result_name="named")
    def list_named(self, module: Module, /) -> dict[str, Values]:
        """Its parameters and buffers, by dotted paths such as `blocks.0.w`."""

    @Declaration(reads="value", pairs_with="branch", valid=_alone, result_name="trainable")
    def list_trainable(self, module: Module, /) -> list[Values]:
        """The variables that training would change."""

    @Declaration(reads="value", pairs_with="branch", valid=_alone, result_name="fixed")
    def list_non_trainable(self, module: Module, /) -> list[Values]:
        """The other variables."""

    @Declaration(reads="value", pairs_with="branch", valid=_alone, result_name="saved")
    def list_saved(self, module: Module, /) -> list[Values]:
        """The entries of the state that a checkpoint would hold."""

    @Declaration(reads="shape", pairs_with="branch", valid=_alone, result_name="count")
    def count_elements(self, module: Module, /) -> int:
        """Its own count of the elements of all that `list_all` gives."""


def _abstract(fw: plain.Recorder) -> Any:
    if not fw.has("abstract"):
        return fw.abstract_module(fw.branch({"w": plain.variable(fw)}))
    return fw.branch({"w": fw.abstract(plain.shape(fw))})


class Abstracting(Protocol):
    """Modules that are built without data."""

    @Declaration(gives=Gives.NO_VALUE)
    def abstract(
        self, shape: Shape, /, *, fill: float, dtype: str, requires_grad: bool
    ) -> Variable:
        """A parameter that is made with no data. With `fill`, that is its postponed initializer."""

    @Declaration(pairs_with="branch", valid=_alone, result_name="abstract")
    def abstract_module(self, module: Module, /) -> Module:
        """Another module like this one, whose variables have no data."""

    @Declaration(reads="shape")
    def is_abstract(self, v: Variable, /) -> bool:
        """Whether the variable has no data. This must not give it any."""

    @Declaration(
        changes="device", pairs_with="branch", valid=lambda fw: [_abstract(fw), fw.case.device]
    )
    def allocate(self, module: Module, device: str, /) -> None:
        """Give each variable that the module holds storage on the device, with any content."""

    @Declaration(
        changes="device", pairs_with="branch", valid=lambda fw: [_abstract(fw), fw.case.device]
    )
    def allocate_own(self, module: Module, device: str, /) -> None:
        """As `allocate`, without its submodules."""

    @Declaration(changes="value", pairs_with="branch", valid=lambda fw: [_abstract(fw)])
    def run_initializers(self, module: Module, /) -> None:
        """Run the initializers that the module's abstract parameters have postponed."""


GROUPS = (Modules, Trees, Listings, Abstracting)
