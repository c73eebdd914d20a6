"""A variable in the place of an array."""

import numpy as np

import varref
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Context, Function, Opaque, Values, Variable

from .variables import Variables


class AsValues(Variables):
    @since("1.1")
    def result_values(self, result: Opaque) -> Values:
        if isinstance(result, varref.Variable):
            return result.numpy()
        return np.asarray(result) if isinstance(result, np.generic) else varref.to_numpy(result)

    @since("1.1")
    def from_number(self, number: float) -> Variable:
        return varref.Variable(np.array(number))

    @since("1.1")
    def convert__asarray(self, v: Variable, dtype: str | None) -> Opaque:
        return np.asarray(v, dtype)

    @since("1.1")
    def convert__array(self, v: Variable) -> Opaque:
        return v.array

    @since("1.1")
    def convert__broadcast(self, v: Variable) -> Opaque:
        return np.broadcast_to(v.numpy(), v.numpy().shape)

    @since("1.1")
    def read_through(self, array: Array, function: Function) -> Variable:
        class Computed(varref.Parameter):
            def _value(self) -> Opaque:
                stored = super()._value()
                return stored._replace(array=function(stored.array))

        return Computed(array)

    @since("1.1")
    def precision(self, dtype: str | None) -> Context:
        return varref.default_dtype(dtype or "float32")
