"""A variable in the place of an array."""

import numpy as np
from tinygrad import Tensor

from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque, Values, Variable

from .variables import Variables


class AsValues(Variables):
    @since("1.1")
    def result_values(self, result: Opaque) -> Values:
        return result.numpy() if isinstance(result, Tensor) else result

    @since("1.1")
    def convert__numpy(self, v: Variable) -> Opaque:
        return v.numpy()

    @since("1.1")
    def convert__data(self, v: Variable) -> Opaque:
        return np.asarray(v.data())
