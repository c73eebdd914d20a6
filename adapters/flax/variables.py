"""A lone variable: making, reading, writing, converting, differentiating and copying it."""

import copy
import os
import pickle
import re

import flax
import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from varspec import Adapter, only, raw
from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Context,
    Function,
    Opaque,
    Procedure,
    Shape,
    Values,
    Variable,
)

from .._xla import compile_cheaply

RELEASE = tuple(map(int, re.findall(r"\d+", flax.__version__)[:3]))
"""For routes that rest on many names or options. A name that goes then costs only its routes."""


class Variables(Adapter):
    framework_version = flax.__version__
    device_kinds = {"gpu:0": "cuda", "gpu:1": "cuda"}
    # JAX has no 64-bit dtypes by default, and compiles each operation once a shape and dtype.
    dtypes = ("float16", "bfloat16", "float32", "int32", "bool")
    shapes = ((), (0, 2), (3,))

    def __init__(self) -> None:
        compile_cheaply()

    @property
    def devices(self) -> list[str]:  # type: ignore[override]
        return [f"{d.platform}:{d.id}" for d in (*jax.devices()[:2], *jax.devices("cpu")[:2])]

    @property
    def missing_devices(self) -> dict[str, str]:  # type: ignore[override]
        return {} if "gpu:0" in self.devices else {"cuda": "JAX finds no CUDA device"}

    def add_devices(self) -> None:
        flags = os.environ.get("XLA_FLAGS", "")
        os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count=2 {flags}"
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # workers share a GPU

    def array(self, values: Values, dtype: str, device: str) -> Array:
        if dtype == "bfloat16":
            values = values.astype(dtype)
        return jax.device_put(values, device_named(device))

    def variable(self, array: Array) -> Variable:
        return nnx.Variable(array)

    def parameter(self, array: Array) -> Variable:
        return nnx.Param(array)

    def widen(self, value: Opaque) -> Opaque:
        return value[...].astype("float32") if value.dtype == jnp.bfloat16 else value

    def read(self, v: Variable) -> Values:
        return np.array(v[...])

    def to_numpy(self, array: Array) -> Values:
        return np.array(array)

    if hasattr(nnx.Param(np.zeros(1)), "tolist"):  # It forwards its array's attributes.

        def shape(self, v: Variable) -> Shape:
            return v.shape

        def dtype(self, v: Variable) -> str:
            return v.dtype.name

        def device(self, v: Variable) -> str:
            return _place(v)

        def slot(self, shape: Shape, dtype: str) -> Variable:
            return nnx.eval_shape(lambda: nnx.Dict(w=nnx.Param(jnp.zeros(shape, dtype)))).w

    else:

        def shape(self, v: Variable) -> Shape:
            return v[...].shape

        def dtype(self, v: Variable) -> str:
            return v[...].dtype.name

    def storage(self, v: Variable) -> Array:
        return v[...]

    def array_device(self, array: Array) -> str:
        return _place(array)

    def is_parameter(self, v: Variable) -> bool:
        return isinstance(v, nnx.Param)

    if hasattr(nnx.Variable, "value"):  # It is deprecated, so no other route uses it.

        def write__value(self, v: Variable, array: Array) -> Variable:
            v.value = array
            return v

    if hasattr(nnx.Variable, "set_value"):

        def write__set_value(self, v: Variable, array: Array) -> Variable:
            v.set_value(array)
            return v

        def write__setitem(self, v: Variable, array: Array) -> Variable:
            v[...] = array
            return v

        def write__update(self, v: Variable, array: Array) -> Variable:
            nnx.update(v, array)
            return v

        @raw
        def write__set_raw_value(self, v: Variable, array: Array) -> Variable:
            v.set_raw_value(array)
            return v

    # It refuses a source of another class on purpose, so it is no route between the two kinds.
    @only(kind="parameter")
    def copydata(self, destination: Variable, source: Variable) -> Variable:
        destination.copy_from(source)
        return destination

    # JAX's own functions take a variable where it is a pytree, and so has a leaf other than itself.
    if not jax.tree_util.all_leaves([nnx.Param(0)]):

        def move(self, v: Variable, device: str) -> Variable:
            return jax.device_put(v, device_named(device))

        def cast(self, v: Variable, dtype: str) -> Variable:
            return jax.tree.map(lambda leaf: leaf.astype(dtype), v)

        def detach(self, v: Variable) -> Variable:
            return jax.lax.stop_gradient(v)

        def gradients(
            self, function: Function, variables: list[Variable], wrt: list[Variable]
        ) -> list[Array]:
            positions = tuple(list(map(id, variables)).index(id(v)) for v in wrt)
            found = jax.grad(lambda *inputs: function(*inputs).sum(), positions)(*variables)
            return jax.tree.leaves(found)

        @since("1.1")
        def differentiate(
            self, procedure: Procedure, arguments: list[Opaque], wrt: list[Variable]
        ) -> list[Array]:
            return self.gradients(procedure, arguments, wrt)

    def ambient(self) -> Context:
        return jax.default_device(jax.devices("cpu")[-1])

    def compute(self, function: Function, variables: list[Variable]) -> Array:
        return function(*variables)

    def clone__clone(self, v: Variable) -> Variable:
        return nnx.clone([v])[0]

    def clone__deepcopy(self, v: Variable) -> Variable:
        return copy.deepcopy(v)

    def clone__pickle(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v))


def device_named(name: str) -> Opaque:
    return jax.devices(name[:3])[int(name[4:])]


def _place(array: Array) -> str:
    return ",".join(f"{d.platform}:{d.id}" for d in array.devices())
