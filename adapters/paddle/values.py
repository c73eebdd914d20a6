"""A variable in the place of an array."""

import numpy as np
import paddle

from varspec.protocol.adapter import since
from varspec.protocol.operations import Context, Opaque, Values, Variable

from .variables import Variables


class AsValues(Variables):
    @since("1.1")
    def result_values(self, result: Opaque) -> Values:
        return self.widen(paddle.to_tensor(result)).numpy()

    @since("1.1")
    def convert__to_tensor(self, v: Variable, dtype: str | None) -> Opaque:
        return paddle.to_tensor(v, dtype)

    @since("1.1")
    def convert__asarray(self, v: Variable, dtype: str | None) -> Opaque:
        return np.asarray(v, dtype)

    @since("1.1")
    def precision(self, dtype: str | None) -> Context:
        return paddle.amp.auto_cast(dtype is not None, dtype=dtype or "float16")
