"""Compiled and stateless functions."""

from __future__ import annotations

from typing import Any, Protocol

from varspec.protocol import arguments as plain
from varspec.protocol.declaration import Declaration
from varspec.protocol.operations.types import Array, Module, Opaque, Procedure, Variable
from varspec.trace import Cost


def _product(fw: plain.Recorder) -> Any:
    return fw.function("lambda v, array: storage(v) * array")


def _product_and_operands(fw: plain.Recorder) -> list[Any]:
    return [_product(fw), [plain.variable(fw)], plain.array(fw)]


def _net(fw: plain.Recorder) -> Any:
    return fw.branch({"w": plain.variable(fw)})


class Compiling(Protocol):
    """Functions that are traced once, and called many times."""

    @Declaration(
        valid=lambda fw: [_product(fw), [plain.variable(fw)]],
        cost=Cost.COMPILES,
        result_name="compiled",
    )
    def compile(self, procedure: Procedure, variables: list[Variable], /) -> Opaque:
        """`procedure(*variables, *arrays)`, compiled as a function of the arrays.

        Make the variables known to the compiler as its documentation asks for state that a
        function reads and changes. It must refuse what it cannot trace, and not run that eagerly.
        """

    @Declaration(valid=lambda fw: [_product(fw)], cost=Cost.COMPILES, result_name="compiled")
    def jit(self, procedure: Procedure, /) -> Opaque:
        """The procedure compiled, by a compiler that takes variables and modules as arguments."""

    @Declaration(
        pairs_with="compile",
        valid=lambda fw: [fw.compile(_product(fw), [plain.variable(fw)]), [plain.array(fw)]],
        cost=Cost.COMPILES,
        result_name="result",
    )
    def invoke(self, compiled: Opaque, arrays: list[Array], /) -> Array:
        """Call what `compile` gave, or what `jit` gave: then handles come before the arrays."""


class Transforming(Protocol):
    """The other transformations that carry state, given their variables as `compile` is.

    Each procedure works element by element on matrices of one shape, and returns such an array.
    """

    @Declaration(valid=_product_and_operands, cost=Cost.COMPILES, result_name="result")
    def transform(self, procedure: Procedure, variables: list[Variable], array: Array, /) -> Array:
        """`procedure(*variables, array)`, once: differentiated, vectorised or as a branch.

        A transformation that computes it again for the backward pass makes that pass too.
        """

    @Declaration(
        valid=lambda fw: [*_product_and_operands(fw), 2], cost=Cost.COMPILES, result_name="result"
    )
    def loop(
        self, procedure: Procedure, variables: list[Variable], array: Array, count: int, /
    ) -> Array:
        """`array = procedure(*variables, array)`, as the body of a loop of `count` turns."""


class Stateless(Protocol):
    """A module's values as plain data, which goes in and comes out of a call."""

    @Declaration(
        pairs_with="branch",
        valid=lambda fw: [
            _net(fw),
            {"w": plain.array(fw)},
            fw.function("lambda net, array: storage(net.w) * array"),
            [plain.array(fw)],
        ],
        result_name="outcome",
    )
    def call_stateless(
        self,
        module: Module,
        mapping: dict[str, Array],
        procedure: Procedure,
        arrays: list[Array],
        /,
    ) -> list[Opaque]:
        """`procedure(module, *arrays)`, with the mapping's values in place of the module's own.

        Gives its result, and a dict of the values that the framework reports afterwards, by
        name. The procedure may get a stand-in for the module. Names are dotted paths.
        """

    @Declaration(pairs_with="branch", valid=lambda fw: [_net(fw), [["w"], []]], result_name="parts")
    def split(self, module: Module, groups: list[list[str]], /) -> list[dict[str, Array]]:
        """The module's values: a dict for a filter of each group of names, and one for the rest."""

    @Declaration(valid=lambda fw: [[_net(fw), _net(fw)]], result_name="stacked")
    def stack(self, modules: list[Module], /) -> dict[str, Variable]:
        """For each name, a variable that has the modules' values along a new first axis."""


GROUPS = (Compiling, Transforming, Stateless)
