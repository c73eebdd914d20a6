"""PyTorch: Tensor, nn.Parameter and nn.UninitializedParameter.

Install: pip install torch
"""

import copy
import io
import pickle

import torch
from torch._lazy import ts_backend

from varspec import DTYPES, Adapter, only, raw
from varspec.protocol.operations import Array, Context, Function, Module, Shape, Values, Variable

_GPUS = [f"cuda:{n}" for n in range(min(torch.cuda.device_count(), 2))]


def _holding(w: Variable) -> Module:
    module = torch.nn.Module()
    module.w = w
    return module


class Torch(Adapter):
    framework_version = torch.__version__
    # The TorchScript lazy backend is the only second device that holds data without a GPU.
    devices = ("cpu", "lazy:0", *_GPUS)
    missing_devices = {} if _GPUS else {"cuda": "PyTorch finds no CUDA device"}
    dtypes = {"cpu": DTYPES, "cuda": DTYPES, "lazy": ("float32", "float64", "int64")}

    def add_devices(self) -> None:
        ts_backend.init()

    def reset(self) -> None:
        torch.set_grad_enabled(True)
        torch.set_default_dtype(torch.float32)

    def array(self, values: Values, dtype: str, device: str) -> Array:
        return torch.as_tensor(values, dtype=getattr(torch, dtype), device=device)

    def variable(self, array: Array, requires_grad: bool) -> Variable:
        return array.detach().requires_grad_(requires_grad)

    def parameter(self, array: Array, requires_grad: bool) -> Variable:
        return torch.nn.Parameter(array, requires_grad)

    def default_variable(self, array: Array) -> Variable:
        return torch.tensor(array)

    def default_parameter(self, array: Array) -> Variable:
        return torch.nn.Parameter(array)

    def empty_variable(self) -> Variable:
        return torch.nn.UninitializedBuffer()

    def empty_parameter(self) -> Variable:
        return torch.nn.UninitializedParameter()

    def construct(self, values: Values, dtype: str | None, device: str | None) -> Variable:
        return torch.tensor(values, dtype=dtype and getattr(torch, dtype), device=device)

    def from_dlpack(self, values: Values) -> Variable:
        return torch.from_dlpack(values)

    def wrap(self, v: Variable) -> Variable:
        return torch.nn.Parameter(v)

    def lazy(self, dtype: str, device: str, requires_grad: bool) -> Variable:
        return torch.nn.UninitializedParameter(requires_grad, device, getattr(torch, dtype))

    def initialize(self, v: Variable, shape: Shape) -> Variable:
        v.materialize(shape)
        return v

    @only(devices=("cpu", "cuda"))  # The lazy device draws random weights anew at each read.
    def layer(self, outputs: int, dtype: str, device: str) -> Module:
        return torch.nn.LazyLinear(outputs, device=device, dtype=getattr(torch, dtype))

    def call_layer(self, layer: Module, v: Variable) -> Variable:
        return layer(v)

    def is_lazy(self, v: Variable) -> bool:
        return torch.nn.parameter.is_lazy(v)

    def read(self, v: Variable) -> Values:
        return _numpy(v)

    def to_numpy(self, array: Array) -> Values:
        return _numpy(array)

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
        module = _holding(v)
        module.load_state_dict({"w": array})
        return module.w

    @only(kind="parameter")
    def write__load_assign(self, v: Variable, array: Array) -> Variable:
        module = _holding(v)
        module.load_state_dict({"w": array}, assign=True)
        return module.w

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
        return destination.copy_(source)

    @only(kind="parameter")
    def move__module(self, v: Variable, device: str) -> Variable:
        return _holding(v).to(device).w

    def move__to(self, v: Variable, device: str) -> Variable:
        return v.to(device)

    @only(kind="parameter")
    def cast__module(self, v: Variable, dtype: str) -> Variable:
        return _holding(v).to(getattr(torch, dtype)).w

    def cast__to(self, v: Variable, dtype: str) -> Variable:
        return v.to(getattr(torch, dtype))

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

    def grad(self, v: Variable) -> Array | None:
        return v.grad

    def set_grad(self, v: Variable, array: Array) -> Variable:
        v.grad = array
        return v

    def clear_grad__assign_none(self, v: Variable) -> Variable:
        v.grad = None
        return v

    @only(kind="parameter")
    def clear_grad__zero_grad(self, v: Variable) -> Variable:
        _holding(v).zero_grad()
        return v

    @only(kind="parameter")
    def clear_grad__keep_zeros(self, v: Variable) -> Variable:
        _holding(v).zero_grad(set_to_none=False)
        return v

    @only(kind="parameter")
    def clear_grad__optimizer(self, v: Variable) -> Variable:
        torch.optim.SGD([v], lr=0.1).zero_grad()
        return v

    def set_requires_grad__attribute(self, v: Variable, flag: bool) -> Variable:
        v.requires_grad = flag
        return v

    def set_requires_grad__method(self, v: Variable, flag: bool) -> Variable:
        return v.requires_grad_(flag)

    @only(kind="parameter")
    def set_requires_grad__module(self, v: Variable, flag: bool) -> Variable:
        return _holding(v).requires_grad_(flag).w

    def detach(self, v: Variable) -> Variable:
        return v.detach()

    def no_grad__no_grad(self) -> Context:
        return torch.no_grad()

    def no_grad__set_grad_enabled(self) -> Context:
        return torch.set_grad_enabled(False)

    @only(devices=("cpu", "cuda"))
    def no_grad__inference_mode(self) -> Context:
        return torch.inference_mode()

    def enable_grad(self) -> Context:
        return torch.enable_grad()

    def module(self, parameters: dict[str, Variable]) -> Module:
        return torch.nn.ParameterDict(parameters)

    def member(self, module: Module, key: str) -> Variable:
        return getattr(module, key)

    def move_module(self, module: Module, device: str) -> Module:
        return module.to(device)

    def cast_module(self, module: Module, dtype: str) -> Module:
        return module.to(getattr(torch, dtype))

    def keys(self, module: Module) -> list[str]:
        return [key for key, _ in module.named_parameters()]

    def open_slot(self) -> Module:
        return torch.nn.LazyLinear(1, bias=False)

    def state(self, module: Module) -> dict[str, Array]:
        return module.state_dict()

    def load__strict(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        module.load_state_dict(mapping)
        return []

    def load__lenient(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        report = module.load_state_dict(mapping, strict=False)
        return report.missing_keys + report.unexpected_keys

    def load__assign(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        module.load_state_dict(mapping, assign=True)
        return []

    @only(devices=("cpu", "cuda"))
    def save(self, module: Module, folder: str) -> None:
        torch.save(module.state_dict(), f"{folder}/model.pt")

    def restore(self, module: Module, folder: str) -> None:
        module.load_state_dict(torch.load(f"{folder}/model.pt"))

    @only(devices=("cpu", "cuda"))
    def remap(self, v: Variable, device_map: dict[str, str]) -> Variable:
        return torch.load(_saved(v), map_location=device_map, weights_only=False)

    def clone__deepcopy(self, v: Variable) -> Variable:
        return copy.deepcopy(v)

    @only(devices=("cpu", "cuda"))
    def clone__pickle(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v))

    @only(devices=("cpu", "cuda"))
    def clone__save(self, v: Variable) -> Variable:
        return torch.load(_saved(v), weights_only=False)


def _saved(v: Variable) -> io.BytesIO:
    file = io.BytesIO()
    torch.save(v, file)
    file.seek(0)
    return file


def _numpy(tensor: Array) -> Values:
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)
