"""A variable in the place of an array."""

import chainer
import numpy as np

from varspec.protocol.adapter import since
from varspec.protocol.operations import Context, Opaque, Values, Variable

from .variables import Variables


class AsValues(Variables):
    @since("1.1")
    def result_values(self, result: Opaque) -> Values:
        array = result.array if isinstance(result, chainer.Variable) else result
        is_native = isinstance(array, chainer.get_array_types())
        return chainer.backend.CpuDevice().send(array) if is_native else np.asarray(array)

    @since("1.1")
    def convert(self, v: Variable) -> Opaque:
        return chainer.as_array(v)

    @since("1.1")
    def precision(self, dtype: str | None) -> Context:
        return chainer.using_config("dtype", np.dtype(dtype or "float32"))
