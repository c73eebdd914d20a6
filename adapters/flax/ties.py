"""Ties under each mode of Flax. A value is written by one name, and read by the other."""

import contextlib
import copy
import functools
from collections.abc import Iterator

import jax
import optax
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Variable

from .abstract import one_device
from .compiling import VALUES_ONLY
from .mistakes import total, traced
from .variables import RELEASE, Variables


def tied(array: Array) -> Module:
    return nnx.Dict(first=(v := nnx.Param(array)), second=v)


def written(net: Module, v: Variable) -> Variable:
    net.first[...] = v[...]
    return net.second


@contextlib.contextmanager
def trees_by_default() -> Iterator[None]:
    with nnx.set_graph_mode(False), nnx.set_graph_updates(False):
        yield


def renewed(net: Module) -> Module:
    """A new module, which has the old value only if the given one has its tie."""
    net.first[...] += 1
    return tied(net.second[...] - 1)


def with_loss(loss: Array, net: Module) -> tuple[Array, Module]:
    return loss, renewed(net)


def through_transforms(api: Opaque, a: Variable, b: Variable, **mode: bool) -> Array:
    """Each takes a tie and makes one. They are compiled together, which is cheaper."""
    whole = {
        "mesh": jax.sharding.Mesh(list(a[...].devices()), ("rows",)),
        "in_specs": jax.P(),
        "out_specs": jax.P(),
    }

    def run(old: Array, new: Array) -> Array:
        net = api.jit(**mode)(renewed)(tied(old))
        net = api.remat(**mode)(renewed)(net)
        net = api.vmap(**mode)(renewed)(net)
        net = api.scan(in_axes=0, out_axes=0, **mode)(renewed)(net)
        net = api.shard_map(**whole, **mode)(renewed)(net)
        net = api.grad(has_aux=True, **mode)(with_loss)(0.0, net)[1]
        net = api.value_and_grad(has_aux=True, **mode)(with_loss)(0.0, net)[0][1]
        net = api.cond(False, lambda net: tied(-net.first), renewed, net, **mode)
        net = api.switch(0, [renewed, lambda net: tied(-net.first)], net, **mode)
        net = api.checkify(renewed, **mode)(net)[1]
        net.first[...] += new - old
        return net.second[...]

    return jax.jit(run)(b[...], a[...])


class Ties(Variables):
    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def retrieve__tie_through_values(self, a: Variable, b: Variable) -> Variable:
            return through_transforms(nnx, a, b, **VALUES_ONLY)

        @since("1.1")
        def retrieve__tie_through_graphs_when_asked(self, a: Variable, b: Variable) -> Variable:
            with trees_by_default():
                return through_transforms(nnx, a, b, graph=True, graph_updates=True)

        @since("1.1")
        def retrieve__tie_through_compat(self, a: Variable, b: Variable) -> Variable:
            with trees_by_default():
                return through_transforms(nnx.compat, a, b)

        @since("1.1")
        def retrieve__tie_through_jit_partial(self, a: Variable, b: Variable) -> Variable:
            return written(nnx.jit_partial(renewed, tied(b[...]), **VALUES_ONLY)(), a)

        @since("1.1")
        def retrieve__tie_in_copies_when_asked(self, a: Variable, b: Variable) -> Variable:
            with trees_by_default():
                net = copy.deepcopy(nnx.clone(tied(b[...]), graph=True))
                net = nnx.merge(*nnx.split(net, graph=True))
                net = nnx.merge(nnx.unpack(net, graph=True))
                net = nnx.merge(nnx.graphdef(net, graph=True), nnx.state(net, graph=True))
                net = nnx.map(lambda _, v: v.copy(), net, graph=True)
                return written(nnx.recursive_map(lambda _, node: node, net, graph=True), a)

        @since("1.1")
        def retrieve__tie_in_views_when_asked(self, a: Variable, b: Variable) -> Variable:
            with trees_by_default():
                (net := tied(b[...])).set_attributes(graph=True)
                net = nnx.with_attributes(nnx.view(net, graph=True), graph=True)
                net = nnx.split_rngs(net, splits=2, graph=True)
                net = nnx.with_rngs(nnx.fork_rngs(net, graph=True), fork=..., graph=True)
                nnx.reseed(net, graph=True, default=0)
                ((_, net),) = nnx.iter_modules(net, graph=True)
                return written(net, a)

        @since("1.1")
        def retrieve__tie_in_compat_copies(self, a: Variable, b: Variable) -> Variable:
            with trees_by_default():
                net = nnx.merge(*nnx.compat.split(nnx.compat.clone(tied(b[...]))))
                net = nnx.merge(nnx.compat.graphdef(net), nnx.compat.state(net))
                net = nnx.compat.recursive_map(lambda _, node: node, nnx.compat.view(net))
                return written(net, a)

        @since("1.1")
        def retrieve__tie_in_abstract_models(self, a: Variable, b: Variable) -> Variable:
            with trees_by_default():
                net = nnx.compat.eval_shape(nnx.compat.clone, tied(b[...]))
                net = nnx.eval_shape(lambda w: tied(w[...]), net.second, graph=True)
                net = nnx.as_abstract(net, graph=True)
                net = nnx.merge(
                    *nnx.compat.get_abstract_model(lambda: nnx.compat.clone(net), one_device())
                )
            nnx.update(net, {"first": a[...]})
            return net.second

        @since("1.1")
        def retrieve__tie_in_an_optimizer_when_asked(self, a: Variable, b: Variable) -> Variable:
            with trees_by_default():
                optimizer = nnx.Optimizer(
                    net := tied(b[...]), optax.sgd(1.0), wrt=nnx.Param, graph=True
                )
                optimizer.update(net, tied(b - a))
            return net.second

        @since("1.1")
        def retrieve__tie_in_an_average_when_asked(self, a: Variable, b: Variable) -> Variable:
            with trees_by_default():
                average = nnx.EMA(net := tied(b[...]), 0.0, graph=True)
                average.update(tied(a[...]))
                return average.apply_to(net).second

        @since("1.1")
        def retrieve__tie_across_cached_arguments(self, a: Variable, b: Variable) -> Variable:
            def step(one: Module, other: Module, array: Array) -> Array:
                one.w[...] = array
                return other.w[...]

            v = b.copy()
            return nnx.cached_partial(nnx.jit(step), nnx.Dict(w=v), nnx.Dict(w=v))(a[...])

        @since("1.1")
        def retrieve__tie_made_under_jit(self, a: Variable, b: Variable) -> Variable:
            def tie(net: Module) -> None:
                net.second = net.first

            nnx.jit(tie)(net := nnx.Dict(first=b.copy(), second=b.copy()))
            return written(net, a)

        @since("1.1")
        def retrieve__tie_undone_under_jit(self, a: Variable, b: Variable) -> Variable:
            def untie(net: Module) -> None:
                net.second = net.first.copy()

            nnx.jit(untie)(net := tied(a[...]))
            return written(net, b)

        @since("1.1")
        def retrieve__tie_of_bare_refs(self, a: Variable, b: Variable) -> Variable:
            ref = jax.new_ref(b[...])
            return written(nnx.merge(*nnx.split(nnx.Dict(first=ref, second=ref))), a)

        @since("1.1")
        def retrieve__tie_in_a_cycle(self, a: Variable, b: Variable) -> Variable:
            net = nnx.Dict(second=b.copy(), inner=nnx.Dict(seen=nnx.Intermediate(0)))
            net.inner.outer = net
            nnx.pop(twin := nnx.clone(net), nnx.Intermediate)
            twin.inner.outer.second[...] = a[...]
            return twin.second

        @since("1.1")
        def retrieve__tie_found_by_filter(self, a: Variable, b: Variable) -> Variable:
            net = nnx.Dict(cache=(cache := nnx.Cache(b[...])), copy=cache, held=a, kept=a)
            (((first,), _),) = nnx.find_duplicates(net, only=nnx.Param)
            return net[first]

        @since("1.1")
        def guarded__tie_in_a_tree_branch(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            with trees_by_default():
                traced(functools.partial(nnx.cond, True, total, total), a, a if is_mistaken else b)

        @since("1.1")
        def guarded__tie_in_a_tree_switch(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            with trees_by_default():
                traced(functools.partial(nnx.switch, 0, [total]), a, a if is_mistaken else b)

        @since("1.1")
        def guarded__tie_in_a_tree_checkify(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            traced(nnx.checkify(total, graph=False), a, a if is_mistaken else b)

        @since("1.1")
        def guarded__tie_in_a_tree_eval_shape(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            nnx.eval_shape(total, a, a if is_mistaken else b, graph=False)

        @since("1.1")
        def guarded__tie_in_a_tree_partial(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            nnx.jit_partial(total, a, a if is_mistaken else b, graph=False)

        @since("1.1")
        def guarded__argument_returned_past_a_decorator(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            traced(nnx.jit(**VALUES_ONLY)(lambda v: v if is_mistaken else v.copy()), a)

        @since("1.1")
        def guarded__argument_returned_by_a_branch(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            def branch(v: Variable) -> Variable:
                return v if is_mistaken else v.copy()

            traced(lambda v: nnx.cond(True, branch, branch, v, **VALUES_ONLY), a)

        @since("1.1")
        def guarded__argument_returned_beside_a_loss(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            def loss(v: Variable) -> tuple[Array, Variable]:
                return total(v), v if is_mistaken else v.copy()

            traced(nnx.value_and_grad(has_aux=True, **VALUES_ONLY)(loss), a)
