"""A variable in the place of an array."""

import megengine as mge
import numpy as np

from varspec.protocol.adapter import since
from varspec.protocol.operations import Context, Opaque, Values, Variable

from .variables import Variables


class AsValues(Variables):
    @since("1.1")
    def result_values(self, result: Opaque) -> Values:
        return np.asarray(result)

    @since("1.1")
    def convert(self, v: Variable, dtype: str | None) -> Opaque:
        return np.asarray(v, dtype)

    @since("1.1")
    def precision(self, dtype: str | None) -> Context:
        return mge.amp.autocast(dtype is not None, dtype or "float16")
