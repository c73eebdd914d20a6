"""The library's small utilities."""

import varref
from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Opaque, Variable

from .variables import Variables, holding


class Utilities(Variables):
    @since("1.1")
    def pass_through(self, v: Variable) -> Variable:
        return varref.replace(v, v.array)

    @since("1.1")
    def pass_through__host(self, v: Variable) -> Variable:
        return varref.Variable(v.numpy())

    @since("1.1")
    @only(kind="parameter")
    def retrieve(self, a: Variable, b: Variable) -> Variable:
        return dict(holding({"b": b, "a": a}).named_parameters())["a"]

    @since("1.1")
    def both_ways(self, v: Variable) -> list[Opaque]:
        entries = {"axes": ["rows", "columns"], "scale": 0.5, "is_tied": False}
        variant = varref.replace(v, v.array, **entries)
        return [{key: getattr(variant, key, None) for key in entries}, entries]

    @since("1.1")
    def is_ordinary(self, v: Variable) -> bool:
        return v.is_initialized
