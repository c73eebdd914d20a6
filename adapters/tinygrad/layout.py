"""Sharding and memory formats."""

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Variable

from .variables import Variables


class Layout(Variables):
    @since("1.1")
    @only(devices=("cpu",))
    def lay_out__sharded(self, v: Variable) -> Variable:
        return v.shard_(two_devices(v), axis=0).realize()

    @since("1.1")
    def has_layout__sharded(self, v: Variable) -> bool:
        return isinstance(v.device, tuple) and v.uop.axis == 0

    @since("1.1")
    @only(devices=("cpu",))
    def lay_out__replicated(self, v: Variable) -> Variable:
        return v.shard(two_devices(v)).realize()

    @since("1.1")
    def has_layout__replicated(self, v: Variable) -> bool:
        return isinstance(v.device, tuple) and v.uop.axis is None

    @since("1.1")
    def clone__clone(self, v: Variable) -> Variable:
        return v.clone().realize()


def two_devices(v: Variable) -> tuple[str, str]:
    kind = v.device.partition(":")[0]
    return kind, f"{kind}:1"
