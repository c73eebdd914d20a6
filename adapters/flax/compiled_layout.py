"""The shardings that a compiled function is asked for. Each route shards by rows."""

import jax
import numpy as np
from flax import nnx

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Variable

from .compiling import VALUES_ONLY
from .layout import mesh
from .partitioning import on_host, shard_like
from .variables import RELEASE, Variables


def over(*axes: str) -> Opaque:
    return jax.NamedSharding(mesh(), jax.P(*axes))


def touch(factor: int, v: Variable) -> None:
    v[...] *= factor


def beside_a_cache(array: Array) -> Module:
    """The cache cannot be split in two."""
    return nnx.List([nnx.Cache(np.zeros(3, "float32")), nnx.Param(array)])


class CompiledLayout(Variables):
    if hasattr(nnx, "as_abstract"):

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__out_shardings(self, module: Module) -> None:
            rows = nnx.StateSharding({nnx.Cache: None, ...: over("rows")})
            make = nnx.jit(out_shardings=rows)(beside_a_cache)
            shard_like(module, lambda v: make(on_host(v))[1])

    if RELEASE >= (0, 12, 8):

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__out_shardings_values(self, module: Module) -> None:
            make = nnx.jit(nnx.Param, out_shardings=over("rows"), **VALUES_ONLY)
            shard_like(module, lambda v: make(on_host(v)))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__shardings_of_a_state(self, module: Module) -> None:
            state = nnx.State({0: nnx.Cache(over()), 1: nnx.Param(over("rows"))})
            make = nnx.jit(beside_a_cache, out_shardings=nnx.StateSharding(state))
            shard_like(module, lambda v: make(on_host(v))[1])

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__in_shardings(self, module: Module) -> None:
            # The argument comes back as it was sharded on its way in, past a static one.
            def example(v: Variable) -> Variable:
                step = nnx.jit(static_argnames="factor", in_shardings=(over("rows"),))(touch)
                step(1, w := nnx.Param(on_host(v)))
                return w

            shard_like(module, example)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__partial_shardings(self, module: Module) -> None:
            def example(v: Variable) -> Variable:
                w, shardings = nnx.Param(on_host(v)), (over("rows"), None)
                nnx.jit_partial(
                    lambda w, factor: touch(factor, w), w, in_shardings=shardings, graph=False
                )(1)
                return w

            shard_like(module, example)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__partial_out_shardings(self, module: Module) -> None:
            make = nnx.jit_partial(nnx.Param, out_shardings=over("rows"), graph=False)
            shard_like(module, lambda v: make(on_host(v)))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__prefix(self, module: Module) -> None:
            def example(v: Variable) -> Variable:
                net = beside_a_cache(on_host(v))
                nnx.jit(
                    lambda factor, net: touch(factor, net[1]),
                    static_argnums=0,
                    in_shardings=(nnx.prefix(net, {nnx.Param: over("rows"), ...: over()}),),
                    **VALUES_ONLY,
                )(1, net)
                return net[1]

            shard_like(module, example)
