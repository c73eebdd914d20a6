"""Accumulating and partial writes."""

from mindspore import ops

from varspec.protocol.operations import Array, Variable
from varspec.protocol.operations.updates import Index

from .variables import Variables


class Updates(Variables):
    def add_to(self, v: Variable, array: Array) -> Variable:
        ops.assign_add(v, array)
        return v

    def subtract_from(self, v: Variable, array: Array) -> Variable:
        ops.assign_sub(v, array)
        return v

    def write_part(self, v: Variable, index: Index, array: Array) -> Variable:
        v[index] = array
        return v

    def add_to_part(self, v: Variable, index: Index, array: Array) -> Variable:
        v[index] += array
        return v

    def write_rows(self, v: Variable, rows: Array, array: Array) -> Variable:
        ops.scatter_update(v, rows, array)
        return v

    def add_to_rows(self, v: Variable, rows: Array, array: Array) -> Variable:
        ops.scatter_add(v, rows, array)
        return v
