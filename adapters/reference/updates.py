"""Accumulating and partial writes, hooks, and computed weights."""

import copy

import varref
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Context, Function, Opaque, Procedure, Variable
from varspec.protocol.operations.updates import Index

from .variables import Variables


class Updates(Variables):
    @since("1.1")
    def add_to(self, v: Variable, array: Array) -> Variable:
        return varref.add_at(v, ..., array)

    @since("1.1")
    def subtract_from(self, v: Variable, array: Array) -> Variable:
        with varref.no_grad():
            return v.assign(v - array)

    @since("1.1")
    def multiply_by(self, v: Variable, array: Array) -> Variable:
        with varref.no_grad():
            return v.assign(v * array)

    @since("1.1")
    def write_part(self, v: Variable, index: Index, array: Array) -> Variable:
        return varref.assign_at(v, index, array)

    @since("1.1")
    def add_to_part(self, v: Variable, index: Index, array: Array) -> Variable:
        return varref.add_at(v, index, array)

    @since("1.1")
    def write_rows(self, v: Variable, rows: Array, array: Array) -> Variable:
        return varref.assign_at(v, rows, array)

    @since("1.1")
    def add_to_rows(self, v: Variable, rows: Array, array: Array) -> Variable:
        return varref.add_at(v, rows, array)

    @since("1.1")
    def buffer_of(self, v: Variable) -> Opaque:
        return v.array

    @since("1.1")
    def hooked(self, array: Array, functions: list[Function]) -> Variable:
        v = varref.Parameter(array)
        for function in functions:
            varref.on_write(v, function)
        return v

    @since("1.1")
    def constrained(self, array: Array, function: Function) -> Variable:
        return varref.on_write(varref.Parameter(array), function).variable

    @since("1.1")
    def regularized(self, array: Array, function: Function) -> Opaque:
        return varref.Computed(varref.Parameter(array), function)

    @since("1.1")
    def penalty(self, holder: Opaque) -> Array:
        return holder.weight.array

    @since("1.1")
    def on_gradient(self, v: Variable, function: Function) -> Opaque:
        return varref.on_gradient(v, function)

    @since("1.1")
    def after_gradient(self, v: Variable, procedure: Procedure) -> Opaque:
        return varref.after_gradient(v, procedure)

    @since("1.1")
    def remove_hook(self, hook: Opaque) -> None:
        hook.remove()

    @since("1.1")
    def parametrize(self, v: Variable, function: Function, inverse: Function) -> Opaque:
        return varref.Computed(v, function, inverse)

    @since("1.1")
    def derive(self, v: Variable, function: Function) -> Opaque:
        return varref.Computed(v, function)

    @since("1.1")
    def factorize(self, v: Variable) -> Opaque:
        return varref.Computed(v, lambda a, b: a - b * 2, lambda w: (w * 5, w * 2))

    @since("1.1")
    def compose(self, holder: Opaque, function: Function, inverse: Function | None) -> Opaque:
        return holder.compose(function, inverse)

    @since("1.1")
    def weight_of(self, holder: Opaque) -> Variable:
        return holder.weight

    @since("1.1")
    def sources(self, holder: Opaque) -> list[Variable]:
        return holder.sources

    @since("1.1")
    def assign_weight(self, holder: Opaque, array: Array) -> Opaque:
        holder.weight = array
        return holder

    @since("1.1")
    def caching(self, holder: Opaque) -> Context:
        return holder.cached()

    @since("1.1")
    def bake(self, holder: Opaque) -> Variable:
        return holder.bake()

    @since("1.1")
    def revert(self, holder: Opaque) -> Variable:
        return holder.revert()

    @since("1.1")
    def duplicate__deepcopy(self, holder: Opaque) -> Opaque:
        return copy.deepcopy(holder)

    @since("1.1")
    def duplicate__copy(self, holder: Opaque) -> Opaque:
        return copy.copy(holder)
