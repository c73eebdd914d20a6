"""Which sharding a variable gets where several options, or only an unusual one, ask for it."""

import jax
import optax
from flax import nnx

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque, Variable

from .layout import mesh
from .partitioning import on_host
from .variables import RELEASE, Variables

ROWS = ("rows", None)


def shard_shape(v: Variable) -> list[int]:
    return list(v.get_value().sharding.shard_shape(v.shape))


def slot(v: Variable) -> Variable:
    return nnx.Optimizer([v], optax.trace(0.5), wrt=nnx.Param).opt_state.trace[0]


class Precedence(Variables):
    if RELEASE >= (0, 12, 8):

        @since("1.1")
        @only(devices=("cpu",))
        def both_ways__own_mesh_under_another(self, v: Variable) -> list[Opaque]:
            def shards() -> list[Opaque]:
                made = nnx.Param(on_host(v), out_sharding=ROWS, mesh=mesh())
                initializer = nnx.with_partitioning(on_host, ROWS, mesh())
                return [shard_shape(made), shard_shape(nnx.Param(initializer(v)))]

            with jax.set_mesh(jax.sharding.Mesh(mesh().devices[None], ("rows", "columns"))):
                under_another = shards()
            return [under_another, shards()]

        @since("1.1")
        @only(devices=("cpu",))
        def both_ways__slot_of_an_unsharded_parameter(self, v: Variable) -> list[Opaque]:
            w = nnx.Param(on_host(v), optimizer_sharding=ROWS, mesh=mesh())
            sharded = nnx.Param(on_host(v), out_sharding=ROWS, mesh=mesh())
            return [[shard_shape(slot(w)), shard_shape(w)], [shard_shape(sharded), list(v.shape)]]
