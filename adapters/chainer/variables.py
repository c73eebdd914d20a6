"""A lone variable: making, reading, writing, converting, differentiating and copying it."""

import copy
import pickle
from collections.abc import Callable

import chainer
import chainerx
import numpy as np

from varspec import DTYPES, Adapter, only, raw
from varspec.protocol.operations import Array, Context, Function, Module, Shape, Values, Variable

_DTYPES = [dtype for dtype in DTYPES if dtype not in ("bfloat16", "complex64")]
_NATIVE = ["native:0", "native:1"] if chainerx.is_available() else []
_GPUS = ["@cupy:0"] if chainer.backends.cuda.available else []


def link_of(parameters: dict[str, Variable]) -> Module:
    link = chainer.Link()
    with link.init_scope():
        for key, parameter in parameters.items():
            setattr(link, key, parameter)
    return link


def holding(v: Variable) -> Module:
    link, name = chainer.Link(), v.name
    with link.init_scope():
        link.w = v
    v.name = name  # Registering renames it, which is no part of the route.
    return link


def on_host(mapping: dict[str, Array]) -> dict[str, Values]:
    return {key: chainer.backend.CpuDevice().send(array) for key, array in mapping.items()}


def _persisting(array: Array) -> Module:
    link = chainer.Link()
    link.add_persistent("w", array)
    return link


class Variables(Adapter):
    framework_version = chainer.__version__
    devices = ("@numpy", *_NATIVE, *_GPUS)
    device_kinds = {"@numpy": "cpu", "@cupy:0": "cuda"}
    missing_devices = {
        **({} if _NATIVE else {"native": "Chainer was built without ChainerX"}),
        **({} if _GPUS else {"cuda": "Chainer cannot import CuPy"}),
    }
    # A Parameter always requires a gradient, which ChainerX allows only of floats.
    dtypes = {"cpu": _DTYPES, "cuda": _DTYPES, "native": ("float16", "float32", "float64")}

    def reset(self) -> None:
        chainer.config.enable_backprop = True

    def array(self, values: Values, device: str) -> Array:
        return chainer.get_device(device).send(values)

    def variable(self, array: Array, requires_grad: bool, name: str | None) -> Variable:
        return chainer.Variable(array, requires_grad=requires_grad, name=name)

    def parameter(self, array: Array, name: str | None) -> Variable:
        return chainer.Parameter(array, name=name)

    def default_variable(self, array: Array) -> Variable:
        return chainer.Variable(array)

    def default_parameter(self, array: Array) -> Variable:
        return chainer.Parameter(array)

    def empty_variable(self) -> Variable:
        return chainer.Variable(None)

    def empty_variable__emptied(self) -> Variable:
        v = chainer.Variable(np.ones(1, "float32"))
        v.array = None
        return v

    def empty_parameter(self) -> Variable:
        return chainer.Parameter()

    def construct(self, values: Values) -> Variable:
        return chainer.Variable(values)

    def constant(self, array: Array) -> Variable:
        return chainer.as_variable(array)

    def lazy__constant(self, fill: float, dtype: str, name: str | None) -> Variable:
        return chainer.Parameter(chainer.initializers.Constant(fill, dtype), name=name)

    def lazy__number(self, fill: float) -> Variable:
        return chainer.Parameter(fill)

    def sized__constant(self, shape: Shape, fill: float, dtype: str, name: str | None) -> Variable:
        return chainer.Parameter(chainer.initializers.Constant(fill, dtype), shape, name)

    def sized__number(self, shape: Shape, fill: float) -> Variable:
        return chainer.Parameter(fill, shape)

    def sized__link_copy(self, shape: Shape, fill: float) -> Variable:
        used = chainer.Parameter(fill, shape)
        used.array.fill(7)
        return holding(used).copy("init").w

    def sized__configured(self, shape: Shape, fill: float, dtype: str) -> Variable:
        with chainer.using_config("dtype", np.dtype(dtype)):
            return chainer.Parameter(fill, shape)

    def lazy_from_array(self, array: Array, shape: Shape | None) -> Variable:
        return chainer.Parameter(array, shape)

    def lazy_from_function(self, function: Callable[[Shape], Values]) -> Variable:
        return chainer.Parameter(lambda array: np.copyto(array, function(array.shape)))

    def initialize(self, v: Variable, shape: Shape) -> Variable:
        v.initialize(shape)
        return v

    def layer(self, outputs: int, fill: float, dtype: str, device: str) -> Module:
        weight, bias = (chainer.initializers.Constant(value, dtype) for value in (fill, 0))
        return chainer.links.Linear(outputs, initialW=weight, initial_bias=bias).to_device(device)

    def call_layer(self, layer: Module, v: Variable) -> Variable:
        return layer(v)

    def is_lazy(self, v: Variable) -> bool:
        # A plain Variable has no `is_initialized`, nor has an old Parameter.
        return not getattr(v, "is_initialized", v.array is not None)

    # A link's persistent values are bare arrays, which `as_variable` lets the suite observe.
    def read(self, v: Variable) -> Values | None:
        return chainer.backend.CpuDevice().send(chainer.as_variable(v).array)

    def to_numpy(self, array: Array) -> Values:
        return chainer.backend.CpuDevice().send(array)

    def shape(self, v: Variable) -> Shape:
        return v.shape

    def dtype(self, v: Variable) -> str:
        return np.dtype(v.dtype).name

    def device(self, v: Variable) -> str:
        return str(chainer.as_variable(v).device)

    def namespace(self, v: Variable) -> str | None:
        return getattr(v.xp, "__name__", None)

    def name_of(self, v: Variable) -> str | None:
        return v.name

    def storage(self, v: Variable) -> Array | None:
        return chainer.as_variable(v).array

    def array_device(self, array: Array) -> str:
        return str(chainer.backend.get_device_from_array(array))

    def requires_grad(self, v: Variable) -> bool:
        return chainer.as_variable(v).requires_grad

    def is_parameter(self, v: Variable) -> bool:
        return isinstance(v, chainer.Parameter)

    @raw
    def write__array(self, v: Variable, array: Array) -> Variable:
        v.array = array
        return v

    @raw
    def write__data(self, v: Variable, array: Array) -> Variable:
        v.data = array
        return v

    @raw
    def write__setitem(self, v: Variable, array: Array) -> Variable:
        v.array[...] = array
        return v

    @raw  # It is `np.copyto(v.array, array)`, and Chainer tracks no change in place.
    @only(kind="parameter")
    def write__serializer(self, v: Variable, array: Array) -> Variable:
        chainer.serializers.NpzDeserializer(on_host({"w": array})).load(holding(v))
        return v

    @raw
    @only(kind="variable", devices=("cpu", "cuda"))
    def write__persistent(self, v: Variable, array: Array) -> Variable:
        link = _persisting(v.array)
        chainer.serializers.NpzDeserializer(on_host({"w": array})).load(link)
        v.array = link.w
        return v

    @raw
    @only(kind="variable", devices=("cpu", "cuda"))
    def write__copy_persistent(self, v: Variable, array: Array) -> Variable:
        link = _persisting(v.array)
        link.copyparams(_persisting(array))
        v.array = link.w
        return v

    def copydata__copydata(self, destination: Variable, source: Variable) -> Variable:
        destination.copydata(source)
        return destination

    @only(kind="parameter")
    def copydata__copyparams(self, destination: Variable, source: Variable) -> Variable:
        chainer.Chain(c=holding(destination)).copyparams(chainer.Chain(c=holding(source)))
        return destination

    def move__to_device(self, v: Variable, device: str) -> Variable:
        v.to_device(device)
        return v

    @only(kind="parameter")
    def move__link(self, v: Variable, device: str) -> Variable:
        return holding(v).to_device(device).w

    if chainer.__version__ >= "7":  # Before, `copy` took only the number of a GPU.
        # A graph cannot cross into or out of ChainerX, so this is a route on each side.
        @only(devices=("cpu", "cuda"))
        def move__copy(self, v: Variable, device: str) -> Variable:
            return chainer.functions.copy(v, device)

        @only(devices=("native",))
        def move__copy_chx(self, v: Variable, device: str) -> Variable:
            return chainer.functions.copy(v, device)

    @only(devices=("cpu", "native"))
    def move__chx(self, v: Variable, device: str) -> Variable:
        # These two go only between NumPy and the first native device.
        if device == "@numpy":
            v.from_chx()
        elif device == "native:0" and v.xp is np:
            v.to_chx()
        else:
            v.to_device(device)
        return v

    @only(devices=("cpu", "cuda"))
    def move__to_cpu(self, v: Variable, device: str) -> Variable:
        if device == "@numpy":
            v.to_cpu()
        else:
            v.to_device(device)
        return v

    def cast(self, v: Variable, dtype: str) -> Variable:
        return chainer.functions.cast(v, dtype)

    def fill_array(self, array: Array, value: float) -> None:
        array.fill(value)

    def ambient(self) -> Context:
        return chainer.using_config("dtype", np.dtype("float16"))

    def compute(self, function: Function, variables: list[Variable]) -> Variable:
        return function(*variables)

    forward = compute

    def backward(self, result: Variable) -> None:
        chainer.functions.sum(result).backward()

    def gradients(
        self, function: Function, variables: list[Variable], wrt: list[Variable]
    ) -> list[Array | None]:
        found = chainer.grad([chainer.functions.sum(function(*variables))], wrt)
        return [g if g is None else g.array for g in found]

    def grad(self, v: Variable) -> Array | None:
        return v.grad

    def set_grad__grad(self, v: Variable, array: Array) -> Variable:
        v.grad = array
        return v

    def set_grad__grad_var(self, v: Variable, array: Array) -> Variable:
        v.grad_var = chainer.Variable(array)
        return v

    def clear_grad__cleargrad(self, v: Variable) -> Variable:
        v.cleargrad()
        return v

    def clear_grad__assign_none(self, v: Variable) -> Variable:
        v.grad = None
        return v

    def clear_grad__zerograd(self, v: Variable) -> Variable:
        v.zerograd()
        return v

    @only(kind="parameter")
    def clear_grad__link(self, v: Variable) -> Variable:
        chainer.Chain(c=holding(v)).cleargrads()
        return v

    def add_grad__addgrad(self, destination: Variable, source: Variable) -> Variable:
        destination.addgrad(source)
        return destination

    @only(kind="parameter")
    def add_grad__link(self, destination: Variable, source: Variable) -> Variable:
        chainer.Chain(c=holding(destination)).addgrads(chainer.Chain(c=holding(source)))
        return destination

    def no_grad(self) -> Context:
        return chainer.no_backprop_mode()

    def enable_grad(self) -> Context:
        return chainer.force_backprop_mode()

    def shallow_copy__copy(self, v: Variable) -> Variable:
        return copy.copy(v)

    @only(kind="parameter")
    def shallow_copy__link(self, v: Variable) -> Variable:
        return holding(v).copy("share").w

    def clone__deepcopy(self, v: Variable) -> Variable:
        return copy.deepcopy(v)

    def clone__pickle(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v))

    @only(kind="parameter")
    def clone__link(self, v: Variable) -> Variable:
        return holding(v).copy("copy").w
