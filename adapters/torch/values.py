"""A variable in the place of an array."""

import numpy as np
import torch

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Context, Opaque, Values, Variable

from .variables import Variables, as_numpy


class AsValues(Variables):
    @since("1.1")
    def result_values(self, result: Opaque) -> Values:
        return as_numpy(self.to_plain(torch.as_tensor(result)))

    @since("1.1")
    def convert__as_tensor(self, v: Variable, dtype: str | None) -> Opaque:
        return torch.as_tensor(v, dtype=dtype and getattr(torch, dtype))

    @since("1.1")
    @only(devices=("cpu",))
    def convert__asarray(self, v: Variable, dtype: str | None) -> Opaque:
        return np.asarray(v, dtype)

    @since("1.1")
    @only(devices=("cpu",))  # `__dlpack_device__` knows no plug-in by the name that it took.
    def convert__dlpack(self, v: Variable) -> Opaque:
        return torch.from_dlpack(v)

    @since("1.1")
    def precision(self, dtype: str | None) -> Context:
        return torch.autocast("cpu", dtype and getattr(torch, dtype), enabled=dtype is not None)
