"""A parameter in the place of an array."""

import mindspore as ms
import numpy as np

from varspec.protocol.operations import Opaque, Values, Variable

from .variables import Variables


class AsValues(Variables):
    def result_values(self, result: Opaque) -> Values:
        return ms.Tensor(result).asnumpy()

    def convert__tensor(self, v: Variable, dtype: str | None) -> Opaque:
        return ms.Tensor(v, dtype and getattr(ms, dtype))

    def convert__asarray(self, v: Variable, dtype: str | None) -> Opaque:
        return np.asarray(v, dtype)

    def from_number(self, number: float) -> Variable:
        return ms.Parameter(number)
