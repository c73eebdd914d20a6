"""The shapes, dtypes and axis names that a state has after a call. Tracing shows them."""

import operator

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Variable

from .compiling import VALUES_ONLY
from .mistakes import total
from .trees import Net
from .variables import RELEASE, Variables


def signature(tree: Opaque) -> list[str]:
    return [f"{x.dtype}{list(x.shape)}" for x in jax.tree.leaves(tree)]


def in_a_trace(function: Opaque, *arguments: Opaque) -> list[Opaque]:
    """The plain data that the function gives. Nothing is compiled."""
    results: list[Opaque] = []
    jax.eval_shape(lambda: results.extend(function(*arguments)))
    return results


def transposed(array: Array) -> Variable:
    """A parameter that is read in another shape than it is stored in."""

    class Transposed(nnx.Param):  # type: ignore[misc]
        def get_value(self, **options: Opaque) -> Array:
            return super().get_value(**options).T

    return Transposed(array)


def attention(**options: Opaque) -> Module:
    zeros = nnx.initializers.zeros
    return nnx.MultiHeadAttention(1, 3, kernel_init=zeros, rngs=nnx.Rngs(0), **options)


class Signatures(Variables):
    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def both_ways__dtypes_after_wider_updates(self, v: Variable) -> list[Opaque]:
            def run() -> list[Opaque]:
                wide = Net(w=nnx.Param(v[...]))
                net = jax.tree.map(lambda x: x.astype("float16"), wide)
                average = nnx.EMA(net, 0.5)
                made = signature(average)
                average.update(wide)
                return [[made, signature(average.apply_to(net))], [signature(net)] * 2]

            return in_a_trace(run)

        @since("1.1")
        def both_ways__dtypes_of_metrics(self, v: Variable) -> list[Opaque]:
            def run() -> list[Opaque]:
                metrics = nnx.MultiMetric(mean=nnx.metrics.Average(), spread=nnx.metrics.Welford())
                made = signature(metrics)
                metrics.update(values=v[...].astype("float16"))
                updated = signature(metrics)
                metrics.reset()
                return [[updated, signature(metrics)], [made] * 2]

            return in_a_trace(run)

        @since("1.1")
        def both_ways__dtypes_of_perturbations(self, v: Variable) -> list[Opaque]:
            x = v[...].astype("float16")
            captured = nnx.capture(lambda net: net.perturb("x", x), nnx.Perturbation)(Net())
            (net := Net()).perturb("x", x)
            return [signature([captured, net]), signature([x] * 3)]

        @since("1.1")
        def both_ways__shapes_behind_a_read_hook(self, v: Variable) -> list[Opaque]:
            def run() -> list[Opaque]:
                net = Net(w=transposed(v[...]))
                copied, stepped = nnx.clone(net), nnx.clone(net)
                copied.w.copy_from(net.w)
                nnx.Optimizer(stepped, optax.identity(), wrt=nnx.Param).update(stepped, net)
                nets = [
                    copied,
                    stepped,
                    jax.tree.map_with_path(lambda _, x: x, net),
                    nnx.eval_shape(lambda: nnx.clone(net)),
                    nnx.eval_shape(lambda: nnx.clone(net), **VALUES_ONLY),
                    nnx.jit(nnx.clone)(net),
                ]
                found = [[signature(each) for each in nets], list(net.w.shape), len(net.w)]
                return [found, [[signature(v)] * len(nets), list(v.shape[::-1]), v.shape[1]]]

            return in_a_trace(run)

        @since("1.1")
        def both_ways__state_of_several_arguments(self, v: Variable) -> list[Opaque]:
            def run() -> list[Opaque]:
                nets = [Net(w=nnx.Param(v[...]), kept=nnx.Cache(jnp.zeros(n))) for n in (1, 2, 3)]
                given, seen = signature(nets), []

                def loss(*nets: Module) -> Array:
                    seen.append(signature(nets))
                    return total(nets[0].w)

                for mode in ({}, VALUES_ONLY):
                    for transformed in (
                        nnx.grad(loss, argnums=(0, 2), **mode),
                        nnx.remat(loss, **mode),
                        nnx.vmap(loss, in_axes=None, axis_size=2, **mode),
                    ):
                        transformed(*nets)
                        seen.append(signature(nets))
                return [seen, [given] * len(seen)]

            return in_a_trace(run)

        @since("1.1")
        def both_ways__names_of_a_stacked_axis(self, v: Variable) -> list[Opaque]:
            # An annotation may leave out the last axes.
            options = {"transform_metadata": {nnx.PARTITION_NAME: "layers", "roles": "depth"}}
            names = {"out_sharding": ("rows",), "roles": ("in", "out"), "eager_sharding": False}
            seen: list[Opaque] = []
            places: set[int] = set()

            class Noting(nnx.Param):  # type: ignore[misc]
                def add_axis(self, axis_index: int, axis_name: str) -> None:
                    places.add(axis_index)

                remove_axis = add_axis

            def note(net: Module) -> None:
                seen.append([[*net.w.out_sharding, None, None][: net.w.ndim], list(net.w.roles)])

            def run(axis: int) -> list[Opaque]:
                places.clear()
                make = nnx.vmap(lambda x: Net(w=Noting(x, **names)), out_axes=axis, **options)
                note(net := make(v[...][None]))
                nnx.vmap(note, in_axes=axis, **options)(net)
                return sorted(places)

            hooked = [in_a_trace(run, axis) for axis in (1, 2)]
            inside = [["rows", None], ["in", "out"]]
            middle = [["rows", "layers", None], ["in", "depth", "out"]]
            last = [["rows", None, "layers"], ["in", "out", "depth"]]
            return [[seen, hooked], [[middle, inside, last, inside], [[1], [2]]]]

        @since("1.1")
        def both_ways__partition_of_a_bare_array(self, v: Variable) -> list[Opaque]:
            specs = nnx.get_partition_spec([v[...], np.array(v[...]), v])
            return [[repr(specs[0]), repr(specs[1])], [repr(specs[2].get_value())] * 2]

        @since("1.1")
        def both_ways__cache_of_a_view(self, v: Variable) -> list[Opaque]:
            view = nnx.view(attention(), decode=True, batch_size=1, max_length=2)
            (layer := attention(decode=True)).init_cache((1, 2, 3))
            return [signature(nnx.state(each, nnx.Cache)) for each in (view, layer)]

        @since("1.1")
        def both_ways__one_operand_twice(self, v: Variable) -> list[Opaque]:
            def run(x: Array) -> list[Opaque]:
                w = nnx.Param(x)
                names = ("eq", "sub", "truediv")
                return [
                    {name: repr(jax.typeof(getattr(operator, name)(w, other))) for name in names}
                    for other in (w, w.copy())
                ]

            return in_a_trace(run, v[...])
