"""Accumulating and partial writes."""

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Variable
from varspec.protocol.operations.updates import Index

from .variables import Variables


class Updates(Variables):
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
