"""Sharding and memory formats."""

import jax
import numpy as np
from flax import nnx

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque, Variable

from .variables import Variables


class Layout(Variables):
    if hasattr(nnx, "use_eager_sharding"):

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out__out_sharding(self, v: Variable) -> Variable:
            with jax.set_mesh(mesh()):
                return type(v)(jax.numpy.asarray(np.asarray(v[...])), out_sharding=("rows", None))

        @since("1.1")
        def has_layout(self, v: Variable) -> bool:
            shards = jax.numpy.asarray(v[...]).addressable_shards
            return [shard.data.shape for shard in shards] == [(1, 3), (1, 3)]

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out__with_partitioning(self, v: Variable) -> Variable:
            initializer = nnx.with_partitioning(
                jax.numpy.asarray,
                ("features", None),
                mesh(),
                sharding_rules=(("features", "rows"),),
            )
            return type(v)(initializer(np.asarray(v[...])))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out__get_named_sharding(self, v: Variable) -> Variable:
            v = type(v)(v[...], out_sharding=("rows", None), eager_sharding=False)
            return jax.device_put(v, nnx.get_named_sharding(v, mesh()))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out__eval_shape(self, v: Variable) -> Variable:
            with jax.set_mesh(mesh()):
                abstract = nnx.eval_shape(lambda: declared(v))
            return like(abstract, v)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out__own_mesh(self, v: Variable) -> Variable:
            return like(nnx.eval_shape(lambda: declared(v, mesh=mesh())), v)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out__get_abstract_model(self, v: Variable) -> Variable:
            rules = (("features", "rows"),)
            with nnx.logical_axis_rules((("classes", None),)):
                _, state = nnx.get_abstract_model(
                    lambda: [declared(v, ("features", "classes"), sharding_rules=rules)], mesh()
                )
            host = jax.numpy.asarray(np.asarray(v[...]))
            return type(v)(host, out_sharding=state[0].get_value().sharding)


def mesh() -> Opaque:
    return jax.sharding.Mesh(
        jax.devices("cpu")[:2], ("rows",), axis_types=(jax.sharding.AxisType.Auto,)
    )


def declared(v: Variable, names: Opaque = ("rows", None), **metadata: Opaque) -> Variable:
    return type(v)(jax.numpy.zeros(v.shape, v.dtype), out_sharding=names, **metadata)


def like(abstract: Variable, v: Variable) -> Variable:
    """The value of `v`, sharded as the abstract variable says, as when a checkpoint is restored."""
    spec = getattr(abstract.get_value().sharding, "spec", jax.P())
    return abstract.replace(jax.device_put(v[...], jax.NamedSharding(mesh(), spec)))
