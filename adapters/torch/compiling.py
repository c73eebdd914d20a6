"""Compiled and stateless functions."""

import functools

import torch

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Opaque,
    Procedure,
    Variable,
)

from .variables import Variables


class Compiling(Variables):
    @since("1.1")
    @only(devices=("cpu", "cuda"))  # Dynamo cannot trace a tensor of the lazy device.
    def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
        # Dynamo traces, and its graph then runs as it is. Without `fullgraph`, so would the rest.
        compiled = torch.compile(procedure, backend="eager", fullgraph=True)
        return functools.partial(compiled, *variables)

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
        return compiled(*arrays)
