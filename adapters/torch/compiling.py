"""Compiled and stateless functions."""

import functools

import torch
from torch.utils.checkpoint import checkpoint

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Procedure, Variable

from .variables import Variables

# Dynamo and functorch cannot trace a tensor of the lazy device.
_TRACED_DEVICES = ("cpu", "cuda")


class Calling(torch.nn.Module):  # type: ignore[misc]
    """A module whose forward pass is a procedure of its child."""

    def __init__(self, child: Module, procedure: Procedure) -> None:
        super().__init__()
        self.child, self.procedure = child, procedure

    def forward(self, arrays: list[Array]) -> Opaque:
        return self.procedure(self.child, *arrays)


def in_child(mapping: dict[str, Array]) -> dict[str, Array]:
    return {f"child.{key}": array for key, array in mapping.items()}


def from_child(mapping: dict[str, Array]) -> dict[str, Array]:
    return {key.removeprefix("child."): array for key, array in mapping.items()}


class Compiling(Variables):
    @since("1.1")
    @only(devices=_TRACED_DEVICES)
    def compile(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
        return functools.partial(self.jit(procedure), *variables)

    @since("1.1")
    @only(devices=_TRACED_DEVICES)
    def compile__aot_eager(self, procedure: Procedure, variables: list[Variable]) -> Opaque:
        return functools.partial(self.jit__aot_eager(procedure), *variables)

    @since("1.1")
    @only(devices=_TRACED_DEVICES)
    def jit(self, procedure: Procedure) -> Opaque:
        # Dynamo traces, and its graph then runs as it is. Without `fullgraph`, so would the rest.
        return torch.compile(procedure, backend="eager", fullgraph=True)

    @since("1.1")
    @only(devices=_TRACED_DEVICES)
    def jit__aot_eager(self, procedure: Procedure) -> Opaque:
        # Writes become results that are copied back, as for the default backend. The
        # partitioner of plain `aot_eager` would import Inductor, which takes a second.
        return torch.compile(procedure, backend="aot_eager_default_partitioner", fullgraph=True)

    @since("1.1")
    @only(devices=_TRACED_DEVICES)
    def invoke(self, compiled: Opaque, arrays: list[Array]) -> Array:
        return compiled(*arrays)

    @since("1.1")
    @only(devices=_TRACED_DEVICES)
    def transform__vjp(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        return torch.func.vjp(procedure, *variables, array)[0]

    @since("1.1")
    @only(devices=_TRACED_DEVICES)
    def transform__checkpoint(
        self, procedure: Procedure, variables: list[Variable], array: Array
    ) -> Array:
        result = checkpoint(procedure, *variables, array.requires_grad_(), use_reentrant=False)
        result.sum().backward()
        return result

    @since("1.1")
    def call_stateless(
        self, module: Module, mapping: dict[str, Array], procedure: Procedure, arrays: list[Array]
    ) -> list[Opaque]:
        values = in_child(mapping)
        result = torch.func.functional_call(Calling(module, procedure), values, arrays)
        return [result, from_child(values)]

    @since("1.1")
    def call_stateless__strict(
        self, module: Module, mapping: dict[str, Array], procedure: Procedure, arrays: list[Array]
    ) -> list[Opaque]:
        values, caller = in_child(mapping), Calling(module, procedure)
        result = torch.func.functional_call(caller, values, (arrays,), strict=True)
        return [result, from_child(values)]

    @since("1.1")
    def call_stateless__dicts(
        self, module: Module, mapping: dict[str, Array], procedure: Procedure, arrays: list[Array]
    ) -> list[Opaque]:
        dicts = [{key: array} for key, array in in_child(mapping).items()]
        caller = Calling(module, procedure)
        result = torch.func.functional_call(caller, dicts, kwargs={"arrays": arrays})
        return [result, from_child(dict(entry for (entry,) in map(dict.items, dicts)))]

    @since("1.1")
    def call_stateless__deprecated(
        self, module: Module, mapping: dict[str, Array], procedure: Procedure, arrays: list[Array]
    ) -> list[Opaque]:
        values, caller = in_child(mapping), Calling(module, procedure)
        result = torch.nn.utils.stateless.functional_call(caller, values, arrays)
        return [result, from_child(values)]

    @since("1.1")
    def stack(self, modules: list[Module]) -> dict[str, Variable]:
        parameters, buffers = torch.func.stack_module_state(modules)
        return parameters | buffers
