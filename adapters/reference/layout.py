"""Sharding and memory formats."""

import varref
from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Variable

from .variables import Variables


class Layout(Variables):
    @since("1.1")
    @only(devices=("cpu",))
    def lay_out(self, v: Variable) -> Variable:
        return varref.column_major(v)

    @since("1.1")
    @only(devices=("cpu",))
    def lay_out_module(self, module: Module) -> None:
        for parameter in module.parameters():
            varref.column_major(parameter)

    @since("1.1")
    @only(devices=("cpu",))
    def has_layout(self, v: Variable) -> bool:
        array = v.array if isinstance(v, varref.Variable) else v
        return bool(array.flags.f_contiguous)
