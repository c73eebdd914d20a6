"""Transformations that map over devices. Each here has one: that of its array."""

import jax
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Procedure, Variable

from .compiling import VALUES_ONLY
from .transforms import on_a_list
from .variables import RELEASE, Variables


def per_device(
    procedure: Procedure, variables: list[Variable], array: Array, **mode: bool
) -> Array:
    # The axis that is mapped has one element for each device.
    held = jax.tree.map(lambda leaf: leaf[:, None], nnx.List(variables))
    mapped = nnx.pmap(in_axes=1, out_axes=1, devices=list(array.devices()), **mode)
    result = mapped(on_a_list(procedure))(held, array[:, None])
    nnx.update(variables, jax.tree.map(lambda leaf: leaf[:, 0], nnx.state(held)))
    return result[:, 0]


def per_shard(
    procedure: Procedure, variables: list[Variable], array: Array, specs: Opaque, **mode: bool
) -> Array:
    mesh, rows = jax.sharding.Mesh(list(array.devices()), ("rows",)), jax.P("rows")
    mapped = nnx.shard_map(mesh=mesh, in_specs=(specs, rows), out_specs=rows, **mode)
    return mapped(on_a_list(procedure))(nnx.List(variables), array)


class ParallelTransforms(Variables):
    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def transform__pmap(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return per_device(procedure, variables, array)

        @since("1.1")
        def transform__pmap_values(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return per_device(procedure, variables, array, **VALUES_ONLY)

        @since("1.1")
        def transform__shard_map(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            specs = nnx.StateSharding({nnx.BatchStat: jax.P(), ...: jax.P("rows")})
            return per_shard(procedure, variables, array, specs)

        @since("1.1")
        def transform__shard_map_values(
            self, procedure: Procedure, variables: list[Variable], array: Array
        ) -> Array:
            return per_shard(procedure, variables, array, jax.P("rows"), **VALUES_ONLY)
