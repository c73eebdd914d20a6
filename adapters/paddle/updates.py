"""Accumulating and partial writes, hooks, and computed weights."""

import paddle

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Function,
    Opaque,
    Variable,
)
from varspec.protocol.operations.updates import Index

from .variables import Variables


class Updates(Variables):
    @since("1.1")
    def add_to(self, v: Variable, array: Array) -> Variable:
        with paddle.no_grad():
            return v.add_(array)

    @since("1.1")
    def subtract_from(self, v: Variable, array: Array) -> Variable:
        with paddle.no_grad():
            return v.subtract_(array)

    @since("1.1")
    def multiply_by(self, v: Variable, array: Array) -> Variable:
        with paddle.no_grad():
            return v.multiply_(array)

    @since("1.1")
    def write_part(self, v: Variable, index: Index, array: Array) -> Variable:
        with paddle.no_grad():
            v[index] = array
        return v

    @since("1.1")
    def add_to_part(self, v: Variable, index: Index, array: Array) -> Variable:
        with paddle.no_grad():
            v[index] += array
        return v

    @since("1.1")
    def write_view(self, v: Variable, index: Index, array: Array) -> Variable:
        with paddle.no_grad():
            v[index][...] = array
        return v

    @since("1.1")
    def write_view__copy_(self, v: Variable, index: Index, array: Array) -> Variable:
        with paddle.no_grad():
            v[index].copy_(array, True)
        return v

    @since("1.1")
    def write_rows(self, v: Variable, rows: Array, array: Array) -> Variable:
        with paddle.no_grad():
            return v.scatter_(rows, array)

    @since("1.1")
    def add_to_rows(self, v: Variable, rows: Array, array: Array) -> Variable:
        with paddle.no_grad():
            return v.index_add_(rows, 0, array)

    @since("1.1")
    def on_gradient(self, v: Variable, function: Function) -> Opaque:
        return v.register_hook(function)

    @since("1.1")
    def remove_hook(self, hook: Opaque) -> None:
        hook.remove()

    @only(kind="parameter")
    @since("1.1")
    def factorize(self, v: Variable) -> Opaque:
        layer = paddle.nn.Linear(*v.shape, bias_attr=False)
        layer.weight = v
        return paddle.nn.utils.weight_norm(layer)

    @only(kind="parameter")
    @since("1.1")
    def weight_of(self, holder: Opaque) -> Variable:
        holder(paddle.ones(holder.weight.shape[:1]))  # Only a call computes the weight again.
        return holder.weight

    @only(kind="parameter")
    @since("1.1")
    def sources(self, holder: Opaque) -> list[Variable]:
        return holder.parameters()

    @only(kind="parameter")
    @since("1.1")
    def bake(self, holder: Opaque) -> Variable:
        return paddle.nn.utils.remove_weight_norm(holder).weight
