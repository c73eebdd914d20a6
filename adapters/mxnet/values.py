"""A variable in the place of an array."""

import mxnet as mx
import numpy as np

from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque, Values, Variable

from .variables import Variables


class AsValues(Variables):
    @since("1.1")
    def result_values(self, result: Opaque) -> Values:
        return result.asnumpy() if isinstance(result, mx.nd.NDArray) else np.asarray(result)

    @since("1.1")
    def convert(self, v: Variable) -> Opaque:
        return v.data()
