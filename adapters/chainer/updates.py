"""Accumulating and partial writes. A Variable has none, so they go to its array."""

from varspec import raw
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Variable
from varspec.protocol.operations.updates import Index

from .variables import Variables


class Updates(Variables):
    # `v.array += x` would set the attribute too, which ChainerX refuses on a live variable.
    @raw
    @since("1.1")
    def add_to(self, v: Variable, array: Array) -> Variable:
        stored = v.array
        stored += array
        return v

    @raw
    @since("1.1")
    def subtract_from(self, v: Variable, array: Array) -> Variable:
        stored = v.array
        stored -= array
        return v

    @raw
    @since("1.1")
    def multiply_by(self, v: Variable, array: Array) -> Variable:
        stored = v.array
        stored *= array
        return v

    @raw
    @since("1.1")
    def write_part(self, v: Variable, index: Index, array: Array) -> Variable:
        v.array[index] = array
        return v

    @raw
    @since("1.1")
    def add_to_part(self, v: Variable, index: Index, array: Array) -> Variable:
        v.array[index] += array
        return v
