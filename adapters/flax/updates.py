"""Accumulating and partial writes, hooks, and computed weights."""

import functools

from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Function,
    Opaque,
    Variable,
)
from varspec.protocol.operations.updates import Index

from .variables import RELEASE, Variables


def as_hook(function: Function) -> Function:
    return lambda variable, value: function(value)


def as_hooks(functions: list[Function]) -> Opaque:
    """Flax takes one hook as it is, and several as a tuple."""
    return tuple(map(as_hook, functions)) if functions[1:] else as_hook(functions[0])


def chained(functions: list[Function], value: Array) -> Array:
    return functools.reduce(lambda result, function: function(result), functions, value)


class Updates(Variables):
    @since("1.1")
    def add_to(self, v: Variable, array: Array) -> Variable:
        v[...] += array
        return v

    @since("1.1")
    def write_part(self, v: Variable, index: Index, array: Array) -> Variable:
        v[index] = array
        return v

    @since("1.1")
    def add_to_part(self, v: Variable, index: Index, array: Array) -> Variable:
        v[index] += array
        return v

    if hasattr(nnx.Variable, "set_value"):

        @since("1.1")
        def write_part__set_value(self, v: Variable, index: Index, array: Array) -> Variable:
            v.set_value(array, index=index)
            return v

    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def write_part__ref(self, v: Variable, index: Index, array: Array) -> Variable:
            held = nnx.with_vars(v, ref=True)
            held[index] = array
            nnx.update(v, nnx.with_vars(held, ref=False))
            return v

        @since("1.1")
        def write_part__hijax(self, v: Variable, index: Index, array: Array) -> Variable:
            held = nnx.with_vars(v, hijax=True)
            held[index] = array
            nnx.update(v, nnx.with_vars(held, hijax=False))
            return v

    @since("1.1")
    def hooked__keyword(self, array: Array, functions: list[Function]) -> Variable:
        return nnx.Param(array, on_set_value=as_hooks(functions))

    @since("1.1")
    def hooked__with_metadata(self, array: Array, functions: list[Function]) -> Variable:
        return nnx.Param(nnx.with_metadata(lambda: array, as_hooks(functions))())

    @since("1.1")
    def hooked__subclass(self, array: Array, functions: list[Function]) -> Variable:
        class Hooked(nnx.Param):  # type: ignore[misc]
            def on_set_value(self, value: Array) -> Array:
                return chained(functions, value)

        class Heir(Hooked):
            pass

        return Heir(array)

    @since("1.1")
    def hooked__over_a_subclass(self, array: Array, functions: list[Function]) -> Variable:
        class Ignoring(nnx.Param):  # type: ignore[misc]
            def on_set_value(self, value: Array) -> Array:
                return array

        return Ignoring(array, on_set_value=as_hooks(functions))

    if hasattr(nnx.Variable, "set_metadata"):

        @since("1.1")
        def hooked__set_metadata(self, array: Array, functions: list[Function]) -> Variable:
            v = nnx.Param(array)
            v.set_metadata(on_set_value=as_hooks(functions))
            return v

    if hasattr(nnx.Variable, "ref"):

        @since("1.1")
        def hooked__ref(self, array: Array, functions: list[Function]) -> Variable:
            return nnx.Param(array, ref=True, on_set_value=as_hooks(functions))

        @since("1.1")
        def hooked__hijax(self, array: Array, functions: list[Function]) -> Variable:
            return nnx.Param(array, hijax=True, on_set_value=as_hooks(functions))

    @since("1.1")
    def parametrize__keywords(self, v: Variable, function: Function, inverse: Function) -> Opaque:
        get, put = as_hook(function), as_hook(inverse)
        return type(v)(v[...], on_get_value=get, on_set_value=put, on_create_value=put)

    @since("1.1")
    def parametrize__with_metadata(
        self, v: Variable, function: Function, inverse: Function
    ) -> Opaque:
        get, put = as_hook(function), as_hook(inverse)
        return type(v)(nnx.with_metadata(lambda: v[...], [put], [get], [put])())

    @since("1.1")
    def parametrize__subclass(self, v: Variable, function: Function, inverse: Function) -> Opaque:
        class Computed(nnx.Param):  # type: ignore[misc]
            on_get_value = as_hook(function)
            on_set_value = on_create_value = as_hook(inverse)

        class Heir(Computed):
            pass

        return Heir(v[...])

    if hasattr(nnx.Variable, "set_value"):

        @since("1.1")
        def parametrize__overrides(
            self, v: Variable, function: Function, inverse: Function
        ) -> Opaque:
            class Computed(nnx.Param):  # type: ignore[misc]
                def create_value(self, value: Array) -> Array:
                    return inverse(value)

                def get_value(self, **options: Opaque) -> Array:
                    return function(super().get_value(**options))

                def set_value(self, value: Array, **options: Opaque) -> None:
                    super().set_value(inverse(value), **options)

            return Computed(v[...])

    @since("1.1")
    def weight_of(self, holder: Opaque) -> Variable:
        return holder

    @since("1.1")
    def assign_weight(self, holder: Opaque, array: Array) -> Opaque:
        holder[...] = array
        return holder
