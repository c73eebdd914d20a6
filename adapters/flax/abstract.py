"""Modules that are built without data."""

import jax
import jax.numpy as jnp
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Shape, Variable

from .variables import RELEASE, Variables


def one_device() -> Opaque:
    return jax.sharding.Mesh(jax.devices()[:1], ("rows",))


class Unstacked(nnx.Param):  # type: ignore[misc]
    """It holds the first of the arrays that it is made from."""

    def create_value(self, value: Array) -> Array:
        return value[0]


class Abstract(Variables):
    if hasattr(nnx.Variable, "get_raw_value"):

        @since("1.1")
        def abstract(self, shape: Shape, dtype: str) -> Variable:
            return nnx.eval_shape(lambda: nnx.Dict(w=nnx.Param(jnp.ones(shape, dtype)))).w

        @since("1.1")
        def abstract_module(self, module: Module) -> Module:
            return nnx.eval_shape(lambda: nnx.clone(module))

        @since("1.1")
        def abstract_module__argument(self, module: Module) -> Module:
            return nnx.eval_shape(lambda m: m, module)

        @since("1.1")
        def is_abstract(self, v: Variable) -> bool:
            return isinstance(v.get_raw_value(), jax.ShapeDtypeStruct)

    if hasattr(nnx, "as_abstract"):

        @since("1.1")
        def abstract_module__values_only(self, module: Module) -> Module:
            return nnx.as_abstract(nnx.eval_shape(lambda: nnx.clone(module), graph_updates=False))

    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def abstract_module__get_abstract_model(self, module: Module) -> Module:
            return nnx.merge(*nnx.get_abstract_model(lambda: nnx.clone(module), one_device()))

        @since("1.1")
        def abstract_module__under_a_mesh(self, module: Module) -> Module:
            with jax.set_mesh(one_device()):
                return nnx.eval_shape(lambda: nnx.clone(module))

        @since("1.1")
        def abstract_module__keyword(self, module: Module) -> Module:
            return nnx.eval_shape(lambda net: nnx.clone(net), net=module)

        @since("1.1")
        def abstract__annotated(self, shape: Shape, dtype: str) -> Variable:
            names = {"out_sharding": (None,) * len(shape), "mesh": one_device()}
            v = nnx.Param(jax.ShapeDtypeStruct(shape, dtype), eager_sharding=False, **names)
            return nnx.as_abstract(v)

        @since("1.1")
        def abstract__create_value(self, shape: Shape, dtype: str) -> Variable:
            made = nnx.eval_shape(lambda: Unstacked(jnp.ones((1, *shape), dtype)))
            return nnx.Param(made.get_raw_value())

        @since("1.1")
        def abstract__create_hook(self, shape: Shape, dtype: str) -> Variable:
            names = {"out_sharding": (None,) * len(shape), "mesh": one_device()}

            def make() -> Variable:
                stacked, first = jnp.ones((1, *shape), dtype), lambda _, value: value[0]
                return nnx.Param(stacked, on_create_value=first, eager_sharding=False, **names)

            return nnx.as_abstract(nnx.eval_shape(make, graph=False), graph=False)
