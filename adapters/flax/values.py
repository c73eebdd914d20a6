"""A variable in the place of an array."""

import copy
from typing import NamedTuple

import flax
import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from varspec import raw
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Function, Opaque, Values, Variable

from .variables import RELEASE, Variables


class Boxed(NamedTuple):
    content: Array


class AsValues(Variables):
    @since("1.1")
    def result_values(self, result: Opaque) -> Values:
        return np.array(result)

    @since("1.1")
    def from_number(self, number: float) -> Variable:
        return nnx.Variable(number)

    @since("1.1")
    def convert__jax(self, v: Variable, dtype: str | None) -> Opaque:
        return jnp.asarray(v, dtype)

    @since("1.1")
    def convert__value(self, v: Variable) -> Opaque:
        return v.value

    @since("1.1")
    def convert__get_value(self, v: Variable) -> Opaque:
        return v.get_value()

    # The variable forwards these attributes to the array that it stores.

    @since("1.1")
    @raw
    def convert__asarray(self, v: Variable, dtype: str | None) -> Opaque:
        return np.asarray(v, dtype)

    @since("1.1")
    @raw
    def convert__astype(self, v: Variable, dtype: str | None) -> Opaque:
        return v.astype(dtype or v.dtype)

    @since("1.1")
    @raw
    def convert__dlpack(self, v: Variable) -> Opaque:
        return jnp.from_dlpack(v)

    if hasattr(nnx.Variable, "raw_value"):

        @since("1.1")
        @raw
        def convert__raw_value(self, v: Variable) -> Opaque:
            return v.raw_value

    @since("1.1")
    def read_through__get_value(self, array: Array, function: Function) -> Variable:
        class Computed(nnx.Param):  # type: ignore[misc]
            def get_value(self, **options: Opaque) -> Array:
                return function(super().get_value(**options))

        return Computed(array)

    @since("1.1")
    def read_through__create_value(self, array: Array, function: Function) -> Variable:
        class Prepared(nnx.Param):  # type: ignore[misc]
            def create_value(self, value: Array) -> Array:
                return function(value)

        return Prepared(array)

    @since("1.1")
    def read_through__get_method(self, array: Array, function: Function) -> Variable:
        class Computed(nnx.Param):  # type: ignore[misc]
            def on_get_value(self, value: Array) -> Array:
                return function(value)

        return Computed(array)

    @since("1.1")
    def read_through__create_method(self, array: Array, function: Function) -> Variable:
        class Prepared(nnx.Param):  # type: ignore[misc]
            def on_create_value(self, value: Array) -> Array:
                return function(value)

        return Prepared(array)

    @since("1.1")
    def read_through__get_hook(self, array: Array, function: Function) -> Variable:
        initializer = nnx.with_metadata(lambda: array, on_get_value=lambda v, a: function(a))
        return nnx.Param(initializer())

    @since("1.1")
    def read_through__create_hook(self, array: Array, function: Function) -> Variable:
        initializer = nnx.with_metadata(lambda: array, on_create_value=lambda v, a: function(a))
        return nnx.Param(initializer())

    if RELEASE >= (0, 12, 7):  # Until then, a variable took one hook.

        @since("1.1")
        def read_through__two_get_hooks(self, array: Array, function: Function) -> Variable:
            return nnx.Param(array - 1, on_get_value=(lambda v, a: a + 1, lambda v, a: function(a)))

        @since("1.1")
        def read_through__two_create_hooks(self, array: Array, function: Function) -> Variable:
            return nnx.Param(
                array - 1, on_create_value=(lambda v, a: a + 1, lambda v, a: function(a))
            )

    @since("1.1")
    def convert__pure_dict(self, v: Variable) -> Opaque:
        return nnx.to_pure_dict(nnx.state([v]))[0]

    @since("1.1")
    def convert__msgpack(self, v: Variable) -> Opaque:
        # An array in column-major order, or a scalar of NumPy's. Keys need not come in order.
        entries = {"1": np.zeros(1), "0": np.array(v[...], order="F")[()]}
        loaded = flax.serialization.msgpack_restore(flax.serialization.to_bytes(entries))
        return flax.serialization.from_state_dict([None, None], loaded)[0]

    if hasattr(nnx, "as_pure"):

        @since("1.1")
        @raw
        def convert__as_pure(self, v: Variable) -> Opaque:
            return nnx.as_pure(v)

    if hasattr(nnx.Variable, "ref"):

        @since("1.1")
        def read_through__ref(self, array: Array, function: Function) -> Variable:
            return nnx.Param(array, ref=True, on_get_value=lambda v, a: function(a))

    if hasattr(nnx, "restore_int_paths"):

        @since("1.1")
        def convert__int_paths(self, v: Variable) -> Opaque:
            # A file has every key as text, however long the number is, and names among them.
            rows = {120: {"w1": [plain := nnx.Variable(v[...] * 0)]}}
            saved = flax.serialization.to_state_dict({120: {"w1": [v[...]]}})
            nnx.update(rows, nnx.restore_int_paths(saved))
            return plain.get_value()

        @since("1.1")
        def convert__text_paths(self, v: Variable) -> Opaque:
            state = nnx.state({120: {"w1": [nnx.Variable(v[...] * 0)]}})
            saved = flax.serialization.to_state_dict({120: {"w1": [v[...]]}})
            nnx.replace_by_pure_dict(state, saved)
            return state[120]["w1"][0].get_value()

        @since("1.1")
        def convert__jax_array(self, v: Variable) -> Opaque:
            return v.__jax_array__()

    if RELEASE >= (0, 12, 7):

        @since("1.1")
        def convert__bare_array(self, v: Variable) -> Opaque:
            # A module may hold an array with no variable around it.
            nnx.update(module := nnx.Dict(array=np.zeros(())), {"array": v[...]})
            return nnx.state(nnx.clone(module))["array"]

        @since("1.1")
        def convert__refs(self, v: Variable) -> Opaque:
            module = nnx.Dict(bare=jax.new_ref(blank := jnp.zeros_like(v[...])))
            module.held = nnx.Variable(blank, ref=True)
            ref = module.held.get_raw_value()
            nnx.update(module, {"bare": v[...]})
            nnx.update(module, {"held": nnx.as_pure(nnx.state(module))["bare"]})
            return nnx.as_pure(ref)

    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def convert__call(self, v: Variable) -> Opaque:
            return nnx.Variable(lambda *, held: held[...])(held=v)

        @since("1.1")
        def convert__replaced_members(self, v: Variable) -> Opaque:
            # The function's result takes the place of a node, in each kind of container.
            net = nnx.List([nnx.Dict(plain=nnx.data({"a": [nnx.Module()]})), nnx.Module()])
            mapped = nnx.recursive_map(
                lambda _, node: nnx.Dict(w=v) if type(node) is nnx.Module else node, net
            )
            return jnp.minimum(mapped[0].plain["a"][0].w[...], mapped[1].w[...])

        @since("1.1")
        def convert__popped(self, v: Variable) -> Opaque:
            net = nnx.Dict(plain=nnx.data({"a": nnx.Cache(0), "b": nnx.Variable(v[...])}))
            nnx.pop(net, nnx.Cache)
            return jax.tree.leaves(net)[0]

        @since("1.1")
        def convert__appended(self, v: Variable) -> Opaque:
            nnx.update(items := nnx.List([nnx.Cache(0)]), {1: nnx.Cache(v[...])})
            return items[-1][...]

        @since("1.1")
        def convert__declared_data(self, v: Variable) -> Opaque:
            # Only what is data, by its class or by an inherited annotation, is a leaf.
            class Base(nnx.Pytree):  # type: ignore[misc]
                # Spelt so, because a reproducer has `object` for each annotation.
                __annotations__ = {"a": nnx.Static[int], "b": nnx.Data[object]}

            class Heir(Base):
                def __init__(self) -> None:
                    self.a, self.b = 1, None
                    self.b = Boxed(v[...])
                    self.aa = nnx.data(2)
                    self.aa = nnx.static(3)

            return jax.tree.leaves(Heir())[0]

        @since("1.1")
        def convert__registered_data(self, v: Variable) -> Opaque:
            return jax.tree.leaves(
                nnx.clone(nnx.Dict(a=1, b=nnx.register_data_type(Boxed)(v[...])))
            )[0]

        @since("1.1")
        def convert__object(self, v: Variable) -> Opaque:
            class Old(nnx.Object):  # type: ignore[misc]
                def __init__(self) -> None:
                    self.held = [1, {"w": v[...]}]

            return jax.tree.leaves(nnx.state(Old()))[0]

        @since("1.1")
        def convert__deep_attribute(self, v: Variable) -> Opaque:
            net = nnx.Dict(places=[0], held=nnx.data([v[...], v[...] * 0]))
            copy.deepcopy(net).places[0] = 1  # A deep copy shares no static list.
            return net.held[net.places[0]]

        @since("1.1")
        def convert__hijax(self, v: Variable) -> Opaque:
            source, first, second = (nnx.Param(x, hijax=True) for x in (v[...], 0.0, 0.0))
            first.copy_from(source)
            second.update_from_state(first)
            return second[...]

        @since("1.1")
        def read_through__hijax(self, array: Array, function: Function) -> Variable:
            return nnx.Param(array, hijax=True, on_get_value=lambda v, a: function(a))
