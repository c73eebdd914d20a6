"""Koila: LazyTensor, which stands in for a PyTorch tensor and defers what is computed from it.

Install: pip install koila "pynvml<12"
"""

import copy
import pickle
from importlib import metadata
from pathlib import Path

import koila
import torch

from varspec import DTYPES, Adapter
from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Context,
    Function,
    Opaque,
    Shape,
    Values,
    Variable,
)
from varspec.protocol.operations.updates import Index

_GPUS = [f"cuda:{n}" for n in range(min(torch.cuda.device_count(), 2))]


def _version() -> str:
    """That of the package in use. A checkout has none."""
    folder = str(Path(koila.__file__).parents[1])
    return next((d.version for d in metadata.distributions(name="koila", path=[folder])), "")


class Koila(Adapter):
    framework_version = _version()
    devices = ("cpu", *_GPUS)
    missing_devices = {} if _GPUS else {"cuda": "PyTorch finds no CUDA device"}
    # Koila's table of sizes, which every operation consults, has neither of these.
    dtypes = tuple(dtype for dtype in DTYPES if dtype not in ("bfloat16", "complex64"))

    def array(self, values: Values, dtype: str, device: str) -> Array:
        return torch.as_tensor(values, dtype=getattr(torch, dtype), device=device)

    def variable(self, array: Array, requires_grad: bool) -> Variable:
        return koila.lazy(array.detach().requires_grad_(requires_grad))

    def defer(self, v: Variable) -> Variable:
        return v

    def evaluate(self, deferred: Variable) -> Variable:
        return koila.lazy(koila.run(deferred))

    def array_beside(self, v: Variable) -> Array:
        # As a PyTorch layer spells it: Koila's promise is that such code runs unchanged.
        return torch.zeros(v.shape, dtype=v.dtype, device=v.device)

    def work(self) -> int:
        # PyTorch numbers each operation that it records.
        return torch.autograd._get_sequence_nr()

    def read(self, v: Variable) -> Values:
        return koila.run(v).numpy(force=True)

    def to_numpy(self, array: Array) -> Values:
        return array.numpy(force=True)

    def shape(self, v: Variable) -> Shape:
        return tuple(v.shape)

    def dtype(self, v: Variable) -> str:
        return str(koila.lazy(v).dtype()).removeprefix("torch.")

    def device(self, v: Variable) -> str:
        return str(koila.lazy(v).device())

    def storage(self, v: Variable) -> Array:
        return koila.run(v).data

    def array_device(self, array: Array) -> str:
        return str(array.device)

    def requires_grad(self, v: Variable) -> bool:
        # A LazyTensor forwards PyTorch's methods, but none of its properties.
        return koila.run(v).requires_grad

    def write__setitem(self, v: Variable, array: Array) -> Variable:
        with torch.no_grad():
            v[...] = array
        return v

    def write__copy_(self, v: Variable, array: Array) -> Variable:
        with torch.no_grad():
            v.copy_(array)
        return v

    # A method that Koila does not know evaluates, and gives a plain tensor.
    def move(self, v: Variable, device: str) -> Variable:
        return koila.lazy(v.to(device))

    def cast(self, v: Variable, dtype: str) -> Variable:
        return koila.lazy(v.to(getattr(torch, dtype)))

    def detach(self, v: Variable) -> Variable:
        return koila.lazy(v.detach())

    def fill_array(self, array: Array, value: float) -> None:
        array.fill_(value)

    def compute(self, function: Function, variables: list[Variable]) -> Variable:
        return koila.lazy(function(*variables))

    def forward(self, function: Function, variables: list[Variable]) -> Variable:
        return koila.lazy(koila.run(function(*variables)))

    def backward(self, result: Variable) -> None:
        result.sum().backward()

    def grad(self, v: Variable) -> Array | None:
        return koila.run(v).grad

    def clear_grad(self, v: Variable) -> Variable:
        koila.run(v).grad = None
        return v

    def set_requires_grad(self, v: Variable, flag: bool) -> Variable:
        v.requires_grad_(flag)
        return v

    def no_grad(self) -> Context:
        return torch.no_grad()

    def enable_grad(self) -> Context:
        return torch.enable_grad()

    def shallow_copy(self, v: Variable) -> Variable:
        return copy.copy(v)

    def clone__deepcopy(self, v: Variable) -> Variable:
        return copy.deepcopy(v)

    def clone__pickle(self, v: Variable) -> Variable:
        return pickle.loads(pickle.dumps(v))

    def reset(self) -> None:
        torch.set_grad_enabled(True)

    @since("1.1")
    def add_to(self, v: Variable, array: Array) -> Variable:
        with torch.no_grad():
            v.add_(array)
        return v

    @since("1.1")
    def subtract_from(self, v: Variable, array: Array) -> Variable:
        with torch.no_grad():
            v.sub_(array)
        return v

    @since("1.1")
    def multiply_by(self, v: Variable, array: Array) -> Variable:
        with torch.no_grad():
            v.mul_(array)
        return v

    @since("1.1")
    def write_part(self, v: Variable, index: Index, array: Array) -> Variable:
        with torch.no_grad():
            v[index] = array
        return v

    @since("1.1")
    def result_values(self, result: Opaque) -> Values:
        return torch.as_tensor(koila.run(result)).numpy(force=True)

    @since("1.1")
    def convert(self, v: Variable) -> Opaque:
        return koila.run(v)
