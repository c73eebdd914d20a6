"""Compiled and stateless functions."""

from __future__ import annotations

from typing import Protocol

from varspec.protocol import arguments as plain
from varspec.protocol.declaration import (
    Declaration,
)
from varspec.protocol.operations.types import (
    Array,
    Opaque,
    Procedure,
    Variable,
)
from varspec.trace import Cost


class Compiling(Protocol):
    """Functions that are traced once, and called many times."""

    @Declaration(
        valid=lambda fw: [fw.function("lambda v, a: storage(v) + a"), [plain.variable(fw)]],
        cost=Cost.COMPILES,
        result_name="compiled",
    )
    def compile(self, procedure: Procedure, variables: list[Variable], /) -> Opaque:
        """`procedure(*variables, *arrays)`, compiled as a function of the arrays.

        Make the variables known to the compiler as its documentation asks for state that a
        function reads and changes. It must refuse what it cannot trace, and not run that eagerly.
        """

    @Declaration(
        pairs_with="compile",
        valid=lambda fw: [
            fw.compile(fw.function("lambda v, a: storage(v) + a"), [plain.variable(fw)]),
            [plain.array(fw)],
        ],
        cost=Cost.COMPILES,
        result_name="result",
    )
    def invoke(self, compiled: Opaque, arrays: list[Array], /) -> Array:
        """Call a compiled function. Its procedure returns one array."""


GROUPS = (Compiling,)
