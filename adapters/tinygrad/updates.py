"""Accumulating and partial writes, hooks, and computed weights."""

from tinygrad import Tensor

from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Opaque,
    Variable,
)
from varspec.protocol.operations.updates import Index

from .variables import Variables


class Updates(Variables):
    if hasattr(Tensor, "uop"):  # Before 0.11, a tensor that required a gradient refused these.

        @since("1.1")
        def add_to(self, v: Variable, array: Array) -> Variable:
            v += array
            return v

        @since("1.1")
        def subtract_from(self, v: Variable, array: Array) -> Variable:
            v -= array
            return v

        @since("1.1")
        def multiply_by(self, v: Variable, array: Array) -> Variable:
            v *= array
            return v

    @since("1.1")
    def write_part(self, v: Variable, index: Index, array: Array) -> Variable:
        v[index] = array
        return v

    @since("1.1")
    def add_to_part(self, v: Variable, index: Index, array: Array) -> Variable:
        v[index] += array
        return v

    @since("1.1")
    def write_view(self, v: Variable, index: Index, array: Array) -> Variable:
        v[index].assign(array)
        return v

    @since("1.1")
    def write_view__bitcast(self, v: Variable, index: Index, array: Array) -> Variable:
        bits = f"int{8 * v.element_size()}"
        v.bitcast(bits)[index].assign(array.bitcast(bits))
        return v

    if hasattr(Tensor, "uop"):

        @since("1.1")
        def buffer_of(self, v: Variable) -> Opaque:
            return v.realize().uop.base.buffer
