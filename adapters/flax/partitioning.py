"""The ways from names of axes to a sharding. Each route shards a module's matrices by rows."""

import contextlib

import jax
import numpy as np
import optax
from flax import nnx

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Variable

from .abstract import one_device
from .compiling import VALUES_ONLY
from .layout import declared, mesh
from .variables import RELEASE, Variables

LOGICAL = ("features", "classes")
FEATURES, CLASSES = (("features", "rows"),), (("classes", None),)
UNSPLIT = (("rows", None),)


def matrices(module: Module) -> list[Variable]:
    return [v for _, v in nnx.to_flat_state(nnx.state(module)) if v.ndim == 2]


def on_host(v: Variable) -> Array:
    return jax.numpy.asarray(np.asarray(v[...]))


def shard_like(module: Module, example: Opaque) -> None:
    """Give each matrix `v` the sharding that the array of `example(v)` has, or would have."""
    for v in matrices(module):
        sharding = example(v).get_value().sharding
        is_split = hasattr(sharding, "mesh") and sharding.mesh.size > 1
        spec = sharding.spec if is_split else jax.P()
        v.set_value(jax.device_put(v[...], jax.NamedSharding(mesh(), spec)))


def shard_as_named(module: Module, example: Opaque) -> None:
    """Give each matrix `v` the sharding that the metadata of `example(v)` names."""
    for v in matrices(module):
        v.set_value(jax.device_put(v[...], nnx.get_named_sharding(example(v), mesh()).get_value()))


def named(v: Variable, names: Opaque, **metadata: Opaque) -> Variable:
    return declared(v, names, eager_sharding=False, **metadata)


def half_ruled(v: Variable) -> Variable:
    """It has the rule for one of its names, and leaves the other to the ambient rules."""
    return named(v, LOGICAL, sharding_rules=FEATURES, mesh=mesh())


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

    if RELEASE >= (0, 12, 8):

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
        def lay_out_module__after_rules(self, module: Module) -> None:
            # Rules end with their block, however that ends.
            with nnx.logical_axis_rules(()):
                with nnx.logical_axis_rules(UNSPLIT):
                    pass
                with contextlib.suppress(KeyError), nnx.logical_axis_rules(UNSPLIT):
                    raise KeyError
                shard_as_named(module, lambda v: named(v, ("rows", None)))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__inner_rules(self, module: Module) -> None:
            # Inner rules replace the outer ones, and a name with no rule is an axis of the mesh.
            with nnx.logical_axis_rules(UNSPLIT), nnx.logical_axis_rules(CLASSES):
                shard_as_named(module, lambda v: named(v, ("rows", "classes")))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__eager_without_a_rule(self, module: Module) -> None:
            shard_like(
                module,
                lambda v: declared(v, ("rows", "classes"), sharding_rules=CLASSES, mesh=mesh()),
            )

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__group_of_axes(self, module: Module) -> None:
            shard_as_named(
                module, lambda v: named(v, (("rows",), "classes"), sharding_rules=CLASSES)
            )

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__eager_ref(self, module: Module) -> None:
            shard_like(module, lambda v: declared(v, mesh=mesh(), ref=True))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__after_lazy_sharding(self, module: Module) -> None:
            with contextlib.suppress(KeyError), nnx.use_eager_sharding(False):
                raise KeyError
            shard_like(module, lambda v: declared(v, mesh=mesh()))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__whole_state(self, module: Module) -> None:
            # What has no names, be it a variable or an array, is replicated.
            state = nnx.state(nnx.clone(module))
            nnx.set_metadata(state, only=lambda _, v: v.ndim == 2, out_sharding=("rows", None))
            tree = [state, np.zeros(3, "float32")]
            placed, _ = jax.tree.map(jax.device_put, tree, nnx.get_named_sharding(tree, mesh()))
            nnx.update(module, placed)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__own_mesh_first(self, module: Module) -> None:
            def example(v: Variable) -> Variable:
                with jax.set_mesh(one_device()):
                    return nnx.eval_shape(lambda: named(v, ("rows", None), mesh=mesh()))

            shard_like(module, example)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__as_abstract_twice(self, module: Module) -> None:
            def example(v: Variable) -> Variable:
                abstract = nnx.eval_shape(
                    lambda: [named(v, ("rows", None), mesh=mesh())], **VALUES_ONLY
                )
                with nnx.logical_axis_rules(UNSPLIT):
                    nnx.as_abstract(abstract)  # This is another model.
                with jax.set_mesh(one_device()):
                    sharded = nnx.as_abstract(abstract)
                with nnx.logical_axis_rules(UNSPLIT):
                    return nnx.as_abstract(sharded)[0]  # A sharding that is there stays.

            shard_like(module, example)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__abstract_model(self, module: Module) -> None:
            def example(v: Variable) -> Variable:
                return nnx.get_abstract_model(lambda: [named(v, ("rows", None))], mesh())[1][0]

            shard_like(module, example)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__eager_slot(self, module: Module) -> None:
            def slot(v: Variable) -> Variable:
                w = declared(v, (None, None), optimizer_sharding=("rows", None), mesh=mesh())
                return nnx.Optimizer([w], optax.trace(0.5), wrt=nnx.Param).opt_state.trace[0]

            shard_like(module, slot)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__beside_its_slot(self, module: Module) -> None:
            def parameter(v: Variable) -> Variable:
                w = named(v, ("rows", None), optimizer_sharding=(None, None))
                nnx.Optimizer([w], optax.trace(0.5), wrt=nnx.Param)
                return w

            shard_as_named(module, parameter)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__average(self, module: Module) -> None:
            shard_as_named(module, lambda v: nnx.EMA([named(v, ("rows", None))], 0.5).params[0])

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__layer(self, module: Module) -> None:
            # This layer reshapes what its initializer gives.
            kernel = nnx.with_partitioning(nnx.initializers.zeros, ("rows", None), mesh())
            layer = nnx.LinearGeneral(2, 3, kernel_init=kernel, rngs=nnx.Rngs(0))
            shard_like(module, lambda _: layer.kernel)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__last_axis(self, module: Module) -> None:
            # Fewer names than axes are padded, so that the new name comes to its axis.
            def example(v: Variable) -> Variable:
                scan = nnx.scan(
                    in_axes=0, out_axes=2, transform_metadata={nnx.PARTITION_NAME: "rows"}
                )
                made = nnx.eval_shape(scan(row), np.zeros((2, 1, 1), "float32"))
                return named(v, made.out_sharding[:0:-1])

            shard_as_named(module, example)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__inside_a_map(self, module: Module) -> None:
            def example(v: Variable) -> Variable:
                seen: list[Opaque] = []
                w = nnx.Param(
                    np.zeros((2, 1, 3)), out_sharding=("rows", "layers", None), eager_sharding=False
                )
                look = nnx.transform_metadata(in_axes=1, partition="layers")(
                    lambda each: seen.append(each.out_sharding)
                )
                look(w)
                look(w)  # It has the name again, or this is refused.
                return named(v, seen[-1])

            shard_as_named(module, example)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__axis_methods(self, module: Module) -> None:
            class Named(nnx.Param):  # type: ignore[misc]
                def on_add_axis(self, index: int, name: str) -> None:
                    self.set_metadata(names=(*self.names[:index], name, *self.names[index:]))

                def on_remove_axis(self, index: int, name: str) -> None:
                    self.set_metadata(names=self.names[:index] + self.names[index + 1 :])

            def example(v: Variable) -> Variable:
                w = Named(0, names=(None, "layers"))
                w.remove_axis(1, "layers")
                w.add_axis(0, "rows")
                return named(v, w.names)

            shard_as_named(module, example)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__as_abstract_by_rules(self, module: Module) -> None:
            def example(v: Variable) -> Variable:
                abstract = nnx.eval_shape(lambda: half_ruled(v), **VALUES_ONLY)
                with nnx.logical_axis_rules(CLASSES):
                    return nnx.as_abstract(abstract)

            shard_like(module, example)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__eval_shape_by_rules(self, module: Module) -> None:
            with nnx.logical_axis_rules(CLASSES):
                shard_like(module, lambda v: nnx.eval_shape(lambda: half_ruled(v)))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__slot_by_rules(self, module: Module) -> None:
            def slot(v: Variable) -> Variable:
                optimizer = nnx.Optimizer([half_ruled(v)], optax.trace(0.5), wrt=nnx.Param)
                return optimizer.opt_state.trace[0]

            with nnx.logical_axis_rules(CLASSES):
                shard_as_named(module, slot)
