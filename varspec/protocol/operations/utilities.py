"""The framework's many small utilities, each of which is a route."""

from __future__ import annotations

from typing import Protocol

from varspec.protocol import arguments as plain
from varspec.protocol.declaration import Declaration, Gives
from varspec.protocol.operations.types import Opaque, Variable


class Utilities(Protocol):
    """Functions, methods and options that no other operation names. A route costs few cases."""

    @Declaration(gives=Gives.NO_VALUE, result_name="result")
    def pass_through(self, v: Variable, /) -> Variable:
        """What stands for the variable after a utility has had it.

        That is the variable itself, a new one, or one that was made to go with it, as a slot is.
        """

    @Declaration(valid=lambda fw: [plain.variable(fw), plain.variable(fw)], result_name="found")
    def retrieve(self, a: Variable, b: Variable, /) -> Variable:
        """Hand two parameters to a container, a file or a hook, and get the first one's value back.

        The second is there to be found instead, if an index, a key or an order is wrong.
        """

    @Declaration(result_name="accounts")
    def both_ways(self, v: Variable, /) -> list[Opaque]:
        """Two accounts of some state that the framework promises to agree, as plain data.

        One may be what is reported and the other what was asked for, or one from a run that was
        resumed and the other from one that went on. The variable is there to be used, if needed.
        """

    @Declaration(reads="labels", result_name="answer")
    def is_ordinary(self, v: Variable, /) -> bool:
        """A test of what a variable is, put in such a way that a new parameter passes."""


GROUPS = (Utilities,)
