"""Sharding."""

from tinygrad import Tensor

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Variable

from .variables import Variables


class Layout(Variables):
    if hasattr(Tensor, "uop"):  # Nothing else tells the axis.

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out__sharded(self, v: Variable) -> Variable:
            return v.shard_(("CPU", "CPU:1"), axis=0)

        @since("1.1")
        def has_layout__sharded(self, v: Variable) -> bool:
            return isinstance(v.device, tuple) and v.uop.axis == 0

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out__replicated(self, v: Variable) -> Variable:
            return v.shard(("CPU", "CPU:1"))

        @since("1.1")
        def has_layout__replicated(self, v: Variable) -> bool:
            return isinstance(v.device, tuple) and v.uop.axis is None
