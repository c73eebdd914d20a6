"""Donated buffers: each way to ask for a donation, and copies that have to outlive one."""

import jax
import jax.numpy as jnp
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Opaque, Variable

from .compiling import VALUES_ONLY
from .variables import RELEASE, Variables


def negate(held: Module) -> None:
    held.w[...] = -held.w[...]


def read_after(step: Opaque, v: Variable, reads_the_old_array: bool) -> None:
    held = nnx.Dict(w=nnx.Param(old := jnp.copy(v[...])))
    step(held)
    (old if reads_the_old_array else held.w[...]).block_until_ready()


def outliving(copier: Opaque, module: Module) -> Module:
    original = nnx.clone(module, arrays=True)
    twin = copier(original)
    for array in jax.tree.leaves(nnx.state(original)):
        array.delete()  # As donating it would.
    return twin


class Donation(Variables):
    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def clone_module__arrays(self, module: Module) -> Module:
            return outliving(lambda net: nnx.clone(net, arrays=True), module)

        @since("1.1")
        def clone_module__lasting_average(self, module: Module) -> Module:
            return outliving(lambda net: nnx.EMA(net, decay=0.5).apply_to(net), module)

        @since("1.1")
        def guarded__donated_by_position(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            read_after(nnx.jit(donate_argnums=0)(negate), a, is_mistaken)

        @since("1.1")
        def guarded__donated_by_name(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            read_after(nnx.jit(donate_argnames="held")(negate), a, is_mistaken)

        @since("1.1")
        def guarded__donated_by_position_values(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            read_after(nnx.jit(negate, donate_argnums=0, **VALUES_ONLY), a, is_mistaken)

        @since("1.1")
        def guarded__donated_by_name_tree(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            read_after(nnx.jit(negate, donate_argnames="held", graph=False), a, is_mistaken)

        @since("1.1")
        def guarded__donated_by_partial(self, a: Variable, b: Variable, is_mistaken: bool) -> None:
            read_after(
                lambda held: nnx.jit_partial(negate, held, donate_argnums=0, graph=False)(),
                a,
                is_mistaken,
            )
