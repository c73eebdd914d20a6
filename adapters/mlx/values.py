"""A variable in the place of an array."""

import mlx.core as mx
import numpy as np

from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque, Values, Variable

from .variables import Variables, dtype_named


class AsValues(Variables):
    @since("1.1")
    def result_values(self, result: Opaque) -> Values:
        return np.array(result)

    @since("1.1")
    def convert__array(self, v: Variable, dtype: str | None) -> Opaque:
        return mx.array(v.w, dtype_named(dtype) if dtype else None)

    @since("1.1")
    def convert__asarray(self, v: Variable, dtype: str | None) -> Opaque:
        return np.asarray(v.w, dtype)
