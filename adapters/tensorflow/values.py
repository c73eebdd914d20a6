"""A variable in the place of an array."""

import numpy as np
import tensorflow as tf

from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque, Values, Variable

from .variables import Variables


class AsValues(Variables):
    @since("1.1")
    def result_values(self, result: Opaque) -> Values:
        return tf.convert_to_tensor(result).numpy()

    @since("1.1")
    def from_number(self, number: float) -> Variable:
        return tf.Variable(number)

    @since("1.1")
    def convert__to_tensor(self, v: Variable) -> Opaque:
        return tf.convert_to_tensor(v)

    @since("1.1")
    def convert__cast(self, v: Variable, dtype: str | None) -> Opaque:
        return tf.cast(v, dtype or v.dtype)

    @since("1.1")
    def convert__asarray(self, v: Variable, dtype: str | None) -> Opaque:
        return np.asarray(v, dtype)

    @since("1.1")
    def convert__read_value(self, v: Variable) -> Opaque:
        return v.read_value()
