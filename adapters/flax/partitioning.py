"""The ways from names of axes to a sharding. Each route shards a module's matrices by rows."""

import jax
import numpy as np
import optax
from flax import nnx

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Variable

from .compiling import VALUES_ONLY
from .layout import declared, mesh
from .variables import Variables

LOGICAL = ("features", "classes")
FEATURES, CLASSES = (("features", "rows"),), (("classes", None),)


def matrices(module: Module) -> list[Variable]:
    return [v for _, v in nnx.to_flat_state(nnx.state(module)) if v.ndim == 2]


def on_host(v: Variable) -> Array:
    return jax.numpy.asarray(np.asarray(v[...]))


def shard_like(module: Module, example: Opaque) -> None:
    """Give each matrix `v` the sharding that the array of `example(v)` has, or would have."""
    for v in matrices(module):
        spec = getattr(example(v).get_value().sharding, "spec", jax.P())
        v.set_value(jax.device_put(v[...], jax.NamedSharding(mesh(), spec)))


def shard_as_named(module: Module, example: Opaque) -> None:
    """Give each matrix `v` the sharding that the metadata of `example(v)` names."""
    for v in matrices(module):
        v.set_value(jax.device_put(v[...], nnx.get_named_sharding(example(v), mesh()).get_value()))


def named(v: Variable, names: Opaque, **metadata: Opaque) -> Variable:
    return declared(v, names, eager_sharding=False, **metadata)


def row(array: Array) -> Variable:
    return nnx.Param(array, out_sharding=(None,), eager_sharding=False)


def stacked(transform: Opaque, make: Opaque, v: Variable) -> Variable:
    """The rows' variables as one, whose new axis is named by the transformation."""
    return nnx.eval_shape(transform(make), on_host(v))


class Partitioning(Variables):
    if hasattr(nnx, "as_abstract"):

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__own_rules(self, module: Module) -> None:
            shard_as_named(module, lambda v: named(v, LOGICAL, sharding_rules=FEATURES + CLASSES))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__ambient_rules(self, module: Module) -> None:
            with nnx.logical_axis_rules(FEATURES + CLASSES):
                with nnx.logical_axis_rules((("features", None),)):
                    pass  # These rules end here.
                shard_as_named(module, lambda v: named(v, LOGICAL))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__eager_rules(self, module: Module) -> None:
            with jax.set_mesh(mesh()), nnx.logical_axis_rules(FEATURES + CLASSES):
                shard_like(module, lambda v: declared(v, LOGICAL))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__eager_both_rules(self, module: Module) -> None:
            with nnx.logical_axis_rules(CLASSES):
                shard_like(
                    module, lambda v: declared(v, LOGICAL, sharding_rules=FEATURES, mesh=mesh())
                )

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__named_sharding(self, module: Module) -> None:
            shard_like(module, lambda v: declared(v, jax.NamedSharding(mesh(), jax.P("rows"))))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__explicit_mesh(self, module: Module) -> None:
            explicit = jax.make_mesh(
                (2,), ("rows",), (jax.sharding.AxisType.Explicit,), devices=mesh().devices
            )
            with jax.set_mesh(explicit):
                examples = {id(v): declared(v, jax.P("rows")) for v in matrices(module)}
            shard_like(module, lambda v: examples[id(v)])

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__as_abstract(self, module: Module) -> None:
            def example(v: Variable) -> Variable:
                abstract = nnx.eval_shape(
                    lambda: named(v, ("rows", None), mesh=mesh()), **VALUES_ONLY
                )
                return nnx.as_abstract(abstract)

            shard_like(module, example)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__as_abstract_under_a_mesh(self, module: Module) -> None:
            def example(v: Variable) -> Variable:
                abstract = nnx.eval_shape(lambda: named(v, ("rows", None)), **VALUES_ONLY)
                with jax.set_mesh(mesh()):
                    return nnx.as_abstract(abstract)

            shard_like(module, example)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__optimizer_sharding(self, module: Module) -> None:
            def slot(v: Variable) -> Variable:
                w = named(v, (None, None), optimizer_sharding=("rows", None))
                return nnx.Optimizer([w], optax.trace(0.5), wrt=nnx.Param).opt_state.trace[0]

            shard_as_named(module, slot)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__slot(self, module: Module) -> None:
            def slot(v: Variable) -> Variable:
                w = named(v, ("rows", None))
                return nnx.Optimizer([w], optax.trace(0.5), wrt=nnx.Param).opt_state.trace[0]

            shard_as_named(module, slot)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__scanned_axis(self, module: Module) -> None:
            scan = nnx.scan(in_axes=0, out_axes=0, transform_metadata={nnx.PARTITION_NAME: "rows"})
            shard_as_named(module, lambda v: stacked(scan, row, v))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__scanned_again(self, module: Module) -> None:
            scan = nnx.scan(in_axes=0, out_axes=0, transform_metadata={nnx.PARTITION_NAME: "rows"})
            copy = scan(lambda each: each.copy())
            shard_as_named(module, lambda v: nnx.eval_shape(copy, named(v, ("rows", None))))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__mapped_state_axes(self, module: Module) -> None:
            axes, name = nnx.StateAxes({nnx.Cache: None, ...: 0}), {nnx.PARTITION_NAME: "rows"}
            vmap = nnx.vmap(out_axes=axes, transform_metadata=name)
            shard_as_named(module, lambda v: stacked(vmap, lambda x: nnx.List([row(x)]), v)[0])

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__transform_metadata(self, module: Module) -> None:
            vmap = nnx.vmap(**VALUES_ONLY)
            copy = vmap(nnx.transform_metadata(lambda each: each.copy(), partition="rows"))
            shard_as_named(module, lambda v: copy(named(v, ("rows", None))))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__further_names(self, module: Module) -> None:
            vmap = nnx.vmap(transform_metadata={nnx.PARTITION_NAME: None, "names": "rows"})

            def example(v: Variable) -> Variable:
                made = vmap(lambda x: nnx.Param(x, names=(None,)))(on_host(v))
                return named(v, vmap(lambda each: each.copy())(made).names)

            shard_as_named(module, example)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__axis_hooks(self, module: Module) -> None:
            def add(v: Variable, index: int, name: str) -> None:
                v.set_metadata(names=(*v.names[:index], name, *v.names[index:]))

            def remove(v: Variable, index: int, name: str) -> None:
                v.set_metadata(names=v.names[:index] + v.names[index + 1 :])

            initializer = nnx.with_metadata(
                abs, on_add_axis=add, on_remove_axis=remove, names=(None,)
            )
            vmap = nnx.vmap(transform_metadata={nnx.PARTITION_NAME: "rows"})

            def example(v: Variable) -> Variable:
                made = vmap(lambda x: nnx.Param(initializer(x)))(on_host(v))
                return named(v, vmap(lambda each: each.copy())(made).names)

            shard_as_named(module, example)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__out_shardings(self, module: Module) -> None:
            rows = nnx.StateSharding(
                {nnx.Cache: None, ...: jax.NamedSharding(mesh(), jax.P("rows"))}
            )
            make = nnx.jit(lambda x: nnx.List([nnx.Param(x)]), out_shardings=rows)
            shard_like(module, lambda v: make(on_host(v))[0])
