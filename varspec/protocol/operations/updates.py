"""Accumulating and partial writes, hooks, and computed weights."""

from __future__ import annotations

from typing import Any, Protocol, TypeAlias

import numpy as np

from varspec.protocol import arguments as plain
from varspec.protocol.declaration import PLAIN, Declaration
from varspec.protocol.operations.types import Array, Context, Function, Opaque, Procedure, Variable
from varspec.trace import Lambda

Index: TypeAlias = Any
"""What may stand between brackets: an integer, a slice, `...`, an `Array`, or a tuple of these."""

_HALF = Lambda("lambda a: a / 2")


def _first_row(fw: plain.Recorder) -> list[Any]:
    """Or all rows, where the storage holds no vector."""
    values = plain.values(fw)
    index = 0 if fw.case.backend.storage.holds(values[0].shape) else slice(None)
    return [plain.frozen(fw), index, fw.array(values[index])]


def _all_rows(fw: plain.Recorder) -> list[Any]:
    rows = np.arange(plain.shape(fw)[0], dtype="int32")[::-1].copy()
    return [plain.frozen(fw), fw.array(rows, dtype="int32"), plain.array(fw)]


def _with_function(fw: plain.Recorder) -> list[Any]:
    return [plain.variable(fw), plain.DOUBLE]


def _holder(fw: plain.Recorder) -> list[Any]:
    v = plain.variable(fw)
    return [fw.parametrize(v, plain.DOUBLE, _HALF) if fw.has("parametrize") else fw.factorize(v)]


class Updating(Protocol):
    """Changing a value in place, outside of any gradient recording. Each returns the handle."""

    @Declaration(changes="value", varied_steps=(PLAIN,))
    def add_to(self, v: Variable, array: Array, /) -> Variable:
        """`v += array`."""

    @Declaration(changes="value")
    def subtract_from(self, v: Variable, array: Array, /) -> Variable:
        """`v -= array`."""

    @Declaration(changes="value")
    def multiply_by(self, v: Variable, array: Array, /) -> Variable:
        """`v *= array`."""

    @Declaration(changes="value", valid=_first_row, varied_steps=(PLAIN,))
    def write_part(self, v: Variable, index: Index, array: Array, /) -> Variable:
        """`v[index] = array`, where the index is any that NumPy takes, with native arrays."""

    @Declaration(changes="value", valid=_first_row)
    def add_to_part(self, v: Variable, index: Index, array: Array, /) -> Variable:
        """`v[index] += array`. The index names no element twice."""

    @Declaration(changes="value", valid=_first_row)
    def write_view(self, v: Variable, index: Index, array: Array, /) -> Variable:
        """Write to the view `v[index]`, whose index has no array. Leave it out if slices copy."""

    @Declaration(changes="value", valid=_all_rows)
    def write_rows(self, v: Variable, rows: Array, array: Array, /) -> Variable:
        """Scatter the array's rows to those that an int32 vector names."""

    @Declaration(changes="value", valid=_all_rows)
    def add_to_rows(self, v: Variable, rows: Array, array: Array, /) -> Variable:
        """As `write_rows`, but adding. A row that is named twice gets both."""

    @Declaration(makes="variable")
    def variable_with_cache(self, array: Array, /) -> Variable:
        """A variable that keeps a second copy of its value, to be read from."""

    @Declaration(result_name="buffer")
    def buffer_of(self, v: Variable, /) -> Opaque:
        """The object that owns the value's memory, once pending writes are done."""


class Hooks(Protocol):
    """Functions that a variable carries. Each takes one array and returns one, unless it says."""

    @Declaration(valid=lambda fw: [plain.array(fw), [plain.DOUBLE]], result_name="v")
    def hooked(self, array: Array, functions: list[Function], /) -> Variable:
        """A parameter that passes what is written to it through these functions, in order."""

    @Declaration(result_name="v")
    def constrained(self, array: Array, function: Function, /) -> Variable:
        """A trainable parameter that an optimizer passes through the function after each step."""

    @Declaration(result_name="holder")
    def regularized(self, array: Array, function: Function, /) -> Opaque:
        """A holder of one parameter `v`, its source, that counts `function(v)` among its losses."""

    @Declaration(valid=lambda fw: [fw.regularized(plain.array(fw), plain.DOUBLE)])
    def penalty(self, holder: Opaque, /) -> Array:
        """That loss, as it is now."""

    @Declaration(changes="gradient", valid=_with_function, result_name="hook")
    def on_gradient(self, v: Variable, function: Function, /) -> Opaque:
        """Pass each gradient through the function before it is stored. Gives the hook's handle."""

    @Declaration(
        changes="gradient",
        valid=lambda fw: [plain.variable(fw), Lambda("lambda v: None")],
        result_name="hook",
    )
    def after_gradient(self, v: Variable, procedure: Procedure, /) -> Opaque:
        """Call `procedure(v)` whenever a gradient has been stored. Gives the hook's handle."""

    @Declaration(changes="gradient", valid=lambda fw: [fw.on_gradient(*_with_function(fw))])
    def remove_hook(self, hook: Opaque, /) -> None:
        """Remove either kind of gradient hook."""


class ComputedWeights(Protocol):
    """Weights that are functions of other variables, their sources. A holder keeps one."""

    @Declaration(valid=lambda fw: [*_with_function(fw), _HALF], result_name="holder")
    def parametrize(self, v: Variable, function: Function, inverse: Function, /) -> Opaque:
        """A holder of the weight `function(source)`, whose source starts as `inverse(v)`."""

    @Declaration(valid=_with_function, result_name="holder")
    def derive(self, v: Variable, function: Function, /) -> Opaque:
        """A holder of the weight `function(v)`, which has no inverse."""

    @Declaration(result_name="holder")
    def factorize(self, v: Variable, /) -> Opaque:
        """A holder of a weight with this matrix's value and several sources, as in weight norm."""

    @Declaration(valid=lambda fw: [*_holder(fw), plain.DOUBLE, _HALF], result_name="holder")
    def compose(self, holder: Opaque, function: Function, inverse: Function | None, /) -> Opaque:
        """Apply a further function to the weight, and leave its sources. Gives the holder."""

    @Declaration(valid=_holder, result_name="weight")
    def weight_of(self, holder: Opaque, /) -> Variable:
        """The weight as a user gets it now, for `read` and for the writes."""

    @Declaration(valid=_holder)
    def sources(self, holder: Opaque, /) -> list[Variable]:
        """The very variables from which the weight is computed."""

    @Declaration(valid=_holder, result_name="base")
    def base_of(self, holder: Opaque, /) -> Variable:
        """The source that the others adapt. Offer it only if every holder has one, as in LoRA."""

    @Declaration(valid=lambda fw: [*_holder(fw), plain.array(fw)], result_name="holder")
    def assign_weight(self, holder: Opaque, array: Array, /) -> Opaque:
        """Ask the holder to make the array its weight. Gives the holder."""

    @Declaration(valid=_holder, result_name="mode")
    def caching(self, holder: Opaque, /) -> Context:
        """The mode in which the weight is computed only once."""

    @Declaration(valid=_holder, result_name="baked")
    def bake(self, holder: Opaque, /) -> Variable:
        """Replace the weight by an ordinary variable that has its value, and give that."""

    @Declaration(
        valid=lambda fw: [fw.parametrize(plain.variable(fw), plain.DOUBLE, _HALF)],
        result_name="reverted",
    )
    def revert(self, holder: Opaque, /) -> Variable:
        """Replace the weight by its source, and give that."""

    @Declaration(valid=_holder, result_name="twin")
    def duplicate(self, holder: Opaque, /) -> Opaque:
        """A second holder of such a weight, with sources of its own or the same ones."""


GROUPS = (Updating, Hooks, ComputedWeights)
