"""A lone variable: making, reading, writing, converting, differentiating and copying it."""

import copy
import pickle
from collections.abc import Callable

import numpy as np

import varref
from varspec import DTYPES, Adapter, __version__, only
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

_ALL = tuple(dtype for dtype in DTYPES if dtype != "bfloat16")


def holding(parameters: dict[str, Variable]) -> Module:
    module = varref.Module()
    vars(module).update(parameters)
    return module


class _Exported:
    """Offers an array by DLPack alone, since varref would read a NumPy array directly."""

    def __init__(self, values: Values) -> None:
        self._values = values

    def __dlpack__(self, **options: Opaque) -> Opaque:
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self) -> Opaque:
        return self._values.__dlpack_device__()


class Variables(Adapter):
    framework_version = __version__
    devices = tuple(str(device) for device in varref.devices()[:5])  # at most two GPUs
    missing_devices = varref.unavailable_devices()
    dtypes = {"cpu": _ALL, "cuda": _ALL, "strict": tuple(d for d in _ALL if d != "float16")}

    def array(self, values: Values, device: str) -> Array:
        return varref.device(device).asarray(values)

    def variable(self, array: Array, requires_grad: bool, name: str | None) -> Variable:
        return varref.Variable(array, requires_grad=requires_grad, name=name)

    def parameter(self, array: Array, requires_grad: bool, name: str | None) -> Variable:
        return varref.Parameter(array, requires_grad=requires_grad, name=name)

    def default_variable(self, array: Array) -> Variable:
        return varref.Variable(array)

    def default_parameter(self, array: Array) -> Variable:
        return varref.Parameter(array)

    def default_parameter__gradient(self, array: Array) -> Variable:
        return varref.Parameter(array, grad_initializer=0)

    def empty_variable(self) -> Variable:
        return varref.Variable()

    def empty_parameter(self) -> Variable:
        return varref.Parameter()

    def construct(self, values: Values, dtype: str | None, device: str | None) -> Variable:
        return varref.Variable(values, dtype=dtype, device=device)

    def from_dlpack(self, values: Values) -> Variable:
        return varref.from_dlpack(_Exported(values))

    def wrap(self, v: Variable, requires_grad: bool) -> Variable:
        return varref.Parameter(v, requires_grad=requires_grad)

    def wrap__converting(
        self, v: Variable, dtype: str, device: str, requires_grad: bool
    ) -> Variable:
        return varref.Parameter(v, dtype=dtype, device=device, requires_grad=requires_grad)

    def constant(self, array: Array) -> Variable:
        return varref.constant(array)

    def declare(self, array: Array | None, fill: float | None, shape: Shape) -> Variable:
        return varref.Variable(array, initializer=fill, shape=shape)

    def defer(self, v: Variable) -> Variable:
        return varref.defer(v)

    def evaluate(self, deferred: Variable) -> Variable:
        return deferred.evaluate()

    def placeholder(self, shape: Shape, dtype: str, device: str) -> Variable:
        return varref.placeholder(shape, dtype, device)

    def feed(self, deferred: Variable, placeholders: list[Variable], arrays: list[Array]) -> Values:
        return deferred.evaluate(dict(zip(placeholders, arrays, strict=True))).numpy()

    def array_beside(self, v: Variable) -> Array:
        return varref.Variable(initializer=0, shape=v.shape, dtype=v.dtype, device=v.device).array

    def work(self) -> int:
        return varref.operation_count()

    def lazy(
        self, fill: float, dtype: str, device: str, requires_grad: bool, name: str | None
    ) -> Variable:
        return varref.Parameter(
            initializer=fill, dtype=dtype, device=device, requires_grad=requires_grad, name=name
        )

    def lazy__bare(self, fill: float) -> Variable:
        return varref.Parameter(initializer=fill)

    def lazy__gradient(self, fill: float) -> Variable:
        return varref.Parameter(initializer=fill, grad_initializer=0)

    def sized(
        self,
        shape: Shape,
        fill: float,
        dtype: str,
        device: str,
        requires_grad: bool,
        name: str | None,
    ) -> Variable:
        return varref.Parameter(
            initializer=fill,
            shape=shape,
            dtype=dtype,
            device=device,
            requires_grad=requires_grad,
            name=name,
        )

    def sized__gradient(self, shape: Shape, fill: float) -> Variable:
        return varref.Parameter(initializer=fill, shape=shape, grad_initializer=0)

    def lazy_from_array(self, array: Array, shape: Shape | None) -> Variable:
        return varref.Parameter(initializer=array, shape=shape)

    def lazy_from_function(self, function: Callable[[Shape], Values]) -> Variable:
        return varref.Parameter(initializer=lambda shape, dtype: function(shape))

    def initialize(self, v: Variable, shape: Shape) -> Variable:
        return v.initialize(shape)

    def layer(self, outputs: int, fill: float, dtype: str, device: str) -> Module:
        return varref.Linear(outputs, initializer=fill, dtype=dtype, device=device)

    def layer__bare(self, outputs: int) -> Module:
        return varref.Linear(outputs)

    def call_layer(self, layer: Module, v: Variable) -> Variable:
        return layer(v)

    def is_lazy(self, v: Variable) -> bool:
        return not v.is_initialized

    def read(self, v: Variable) -> Values:
        return v.numpy()

    def to_numpy(self, array: Array) -> Values:
        return varref.to_numpy(array)

    def shape(self, v: Variable) -> Shape | None:
        return v.shape

    def dtype(self, v: Variable) -> str | None:
        return None if v.dtype is None else v.dtype.name

    def device(self, v: Variable) -> str | None:
        return v.device and str(v.device)

    def namespace(self, v: Variable) -> str | None:
        return v.xp and v.xp.__name__

    def name_of(self, v: Variable) -> str | None:
        return v.name

    def storage(self, v: Variable) -> Array | None:
        return v.array

    def array_device(self, array: Array) -> str:
        return str(varref.device_of(array))

    def requires_grad(self, v: Variable) -> bool:
        return v.requires_grad

    def is_parameter(self, v: Variable) -> bool:
        return isinstance(v, varref.Parameter)

    def write__assign(self, v: Variable, array: Array) -> Variable:
        return v.assign(array)

    def write__array(self, v: Variable, array: Array) -> Variable:
        v.array = array
        return v

    def write__rebind(self, v: Variable, array: Array) -> Variable:
        return v.rebind(array)

    @only(kind="parameter")
    def write__load_state_dict(self, v: Variable, array: Array) -> Variable:
        holding({"w": v}).load_state_dict({"w": array})
        return v

    def copydata(self, destination: Variable, source: Variable) -> Variable:
        return destination.copydata(source)

    def move__move(self, v: Variable, device: str) -> Variable:
        return v.move(device)

    def move__to(self, v: Variable, device: str) -> Variable:
        return v.to(device)

    def cast__cast(self, v: Variable, dtype: str) -> Variable:
        return v.cast(dtype)

    def cast__to(self, v: Variable, dtype: str) -> Variable:
        return v.to(dtype=dtype)

    def fill_array(self, array: Array, value: float) -> None:
        device = varref.device_of(array)
        with device.current():  # From an array, since CuPy fills with 0.0 for the number -0.0.
            array[...] = device.asarray(np.full_like(varref.to_numpy(array), value))

    def ambient__default_dtype(self) -> Context:
        return varref.default_dtype("float64")

    def ambient__default_device(self) -> Context:
        return varref.default_device("strict:2")

    def compute(self, function: Function, variables: list[Variable]) -> Variable:
        return function(*variables)

    forward = compute

    def backward(self, result: Variable) -> None:
        result.sum().backward()

    def backward__seeded(self, result: Variable) -> None:
        result.backward(result.device.asarray(np.ones(result.shape, result.dtype)))

    def gradients(
        self, function: Function, variables: list[Variable], wrt: list[Variable]
    ) -> list[Array]:
        return list(varref.gradients(function(*variables).sum(), wrt))

    @since("1.1")
    def differentiate(
        self, procedure: Procedure, arguments: list[Opaque], wrt: list[Variable]
    ) -> list[Array]:
        return self.gradients(procedure, arguments, wrt)

    def grad(self, v: Variable) -> Array | None:
        return v.grad

    def set_grad(self, v: Variable, array: Array) -> Variable:
        v.grad = array
        return v

    def clear_grad__clear_grad(self, v: Variable) -> Variable:
        v.clear_grad()
        return v

    def clear_grad__zero_grad(self, v: Variable) -> Variable:
        v.zero_grad()
        return v

    def clear_grad__assign_none(self, v: Variable) -> Variable:
        v.grad = None
        return v

    @only(kind="parameter")
    def clear_grad__module(self, v: Variable) -> Variable:
        holding({"layers": [{"w": v}]}).clear_grads()
        return v

    def add_grad(self, destination: Variable, source: Variable) -> Variable:
        destination.add_grad(source)
        return destination

    def set_requires_grad(self, v: Variable, flag: bool) -> Variable:
        v.requires_grad = flag
        return v

    def detach(self, v: Variable) -> Variable:
        return v.detach()

    def no_grad(self) -> Context:
        return varref.no_grad()

    def enable_grad(self) -> Context:
        return varref.enable_grad()

    def remap(self, v: Variable, device_map: dict[str, str]) -> Variable:
        stored = pickle.dumps(v)
        with varref.device_map(device_map):
            return pickle.loads(stored)

    def remap__callable(self, v: Variable, device_map: dict[str, str]) -> Variable:
        with varref.device_map(device_map.get):
            return copy.deepcopy(v)

    def set_quantization(self, v: Variable, scale: float) -> Variable:
        v.quantization = varref.Quantization(scale, 0)
        return v

    def quantization(self, v: Variable) -> float | None:
        return v.quantization and v.quantization.scale

    def shallow_copy(self, v: Variable) -> Variable:
        return copy.copy(v)

    def clone__deepcopy(self, v: Variable) -> Variable:
        return copy.deepcopy(v)

    def clone__pickle(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v))
