"""A lone variable: making, reading, writing, converting, differentiating and copying it."""

import contextlib
import copy
import io
import pickle
from collections.abc import Callable, Iterator

import torch

from varspec import only, raw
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

from .hooks import LAZY_DEVICES, Hooks

HOST = ("cpu",)
CASTS = {"float16": "half", "float32": "float", "float64": "double"}
CAN_SWAP = hasattr(torch.__future__, "set_swap_module_params_on_conversion")  # since 2.3
_ASSIGNS_BUFFERS = hasattr(torch.nn, "Buffer")  # since 2.5


def holding(w: Variable) -> Module:
    module = torch.nn.Module()
    module.w = w
    return module


def buffering(w: Variable) -> Module:
    module = torch.nn.Module()
    module.register_buffer("w", w)
    return module


def owning(v: Variable) -> Module:
    return holding(v) if isinstance(v, torch.nn.Parameter) else buffering(v)


def nesting(w: Variable) -> Module:
    return torch.nn.Sequential(torch.nn.ParameterList([w]))


@contextlib.contextmanager
def future(switch: Callable[[bool], None]) -> Iterator[None]:
    switch(True)
    try:
        yield
    finally:
        switch(False)


class Variables(Hooks):
    framework_version = torch.__version__

    def __init__(self) -> None:
        # `materialize` then fills with NaN. Reused memory could hold the very values that a law
        # expects to be gone, and the verdict would vary from run to run.
        torch.set_deterministic_debug_mode("warn")
        # Few graphs of the lazy device run twice, so optimising them gains nothing.
        if hasattr(torch._C, "_set_graph_executor_optimize"):
            torch._C._set_graph_executor_optimize(False)
        # Dynamo flushes the processor's caches after each compilation, only to log how long its
        # guards take. That is a third of compiling a tiny function, and has no setting.
        with contextlib.suppress(AttributeError):
            torch._C._dynamo.guards.profile_guard_manager = lambda *arguments: 0.0
        self.reset()

    if LAZY_DEVICES:

        def add_devices(self) -> None:
            from torch._lazy import ts_backend

            ts_backend.init()

    else:

        def add_devices(self) -> None:
            """There is no second device to add."""

    def reset(self) -> None:
        torch.default_generator.manual_seed(0)  # for the first weights of layers
        torch.set_grad_enabled(True)
        torch.set_default_dtype(torch.float32)
        # A `torch.load` that raises leaves its `map_location` to every later `pickle.loads`.
        if hasattr(torch.serialization, "_serialization_tls"):  # since 2.5
            torch.serialization._serialization_tls.map_location = None

    def array(self, values: Values, dtype: str, device: str) -> Array:
        return self.from_plain(torch.as_tensor(values, dtype=getattr(torch, dtype), device=device))

    def variable(self, array: Array, requires_grad: bool) -> Variable:
        return array.detach().requires_grad_(requires_grad)

    def parameter(self, array: Array, requires_grad: bool) -> Variable:
        return torch.nn.Parameter(array, requires_grad)

    def default_variable(self, array: Array) -> Variable:
        return torch.tensor(array)

    def default_parameter(self, array: Array) -> Variable:
        return torch.nn.Parameter(array)

    @since("1.1")
    def default_parameter__list(self, array: Array) -> Variable:
        return torch.nn.ParameterList([array])[0]

    @since("1.1")
    def default_parameter__dict(self, array: Array) -> Variable:
        return torch.nn.ParameterDict({"w": array}).get("w")

    def empty_variable(self) -> Variable:
        return torch.nn.UninitializedBuffer()

    def empty_parameter(self) -> Variable:
        return torch.nn.UninitializedParameter()

    def construct(self, values: Values, dtype: str | None, device: str | None) -> Variable:
        return torch.tensor(values, dtype=dtype and getattr(torch, dtype), device=device)

    def from_dlpack(self, values: Values) -> Variable:
        return torch.from_dlpack(values)

    def wrap(self, v: Variable, requires_grad: bool) -> Variable:
        return torch.nn.Parameter(v, requires_grad)

    def lazy__parameter(self, dtype: str, device: str, requires_grad: bool) -> Variable:
        return torch.nn.UninitializedParameter(requires_grad, device, getattr(torch, dtype))

    if _ASSIGNS_BUFFERS:

        def lazy__buffer(self, dtype: str, device: str, requires_grad: bool) -> Variable:
            return torch.nn.UninitializedBuffer(requires_grad, device, getattr(torch, dtype))

    @only(devices=("cpu", "cuda"))
    def sized(
        self, shape: Shape, fill: float, dtype: str, device: str, requires_grad: bool
    ) -> Variable:
        p = torch.nn.UninitializedParameter(requires_grad)
        p.materialize(shape, device, getattr(torch, dtype))
        return torch.nn.init.constant_(p, fill)

    def initialize__materialize(self, v: Variable, shape: Shape) -> Variable:
        v.materialize(shape)
        return v

    @only(devices=("cpu", "cuda"))  # The lazy device draws random weights anew at each read.
    def layer(self, outputs: int, dtype: str, device: str) -> Module:
        return torch.nn.LazyLinear(outputs, device=device, dtype=getattr(torch, dtype))

    def call_layer(self, layer: Module, v: Variable) -> Variable:
        return layer(v)

    def initialize__forward(self, v: Variable, shape: Shape) -> Variable:
        layer = torch.nn.LazyLinear(shape[0], bias=False)
        layer.weight = v
        layer(torch.ones(shape[1], dtype=v.dtype, device=v.device))
        return layer.weight

    def is_lazy(self, v: Variable) -> bool:
        return torch.nn.parameter.is_lazy(v)

    def read(self, v: Variable) -> Values:
        return self.to_plain(v).numpy(force=True)

    def to_numpy(self, array: Array) -> Values:
        return self.to_plain(array).numpy(force=True)

    def shape(self, v: Variable) -> Shape:
        return tuple(v.shape)

    def dtype(self, v: Variable) -> str:
        return str(v.dtype).removeprefix("torch.")

    def device(self, v: Variable) -> str:
        return str(v.device)

    def storage(self, v: Variable) -> Array:
        return v.data

    def array_device(self, array: Array) -> str:
        return str(array.device)

    def requires_grad(self, v: Variable) -> bool:
        return v.requires_grad

    def is_parameter(self, v: Variable) -> bool:
        return isinstance(v, torch.nn.Parameter)

    def write__copy_(self, v: Variable, array: Array) -> Variable:
        with torch.no_grad():
            v.copy_(array)
        return v

    def write__setitem(self, v: Variable, array: Array) -> Variable:
        with torch.no_grad():
            v[...] = array
        return v

    @only(kind="parameter")
    def write__load_state_dict(self, v: Variable, array: Array) -> Variable:
        module = holding(v)
        module.load_state_dict({"w": array})
        return module.w

    @only(kind="parameter")
    def write__load_assign(self, v: Variable, array: Array) -> Variable:
        module = holding(v)
        module.load_state_dict({"w": torch.nn.Parameter(array, False)}, assign=True)
        return module.w

    @only(kind="variable")
    def write__load_buffer(self, v: Variable, array: Array) -> Variable:
        module = buffering(v)
        module.load_state_dict(buffering(array).state_dict())
        return module.w

    @only(kind="variable", devices=("cpu", "cuda"))
    def write__load_lazy(self, v: Variable, array: Array) -> Variable:
        module = torch.nn.LazyBatchNorm1d(affine=False)
        module.running_mean = v
        module.load_state_dict({"running_mean": array}, strict=False)
        return module.running_mean

    if CAN_SWAP:

        @only(kind="parameter", devices=("cpu", "cuda"))
        def write__load_swap(self, v: Variable, array: Array) -> Variable:
            with future(torch.__future__.set_swap_module_params_on_conversion):
                holding(v).load_state_dict({"w": array})
            return v

    @raw
    def write__data(self, v: Variable, array: Array) -> Variable:
        v.data = array
        return v

    @raw
    def write__data_copy_(self, v: Variable, array: Array) -> Variable:
        v.data.copy_(array)
        return v

    @raw
    @only(devices=("cpu", "cuda"))
    def write__set_(self, v: Variable, array: Array) -> Variable:
        with torch.no_grad():
            v.set_(array)
        return v

    def copydata(self, destination: Variable, source: Variable) -> Variable:
        destination.copy_(source)
        return destination

    @only(kind="parameter")
    def move__module(self, v: Variable, device: str) -> Variable:
        return holding(v).to(device).w

    @only(kind="variable")
    def move__buffer(self, v: Variable, device: str) -> Variable:
        return (buffering(v).cpu() if device == "cpu" else buffering(v).to(device)).w

    def move__to(self, v: Variable, device: str) -> Variable:
        return v.to(device)

    @only(kind="parameter")
    def cast__module(self, v: Variable, dtype: str) -> Variable:
        return holding(v).to(getattr(torch, dtype)).w

    def cast__to(self, v: Variable, dtype: str) -> Variable:
        return v.to(getattr(torch, dtype))

    @only(kind="parameter")
    def cast__method(self, v: Variable, dtype: str) -> Variable:
        return getattr(nesting(v), CASTS.get(dtype, dtype))()[0][0]

    @only(kind="variable")
    def cast__buffer(self, v: Variable, dtype: str) -> Variable:
        return buffering(v).type(getattr(torch, dtype)).w

    @only(kind="parameter")
    def cast__overwrite(self, v: Variable, dtype: str) -> Variable:
        with future(torch.__future__.set_overwrite_module_params_on_conversion):
            return holding(v).to(getattr(torch, dtype)).w

    if CAN_SWAP:

        @only(kind="parameter", devices=("cpu", "cuda"))
        def cast__swap(self, v: Variable, dtype: str) -> Variable:
            with future(torch.__future__.set_swap_module_params_on_conversion):
                return holding(v).to(getattr(torch, dtype)).w

    def fill_array(self, array: Array, value: float) -> None:
        array.fill_(value)

    def ambient__autocast(self) -> Context:
        return torch.autocast("cpu")

    def ambient__default_device(self) -> Context:
        return torch.device("meta")

    def compute(self, function: Function, variables: list[Variable]) -> Variable:
        return function(*variables)

    forward = compute

    def backward(self, result: Variable) -> None:
        result.sum().backward()

    def gradients(
        self, function: Function, variables: list[Variable], wrt: list[Variable]
    ) -> list[Array]:
        return list(torch.autograd.grad(function(*variables).sum(), wrt))

    @since("1.1")
    def differentiate(
        self, procedure: Procedure, arguments: list[Opaque], wrt: list[Variable]
    ) -> list[Array]:
        return self.gradients(procedure, arguments, wrt)

    def grad(self, v: Variable) -> Array | None:
        return v.grad

    def set_grad(self, v: Variable, array: Array) -> Variable:
        v.grad = self._plain_if_lossy(array)
        return v

    def clear_grad__assign_none(self, v: Variable) -> Variable:
        v.grad = None
        return v

    @only(kind="parameter")
    def clear_grad__zero_grad(self, v: Variable) -> Variable:
        nesting(v).zero_grad()
        return v

    @only(kind="parameter")
    def clear_grad__keep_zeros(self, v: Variable) -> Variable:
        holding(v).zero_grad(set_to_none=False)
        return v

    @only(kind="parameter")
    def clear_grad__optimizer(self, v: Variable) -> Variable:
        torch.optim.SGD([v], lr=0.1).zero_grad()
        return v

    @only(kind="parameter")
    def clear_grad__optimizer_zeros(self, v: Variable) -> Variable:
        torch.optim.SGD([v], lr=0.1).zero_grad(set_to_none=False)
        return v

    def set_requires_grad__attribute(self, v: Variable, flag: bool) -> Variable:
        v.requires_grad = flag
        return v

    def set_requires_grad__method(self, v: Variable, flag: bool) -> Variable:
        return v.requires_grad_(flag)

    @only(kind="parameter")
    def set_requires_grad__module(self, v: Variable, flag: bool) -> Variable:
        return nesting(v).requires_grad_(flag)[0][0]

    def detach__detach(self, v: Variable) -> Variable:
        return v.detach()

    def detach__decorator(self, v: Variable) -> Variable:
        return torch.set_grad_enabled(False)(torch.clone)(v)

    def detach__nested_decorator(self, v: Variable) -> Variable:
        decorator = torch.no_grad()
        return decorator(decorator(torch.clone))(v)

    def detach__state_dict(self, v: Variable) -> Variable:
        return owning(v).state_dict()["w"]

    @since("1.1")
    def detach__generator(self, v: Variable) -> Variable:
        return list(torch.no_grad()(_copies)(v))[-1]

    @since("1.1")
    def detach__bare_decorator(self, v: Variable) -> Variable:
        return torch.no_grad(torch.clone)(v)

    def no_grad__no_grad(self) -> Context:
        return torch.no_grad()

    def no_grad__set_grad_enabled(self) -> Context:
        return torch.set_grad_enabled(False)

    @only(devices=("cpu", "cuda"))
    def no_grad__inference_mode(self) -> Context:
        return torch.inference_mode()

    def enable_grad(self) -> Context:
        return torch.enable_grad()

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def enable_grad__inference_mode(self) -> Context:
        return torch.inference_mode(False)  # `enable_grad` alone does not leave that mode.

    @only(devices=("cpu", "cuda"))
    def remap(self, v: Variable, device_map: dict[str, str]) -> Variable:
        return torch.load(saved(v), map_location=device_map, weights_only=False)

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def remap__function(self, v: Variable, device_map: dict[str, str]) -> Variable:
        def place(storage: Opaque, device: str) -> Opaque:
            return storage.to(device=torch.device(device_map.get(device, device)))

        return torch.load(saved(v), map_location=place, weights_only=False)

    @only(devices=("cpu", "cuda"))
    def shallow_copy__copy(self, v: Variable) -> Variable:
        return copy.copy(v)

    if _ASSIGNS_BUFFERS:

        @only(kind="variable")
        def shallow_copy__buffer(self, v: Variable) -> Variable:
            return torch.nn.Buffer(v)

    def clone__deepcopy(self, v: Variable) -> Variable:
        return copy.deepcopy(v)

    @only(devices=("cpu", "cuda"))
    def clone__pickle(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v))

    @only(devices=("cpu", "cuda"))
    def clone__save(self, v: Variable) -> Variable:
        return torch.load(saved(v), weights_only=False)


def _copies(v: Variable) -> Iterator[Variable]:
    yield v.clone()
    yield v.clone()


def saved(v: Variable) -> io.BytesIO:
    file = io.BytesIO()
    torch.save(v, file)
    file.seek(0)
    return file


def as_numpy(tensor: Array) -> Values:
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)
