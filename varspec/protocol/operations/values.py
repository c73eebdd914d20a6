"""A variable in the place of an array."""

from __future__ import annotations

from typing import Protocol

from varspec.protocol import arguments as plain
from varspec.protocol.declaration import Declaration, Gives
from varspec.protocol.operations.types import Array, Context, Function, Opaque, Values, Variable


class AsValues(Protocol):
    """A variable in the place of an array."""

    @Declaration(reads="value", valid=lambda fw: [plain.array(fw)], result_name="values")
    def result_values(self, result: Array | Variable, /) -> Values:
        """The values of what an operator or `convert` gave, be it an array or a variable."""

    @Declaration(valid=lambda fw: [plain.frozen(fw)], result_name="converted")
    def convert(self, v: Variable, /, *, dtype: str | None) -> Opaque:
        """The value, through an accessor or a function that takes a variable for an array.

        A `dtype` of None asks for none. Mark as raw a route that goes past hooks on purpose.
        """

    @Declaration(valid=lambda fw: [plain.array(fw), plain.DOUBLE])
    def read_through(self, array: Array, function: Function, /) -> Variable:
        """A variable with a hook or an overridden method, so that it reads as `function(array)`."""

    @Declaration(valid=lambda fw: [1.5], gives=Gives.NO_VALUE, result_name="v")
    def from_number(self, number: float, /) -> Variable:
        """A variable that holds the number. Pass it unconverted, if it may be stored so."""

    @Declaration(valid=lambda fw: ["float16"], result_name="mode")
    def precision(self, dtype: str | None, /) -> Context:
        """The mode that prefers this floating dtype, as autocast does. None switches it off."""

    def full_precision(self, array: Array, /) -> Variable:
        """A variable that opts out of `precision`."""


GROUPS = (AsValues,)
