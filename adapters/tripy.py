"""Tripy: immutable Tensors, and Modules whose slots wait for a load.

Install: pip install nvtripy -f https://nvidia.github.io/TensorRT-Incubator/packages.html
"""

import numpy as np
import nvtripy as tp

from varspec import Adapter
from varspec.protocol.operations import Array, Function, Module, Shape, Values, Variable


class Holder(tp.Module):  # type: ignore[misc]
    def forward(self) -> None:
        """Tripy's modules have to define it."""


def _holding(parameters: dict[str, Variable]) -> Module:
    module = Holder()
    for key, v in parameters.items():
        setattr(module, key, v)
    return module


def _on(tensor: Array, device: str) -> Array:
    # `tp.copy` refuses the device that a tensor is on.
    return tensor if str(tensor.device) == device else tp.copy(tensor, tp.device(device))


class Tripy(Adapter):
    framework_version = tp.__version__
    # Weights are loaded on the host, and every result is computed on the GPU.
    devices = ("cpu:0", "gpu:0")
    device_kinds = {"gpu:0": "cuda"}
    # Tripy has bfloat16 too, but NumPy cannot hand it over.
    dtypes = ("float16", "float32", "int8", "int32", "int64", "bool")

    def array(self, values: Values, device: str) -> Array:
        return _on(tp.Tensor(values.copy()), device)

    def variable(self, array: Array) -> Variable:
        return array

    def from_dlpack(self, values: Values) -> Variable:
        # Tripy takes only contiguous memory, and its error says to convert like this.
        return tp.Tensor(np.require(values, requirements="C"))

    def slot(self, shape: Shape, dtype: str) -> Variable:
        return tp.frontend.module.parameter.DefaultParameter(shape, getattr(tp, dtype))

    def open_slot(self) -> Module:
        return _holding({"w": tp.frontend.module.parameter.DefaultParameter(None, tp.float32)})

    def defer(self, v: Variable) -> Variable:
        return v

    def evaluate(self, deferred: Variable) -> Variable:
        return deferred.eval()

    def array_beside(self, v: Variable) -> Array:
        return _on(tp.zeros(v.shape, v.dtype), str(v.device))

    def compute(self, function: Function, variables: list[Variable]) -> Variable:
        return function(*variables)

    def read(self, v: Variable) -> Values:
        return np.from_dlpack(_on(v, "cpu:0")).copy()

    def to_numpy(self, array: Array) -> Values:
        return np.from_dlpack(_on(array, "cpu:0")).copy()

    def shape(self, v: Variable) -> Shape | None:
        return None if v.shape is None else tuple(map(int, v.shape))

    def dtype(self, v: Variable) -> str:
        return v.dtype.name

    def device(self, v: Variable) -> str:
        return str(v.device)

    def array_device(self, array: Array) -> str:
        return str(array.device)

    def write__setattr(self, v: Variable, array: Array) -> Variable:
        module = _holding({"w": v})
        module.w = array
        return module.w

    def write__load_state_dict(self, v: Variable, array: Array) -> Variable:
        module = _holding({"w": v})
        module.load_state_dict({"w": array})
        return module.w

    def move(self, v: Variable, device: str) -> Variable:
        return _on(v, device)

    def module(self, parameters: dict[str, Variable]) -> Module:
        return _holding(parameters)

    def member(self, module: Module, key: str) -> Variable:
        return getattr(module, key)

    def keys(self, module: Module) -> list[str]:
        return [key for key, _ in module.named_parameters()]

    def state(self, module: Module) -> dict[str, Array]:
        return module.state_dict()

    def load__strict(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        module.load_state_dict(mapping)
        return []

    def load__lenient(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        missing, unexpected = module.load_state_dict(mapping, strict=False)
        return sorted(missing | unexpected)
