"""A lone variable: making, reading, writing, converting, differentiating and copying it."""

import copy
import pickle
from importlib import metadata, util
from pathlib import Path

import numpy as np
import tinygrad
from tinygrad import Device, GlobalCounters, Tensor, dtypes, helpers

from varspec import Adapter, raw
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

_DTYPES = ("float16", "float32", "float64", "int32", "int64", "bool")
_NAMES = {getattr(dtypes, name): name for name in _DTYPES}
_HOST = "CPU" if util.find_spec("tinygrad.runtime.ops_cpu") else "CLANG"
_EMULATOR = ["PYTHON"] if util.find_spec("tinygrad.runtime.ops_python") else []


def _version() -> str:
    """That of the package in use. A checkout has none, whatever release is installed elsewhere."""
    folder = str(Path(tinygrad.__file__).parents[1])
    return next((d.version for d in metadata.distributions(name="tinygrad", path=[folder])), "")


class Variables(Adapter):
    framework_version = _version()
    devices = (Device.DEFAULT, _HOST, f"{_HOST}:1", *_EMULATOR)
    device_kinds = {Device.DEFAULT: "gpu", _HOST: "cpu", f"{_HOST}:1": "cpu", "PYTHON": "python"}
    missing_devices = {} if "gpu" in device_kinds.values() else {"gpu": "tinygrad finds no GPU"}
    # Each dtype and shape costs a compilation.
    dtypes = {
        "cpu": _DTYPES,
        "gpu": ("float16", "float32", "int32", "bool"),
        "python": ("float32", "int32"),
    }
    shapes = ((), (0, 2), (3,))

    def array(self, values: Values, dtype: str, device: str) -> Array:
        # Scalar data would make a constant, which has no storage. `construct` judges that.
        return Tensor(np.atleast_1d(values), device, getattr(dtypes, dtype)).reshape(values.shape)

    if hasattr(Tensor, "requires_grad"):  # up to 0.12; since then, every float gets a gradient

        def variable(self, array: Array, requires_grad: bool) -> Variable:
            array.requires_grad = requires_grad
            return array

        def requires_grad(self, v: Variable) -> bool:
            return bool(v.requires_grad)

        def set_requires_grad(self, v: Variable, flag: bool) -> Variable:
            v.requires_grad = flag
            return v

    else:

        def variable(self, array: Array) -> Variable:  # type: ignore[misc]
            return array

    def construct(self, values: Values, dtype: str | None, device: str | None) -> Variable:
        return Tensor(values, device=device, dtype=dtype and getattr(dtypes, dtype))

    def sized(self, shape: Shape, fill: float, dtype: str, device: str) -> Variable:
        return Tensor.full(shape, fill, dtype=getattr(dtypes, dtype), device=device)

    def defer(self, v: Variable) -> Variable:
        return v

    def evaluate(self, deferred: Variable) -> Variable:
        return deferred.realize()

    def array_beside(self, v: Variable) -> Array:
        return Tensor.zeros(v.shape, dtype=v.dtype, device=v.device)

    def work(self) -> int:
        return GlobalCounters.kernel_count

    def read(self, v: Variable) -> Values:
        return v.numpy()

    to_numpy = read

    def shape(self, v: Variable) -> Shape:
        return tuple(v.shape)

    def dtype(self, v: Variable) -> str:
        return _NAMES.get(v.dtype, v.dtype.name)

    def device(self, v: Variable) -> str | None:
        return v.device

    def storage(self, v: Variable) -> Array:
        return v

    def array_device(self, array: Array) -> str:
        return str(array.device)

    def write__assign(self, v: Variable, array: Array) -> Variable:
        return v.assign(array)

    if not hasattr(Tensor, "requires_grad"):  # A tensor with that flag refused it.

        def write__setitem(self, v: Variable, array: Array) -> Variable:
            v[...] = array
            return v

    if hasattr(Tensor, "replace"):

        @raw  # Its documentation says that only the shape has to match.
        def write__replace(self, v: Variable, array: Array) -> Variable:
            return v.replace(array)

    def move__to(self, v: Variable, device: str) -> Variable:
        return v.to(device)

    def move__to_(self, v: Variable, device: str) -> Variable:
        v.to_(device)
        return v

    def cast(self, v: Variable, dtype: str) -> Variable:
        return v.cast(getattr(dtypes, dtype))

    if hasattr(helpers, "DEFAULT_FLOAT"):

        def ambient(self) -> Context:
            return helpers.Context(DEFAULT_FLOAT="float16")

    def compute(self, function: Function, variables: list[Variable]) -> Variable:
        return function(*variables)

    forward = compute

    def backward(self, result: Variable) -> None:
        result.sum().backward()

    if hasattr(Tensor, "gradient"):

        def gradients(
            self, function: Function, variables: list[Variable], wrt: list[Variable]
        ) -> list[Array]:
            return function(*variables).sum().gradient(*wrt)

        @since("1.1")
        def differentiate(
            self, procedure: Procedure, arguments: list[Opaque], wrt: list[Variable]
        ) -> list[Array]:
            return self.gradients(procedure, arguments, wrt)

    def grad(self, v: Variable) -> Array | None:
        return v.grad

    @raw  # `grad` is a plain slot.
    def set_grad(self, v: Variable, array: Array) -> Variable:
        v.grad = array
        return v

    def clear_grad(self, v: Variable) -> Variable:
        v.grad = None
        return v

    def detach(self, v: Variable) -> Variable:
        return v.detach()

    def clone__deepcopy(self, v: Variable) -> Variable:
        return copy.deepcopy(v)

    def clone__pickle(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v))

    if hasattr(Tensor, "clone"):

        @since("1.1")
        def clone__clone(self, v: Variable) -> Variable:
            # Unless both are realised, it is a result through which gradients flow to `v`.
            return v.realize().clone().realize()

    def shallow_copy(self, v: Variable) -> Variable:
        return copy.copy(v)
