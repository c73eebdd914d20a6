"""Hybridized blocks."""

import mxnet as mx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Procedure, Variable

from .variables import Variables


class Hybrid(mx.gluon.HybridBlock):  # type: ignore[misc]
    def __init__(self, procedure: Procedure, variables: list[Variable]) -> None:
        super().__init__()
        self.procedure = procedure
        for number, v in enumerate(variables):
            if v.name in self.params:  # A graph knows its inputs only by name.
                v.name += str(number)
            self.params.update({v.name: v})
            setattr(self, f"v{number}", v)

    def hybrid_forward(self, _: Opaque, *arrays: Array, **variables: Variable) -> Array:
        return self.procedure(*variables.values(), *arrays)


class Compiling(Variables):
    @since("1.1")
    def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
        block = Hybrid(procedure, variables)
        block.hybridize()
        return block

    @since("1.1")
    def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
        return compiled(*arrays)
