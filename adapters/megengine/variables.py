"""A lone variable: making, reading, writing, converting, differentiating and copying it."""

import copy
import io
import pickle

import megengine as mge
import numpy as np
from megengine.autodiff import GradManager

from varspec import Adapter, only, raw
from varspec.protocol.operations import (
    Array,
    Context,
    Function,
    Opaque,
    Shape,
    Values,
    Variable,
)

_GPUS = [f"gpu{n}" for n in range(min(mge.get_device_count("gpu"), 2))]


class Net(mge.module.Module):  # type: ignore[misc]
    def __init__(self, members: dict[str, Opaque]) -> None:
        super().__init__()
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self) -> None:
        """MegEngine's modules have to define it."""


def device_of(tensor: Array) -> str:
    # The logical name may be `xpux`, which stands for the best device there is.
    return "{}{}".format(*tensor.device.physical_locator)


class Variables(Adapter):
    framework_version = mge.__version__
    devices = (*_GPUS, "cpu0", "cpu1")
    device_kinds = dict.fromkeys(_GPUS, "cuda")
    missing_devices = {} if _GPUS else {"cuda": "MegEngine finds no CUDA device"}
    dtypes = ("float16", "float32", "int8", "uint8", "int32", "bool")

    def array(self, values: Values, device: str) -> Array:
        return mge.Tensor(values, device=device)

    def variable(self, array: Array, name: str | None) -> Variable:
        return mge.Tensor(array, name=name)

    def parameter(self, array: Array, name: str | None) -> Variable:
        return mge.Parameter(array, name=name)

    def construct(self, values: Values, dtype: str | None, device: str | None) -> Variable:
        return mge.Parameter(values, dtype, device)

    # No `from_dlpack`: after it the process sometimes deadlocks, in whichever case runs next.

    def wrap(self, v: Variable, dtype: str, device: str) -> Variable:
        return mge.Parameter(v, dtype, device)

    def read(self, v: Variable) -> Values:
        return v.numpy()

    to_numpy = read

    def shape(self, v: Variable) -> Shape:
        return v.shape

    def dtype(self, v: Variable) -> str:
        return np.dtype(v.dtype).name

    def device(self, v: Variable) -> str:
        return device_of(v)

    array_device = device

    def storage(self, v: Variable) -> Array:
        return v.detach()

    def name_of(self, v: Variable) -> str | None:
        return v.name or None

    def is_parameter(self, v: Variable) -> bool:
        return isinstance(v, mge.Parameter)

    def write__ellipsis(self, v: Variable, array: Array) -> Variable:
        v[...] = array
        return v

    def write__empty_index(self, v: Variable, array: Array) -> Variable:
        v[()] = array
        return v

    def write__load_state_dict(self, v: Variable, array: Array) -> Variable:
        Net({"w": v}).load_state_dict({"w": array.numpy()})
        return v

    def move(self, v: Variable, device: str) -> Variable:
        return v.to(device)

    def cast(self, v: Variable, dtype: str) -> Variable:
        return v.astype(dtype)

    def fill_array(self, array: Array, value: float) -> None:
        mge.module.init.fill_(array, value)

    def ambient__autocast(self) -> Context:
        return mge.amp.autocast()

    def compute(self, function: Function, variables: list[Variable]) -> Variable:
        return function(*variables)

    def forward(self, function: Function, variables: list[Variable]) -> Opaque:
        manager = GradManager().attach(variables)
        manager.record()
        return manager, function(*variables)

    def backward(self, result: Opaque) -> None:
        result[0].backward(result[1])

    def grad(self, v: Variable) -> Array | None:
        return v.grad

    @raw
    def set_grad(self, v: Variable, array: Array) -> Variable:
        v.grad = array
        return v

    def clear_grad__assign_none(self, v: Variable) -> Variable:
        v.grad = None
        return v

    @only(kind="parameter")
    def clear_grad__optimizer(self, v: Variable) -> Variable:
        mge.optimizer.SGD([v], lr=0.1).clear_grad()
        return v

    @only(kind="parameter")
    def clear_grad__zero_grad(self, v: Variable) -> Variable:
        Net({"w": v}).zero_grad()
        return v

    def detach(self, v: Variable) -> Variable:
        return v.detach()

    def remap(self, v: Variable, device_map: dict[str, str]) -> Variable:
        return mge.load(io.BytesIO(pickle.dumps(v)), map_location=device_map)

    def set_quantization(self, v: Variable, scale: float) -> Variable:
        v.qparams.scale = mge.Tensor(scale)
        return v

    def quantization(self, v: Variable) -> float | None:
        return None if v.qparams.scale is None else v.qparams.scale.item()

    def shallow_copy(self, v: Variable) -> Variable:
        return copy.copy(v)

    def clone__deepcopy(self, v: Variable) -> Variable:
        return copy.deepcopy(v)

    def clone__pickle(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v))

    if hasattr(mge, "_full_sync"):

        def settle(self) -> None:
            mge._full_sync()
