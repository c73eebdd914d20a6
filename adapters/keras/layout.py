"""Sharding and memory formats."""

import keras
from keras import distribution

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Shape, Variable

from .variables import RELEASE, Variables


class Layout(Variables):
    if keras.backend.backend() == "jax":
        if RELEASE >= (3, 16):

            @since("1.1")
            @only(devices=("cpu",))
            def lay_out__sharded(self, v: Variable) -> Variable:
                layout = distribution.TensorLayout(("rows", None), mesh())
                initializer = keras.initializers.Constant(v.numpy())
                return keras.Layer().add_variable(
                    v.shape, initializer, v.dtype, v.trainable, layout=layout
                )

        @since("1.1")
        def has_layout__sharded(self, v: Variable) -> bool:
            return shard_shapes(v) == [(1, 3), (1, 3)]

        if RELEASE >= (3, 14):

            @since("1.1")
            @only(devices=("cpu",))
            def lay_out__layout_map(self, v: Variable) -> Variable:
                layouts = distribution.LayoutMap(mesh())
                layouts["block/k.*"], layouts["kernel"] = ("rows", None), (None, None)
                # The initializer runs as the inner scope ends, as when a trial call builds a layer.
                with distribution.ModelParallel(layout_map=layouts).scope(), keras.StatelessScope():
                    return keras.Layer(name="block").add_weight(
                        shape=v.shape,
                        initializer=keras.initializers.Constant(v.numpy()),
                        dtype=v.dtype,
                        trainable=v.trainable,
                        name="kernel",
                    )

        if RELEASE >= (3, 15):

            @since("1.1")
            @only(devices=("cpu",))
            def lay_out__own_layout(self, v: Variable) -> Variable:
                layout = distribution.TensorLayout(("rows", None), mesh())
                layouts = distribution.LayoutMap(mesh())
                layouts["kernel"] = (None, None)  # The variable's own comes first.
                values = _spread(v, (None, None))
                with distribution.ModelParallel(layout_map=layouts).scope():
                    return keras.Variable(
                        values, None, v.dtype, v.trainable, name="kernel", layout=layout
                    )

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out__replicated(self, v: Variable) -> Variable:
            with distribution.DataParallel(mesh()).scope():
                with distribution.DataParallel(mesh()).scope():
                    pass  # The outer scope holds again after this.
                return keras.Variable(_spread(v, ("rows", None)), None, v.dtype, v.trainable)

        @since("1.1")
        def has_layout__replicated(self, v: Variable) -> bool:
            return shard_shapes(v) == [(2, 3), (2, 3)]

        @since("1.1")
        def both_ways__unmatched_layout(self, v: Variable) -> list[Opaque]:
            """A variable that the map does not name, or names no longer, is replicated."""
            layouts = distribution.LayoutMap(mesh())
            layouts["kernel"] = layouts["bias"] = ("rows", None)
            del layouts["bias"]
            with distribution.ModelParallel(layout_map=layouts).scope():
                made = [keras.Variable(v.numpy(), name=name) for name in ("kernel", "bias", "w")]
            return [[shard_shapes(w) for w in made], [[(1, 3)] * 2, [(2, 3)] * 2, [(2, 3)] * 2]]

        @since("1.1")
        def both_ways__mesh_of_layout(self, v: Variable) -> list[Opaque]:
            """A map lends its mesh only to a layout that has none."""
            own = distribution.DeviceMesh((1,), ["rows"], distribution.list_devices("cpu")[:1])
            layouts = distribution.LayoutMap(mesh())
            layouts["own"], layouts["lent"] = distribution.TensorLayout(["rows"], own), ("rows",)
            return [[layouts[key].device_mesh.shape for key in ("own", "lent")], [(1,), (2,)]]

        @since("1.1")
        def both_ways__places_of_shards(self, v: Variable) -> list[Opaque]:
            """The axis that is named is split, over the devices in the order of the mesh."""
            devices, values = distribution.list_devices("cpu")[1::-1], v.numpy().T
            layouts = distribution.LayoutMap(
                distribution.DeviceMesh((1, 2), ["batch", "model"], devices)
            )
            layouts["kernel"] = (None, "model")
            with distribution.ModelParallel(layout_map=layouts).scope():
                shards = keras.Variable(values, name="kernel").value.addressable_shards
            found = {f"cpu:{shard.device.id}": shard.data.tolist() for shard in shards}
            return [found, {name: values[:, [n]].tolist() for n, name in enumerate(devices)}]


def mesh() -> Opaque:
    return distribution.DeviceMesh((2,), ["rows"], distribution.list_devices("cpu")[:2])


def _spread(v: Variable, axes: tuple[str | None, ...]) -> Array:
    """The value on the devices of the mesh already, so that only its layout has to change."""
    return distribution.distribute_tensor(v.value, distribution.TensorLayout(axes, mesh()))


def shard_shapes(v: Variable) -> list[Shape]:
    return [shard.data.shape for shard in keras.ops.convert_to_tensor(v).addressable_shards]
