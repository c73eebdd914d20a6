"""Accumulating and partial writes, hooks, and computed weights."""

import tensorflow as tf

from varspec import raw
from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Function,
    Variable,
)
from varspec.protocol.operations.updates import Index

from .variables import Variables


class Updates(Variables):
    @raw
    @since("1.1")
    def write__raw_op(self, v: Variable, array: Array) -> Variable:
        tf.raw_ops.AssignVariableOp(resource=v.handle, value=array)
        return v

    @since("1.1")
    def add_to(self, v: Variable, array: Array) -> Variable:
        v.assign_add(array)
        return v

    @since("1.1")
    def subtract_from(self, v: Variable, array: Array) -> Variable:
        v.assign_sub(array)
        return v

    @since("1.1")
    def write_part(self, v: Variable, index: Index, array: Array) -> Variable:
        v[index].assign(array)
        return v

    @since("1.1")
    def write_rows__scatter(self, v: Variable, rows: Array, array: Array) -> Variable:
        v.scatter_update(tf.IndexedSlices(array, rows))
        return v

    @since("1.1")
    def write_rows__scatter_nd(self, v: Variable, rows: Array, array: Array) -> Variable:
        v.scatter_nd_update(rows[:, None], array)
        return v

    @since("1.1")
    def add_to_rows__scatter(self, v: Variable, rows: Array, array: Array) -> Variable:
        v.scatter_add(tf.IndexedSlices(array, rows))
        return v

    @since("1.1")
    def add_to_rows__scatter_nd(self, v: Variable, rows: Array, array: Array) -> Variable:
        v.scatter_nd_add(rows[:, None], array)
        return v

    @since("1.1")
    def variable_with_cache(self, array: Array) -> Variable:
        return tf.Variable(array, caching_device=array.device)

    @since("1.1")
    def constrained(self, array: Array, function: Function) -> Variable:
        return tf.Variable(array, constraint=function)
