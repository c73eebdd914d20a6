"""A lone variable: making, reading, writing, converting, differentiating and copying it."""

import copy
import pickle

import mlx.core as mx
import numpy as np
from mlx import nn

from varspec import DTYPES, Adapter
from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Function,
    Opaque,
    Procedure,
    Shape,
    Values,
    Variable,
)


class Net(nn.Module):  # type: ignore[misc]
    def __init__(self, members: dict[str, Opaque]) -> None:
        super().__init__()
        for name, member in members.items():
            setattr(self, name, member)


def holding(array: Array) -> Variable:
    module = nn.Module()
    module.w = array
    return module


def dtype_named(name: str) -> object:
    return mx.bool_ if name == "bool" else getattr(mx, name)


class Variables(Adapter):
    framework_version = mx.__version__
    # Memory is unified: an operation has a device, and an array has none. So a process is judged
    # on its default device alone, which is the GPU if there is one.
    devices = ("gpu",) if mx.default_device() == mx.gpu else ("cpu",)
    missing_devices = (
        {"cpu": "MLX's default device is the GPU: see mx.set_default_device"}
        if "gpu" in devices
        else {"gpu": "MLX finds no GPU, or its default device was set to the CPU"}
    )
    dtypes = {
        "cpu": [name for name in DTYPES if name != "float64" or hasattr(mx, "float64")],
        "gpu": [name for name in DTYPES if name != "float64"],
    }

    def array(self, values: Values, dtype: str) -> Array:
        return mx.array(values, dtype_named(dtype))

    def variable(self, array: Array) -> Variable:
        return holding(array)

    default_parameter = variable

    def construct(self, values: Values, dtype: str | None) -> Variable:
        return holding(mx.array(values, dtype_named(dtype) if dtype else None))

    if hasattr(mx, "from_dlpack"):

        def from_dlpack(self, values: Values) -> Variable:
            return holding(mx.from_dlpack(values))

    def sized(self, shape: Shape, fill: float, dtype: str) -> Variable:
        return holding(mx.full(shape, fill, dtype_named(dtype)))

    def defer(self, v: Variable) -> Variable:
        return v

    def evaluate(self, deferred: Variable) -> Variable:
        mx.eval(deferred.parameters())
        return deferred

    def array_beside(self, v: Variable) -> Array:
        return mx.zeros(v.w.shape, v.w.dtype)

    def widen(self, value: Opaque) -> Opaque:
        array = value.w if isinstance(value, nn.Module) else value
        if array.dtype != mx.bfloat16:
            return value
        wide = array.astype(mx.float32)
        return wide if array is value else holding(wide)

    def read(self, v: Variable) -> Values:
        return np.array(v.w)

    def to_numpy(self, array: Array) -> Values:
        return np.array(array)

    def shape(self, v: Variable) -> Shape:
        return tuple(v.w.shape)

    def dtype(self, v: Variable) -> str:
        return str(v.w.dtype).removeprefix("mlx.core.")

    def requires_grad(self, v: Variable) -> bool:
        return "w" in v.trainable_parameters()

    def storage(self, v: Variable) -> Array:
        return v.w

    unwrap = storage

    def write__load_weights(self, v: Variable, array: Array) -> Variable:
        v.load_weights([("w", array)])
        return v

    def write__setitem(self, v: Variable, array: Array) -> Variable:
        v.w[()] = array  # Older releases take no `...`.
        return v

    def write__update(self, v: Variable, array: Array) -> Variable:
        v.update({"w": array})
        return v

    def write__attribute(self, v: Variable, array: Array) -> Variable:
        v.w = array
        return v

    if hasattr(nn.Module, "set_dtype"):

        def cast__set_dtype(self, v: Variable, dtype: str) -> Variable:
            v.set_dtype(dtype_named(dtype))
            return v

        cast_module = cast__set_dtype

    def cast__apply(self, v: Variable, dtype: str) -> Variable:
        v.apply(lambda w: w.astype(dtype_named(dtype)))
        return v

    def fill_array(self, array: Array, value: float) -> None:
        array[()] = value

    def compute(self, function: Function, variables: list[Variable]) -> Variable:
        return holding(function(*[v.w for v in variables]))

    def gradients(
        self, function: Function, variables: list[Variable], wrt: list[Variable]
    ) -> list[Array | None]:
        model = nn.Sequential(*wrt)
        _, grads = nn.value_and_grad(model, lambda: function(*[v.w for v in variables]).sum())()
        return [layer.get("w") for layer in grads["layers"]]

    @since("1.1")
    def gradients__tree(
        self, function: Function, variables: list[Variable], wrt: list[Variable]
    ) -> list[Array | None]:
        def total(trees: list[Variable]) -> Array:
            inputs = {id(v): v for v in variables} | dict(zip(map(id, wrt), trees, strict=True))
            return function(*[inputs[id(v)]["w"] for v in variables]).sum()

        return [tree["w"] for tree in mx.grad(total)(wrt)]

    @since("1.1")
    def differentiate(
        self, procedure: Procedure, arguments: list[Opaque], wrt: list[Variable]
    ) -> list[Array | None]:
        model = nn.Sequential(*wrt)
        _, grads = nn.value_and_grad(model, lambda: procedure(*arguments).w.sum())()
        return [layer.get("w") for layer in grads["layers"]]

    def set_requires_grad(self, v: Variable, flag: bool) -> Variable:
        (v.unfreeze if flag else v.freeze)()
        return v

    def detach(self, v: Variable) -> Variable:
        return holding(mx.stop_gradient(v.w))

    if hasattr(mx.array, "__setstate__"):

        def clone__deepcopy(self, v: Variable) -> Variable:
            return copy.deepcopy(v)

        def clone__pickle(self, v: Variable) -> Variable:
            return pickle.loads(pickle.dumps(v))
