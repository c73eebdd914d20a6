"""Compiled and stateless functions."""

import functools

import varref
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Procedure, Variable

from .variables import Variables


class Compiling(Variables):
    @since("1.1")
    def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
        return functools.partial(varref.compile(procedure), *variables)

    @since("1.1")
    def jit(self, procedure: Procedure) -> Opaque:
        return varref.compile(procedure)

    @since("1.1")
    def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
        return compiled(*arrays)

    @since("1.1")
    def transform(self, procedure: Procedure, variables: list[Variable], array: Array) -> Array:
        return varref.repeat(procedure, 1)(*variables, array)

    @since("1.1")
    def loop(
        self, procedure: Procedure, variables: list[Variable], array: Array, count: int
    ) -> Array:
        return varref.repeat(procedure, count)(*variables, array)

    @since("1.1")
    def call_stateless(
        self, module: Module, mapping: dict[str, Array], procedure: Procedure, arrays: list[Array]
    ) -> list[Opaque]:
        return list(varref.call_with(module, mapping, procedure, *arrays))

    @since("1.1")
    def split(self, module: Module, groups: list[list[str]]) -> list[dict[str, Array]]:
        return varref.split(module, *groups)

    @since("1.1")
    def stack(self, modules: list[Module]) -> dict[str, Variable]:
        return dict(varref.stack(modules))
