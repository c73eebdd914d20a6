"""A lone variable: making, reading, writing, converting, differentiating and copying it."""

import copy
import pickle

import paddle

from varspec import DTYPES, Adapter, only, raw
from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Context,
    Function,
    Module,
    Opaque,
    Procedure,
    Shape,
    Values,
    Variable,
)

try:
    from paddle.nn import Parameter as Parameter
except ImportError:  # An older release has no public name for it.
    from paddle.base.framework import EagerParamBase

    Parameter = EagerParamBase

_GPUS = [f"gpu:{n}" for n in range(min(paddle.device.cuda.device_count(), 2))]


def holding(**parameters: Variable) -> Module:
    layer = paddle.nn.Layer()
    for key, parameter in parameters.items():
        layer.add_parameter(key, parameter)
    return layer


class Variables(Adapter):
    framework_version = paddle.__version__
    devices = (*_GPUS, "cpu")
    device_kinds = dict.fromkeys(_GPUS, "cuda")
    missing_devices = {} if _GPUS else {"cuda": "Paddle finds no CUDA device"}
    # The CPU has few kernels for half precision: not even subtraction.
    dtypes = {"cpu": [dtype for dtype in DTYPES if not dtype.endswith("float16")], "cuda": DTYPES}

    def reset(self) -> None:
        paddle.set_grad_enabled(True)

    def array(self, values: Values, dtype: str, device: str) -> Array:
        return paddle.to_tensor(values, dtype, device)

    def variable(self, array: Array, requires_grad: bool) -> Variable:
        return paddle.to_tensor(array, place=array.place, stop_gradient=not requires_grad)

    def parameter(self, array: Array, requires_grad: bool) -> Variable:
        return Parameter.from_tensor(array, trainable=requires_grad)

    def default_variable(self, array: Array) -> Variable:
        return paddle.to_tensor(array)

    def default_parameter(self, array: Array) -> Variable:
        return Parameter.from_tensor(array)

    def construct(self, values: Values, dtype: str | None, device: str | None) -> Variable:
        return paddle.to_tensor(values, dtype, device)

    if hasattr(paddle, "from_dlpack"):

        def from_dlpack(self, values: Values) -> Variable:
            return paddle.from_dlpack(values)

    def wrap(self, v: Variable, requires_grad: bool) -> Variable:
        return Parameter.from_tensor(v, trainable=requires_grad)

    def sized(self, shape: Shape, fill: float, dtype: str) -> Variable:
        constant = paddle.nn.initializer.Constant(fill)
        with paddle.LazyGuard():
            return paddle.create_parameter(list(shape), dtype, default_initializer=constant)

    def materialize(self, v: Variable) -> Variable:
        v.initialize()
        return v

    def is_lazy(self, v: Variable) -> bool:
        return not v._is_dense_tensor_hold_allocation()

    def read(self, v: Variable) -> Values:
        return v.numpy()

    to_numpy = read

    def widen(self, value: Array) -> Array:
        return value.astype("float32") if value.dtype == paddle.bfloat16 else value

    def shape(self, v: Variable) -> Shape:
        return tuple(v.shape)

    def dtype(self, v: Variable) -> str:
        return str(v.dtype).removeprefix("paddle.")

    def device(self, v: Variable) -> str:
        return str(v.place).removeprefix("Place(").removesuffix(")")

    array_device = device

    def storage(self, v: Variable) -> Array:
        return v.detach()

    def requires_grad(self, v: Variable) -> bool:
        return not v.stop_gradient

    def is_parameter(self, v: Variable) -> bool:
        return isinstance(v, Parameter)

    def write__set_value(self, v: Variable, array: Array) -> Variable:
        v.set_value(array)
        return v

    def write__setitem(self, v: Variable, array: Array) -> Variable:
        with paddle.no_grad():
            v[...] = array
        return v

    def write__copy_(self, v: Variable, array: Array) -> Variable:
        v.copy_(array, True)
        return v

    def write__assign(self, v: Variable, array: Array) -> Variable:
        with paddle.no_grad():
            paddle.assign(array, v)
        return v

    @raw
    def write__data(self, v: Variable, array: Array) -> Variable:
        v.data = array
        return v

    def copydata(self, destination: Variable, source: Variable) -> Variable:
        destination.set_value(source)
        return destination

    @only(kind="parameter")
    def move__layer(self, v: Variable, device: str) -> Variable:
        return holding(w=v).to(device).w

    def move__to(self, v: Variable, device: str) -> Variable:
        return v.to(device)

    @only(kind="parameter")
    def cast__layer(self, v: Variable, dtype: str) -> Variable:
        return holding(w=v).to(dtype=dtype).w

    def cast__astype(self, v: Variable, dtype: str) -> Variable:
        return v.astype(dtype)

    def cast__to(self, v: Variable, dtype: str) -> Variable:
        return v.to(dtype=dtype)

    def fill_array(self, array: Array, value: float) -> None:
        array.fill_(value)

    def ambient(self) -> Context:
        return paddle.amp.auto_cast(dtype="bfloat16")

    def compute(self, function: Function, variables: list[Variable]) -> Variable:
        return function(*variables)

    forward = compute

    def backward(self, result: Variable) -> None:
        result.sum().backward()

    def gradients(
        self, function: Function, variables: list[Variable], wrt: list[Variable]
    ) -> list[Array | None]:
        return paddle.grad(function(*variables).sum(), wrt)

    @since("1.1")
    def differentiate(
        self, procedure: Procedure, arguments: list[Opaque], wrt: list[Variable]
    ) -> list[Array | None]:
        return self.gradients(procedure, arguments, wrt)

    def grad(self, v: Variable) -> Array | None:
        return v.grad

    @raw  # The setter copies whatever it is given, as that of `data` takes it.
    def set_grad(self, v: Variable, array: Array) -> Variable:
        v.grad = array
        return v

    def clear_grad__zero(self, v: Variable) -> Variable:
        v.clear_gradient()
        return v

    def clear_grad__release(self, v: Variable) -> Variable:
        v.clear_gradient(False)
        return v

    def set_requires_grad__stop_gradient(self, v: Variable, flag: bool) -> Variable:
        v.stop_gradient = not flag
        return v

    @only(kind="parameter")
    def set_requires_grad__trainable(self, v: Variable, flag: bool) -> Variable:
        v.trainable = flag
        return v

    def detach(self, v: Variable) -> Variable:
        return v.detach()

    def no_grad(self) -> Context:
        return paddle.no_grad()

    def enable_grad(self) -> Context:
        return paddle.enable_grad()

    def shallow_copy(self, v: Variable) -> Variable:
        return copy.copy(v)

    def clone__deepcopy(self, v: Variable) -> Variable:
        return copy.deepcopy(v)

    def clone__pickle(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v))
