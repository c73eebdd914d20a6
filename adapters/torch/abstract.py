"""Modules that are built without data."""

import copy
import pickle

import torch

from varspec.protocol.adapter import only, since
from varspec.protocol.operations import Module, Opaque, Shape, Variable

from .variables import Variables, saved


class Single(torch.nn.Module):  # type: ignore[misc]
    """A layer that takes its dtype and device as PyTorch's own do, for a weight of any shape."""

    def __init__(self, shape: Shape, dtype: Opaque, device: Opaque) -> None:
        super().__init__()
        self.w = torch.nn.Parameter(torch.ones(shape, dtype=dtype, device=device))


class Abstract(Variables):
    @since("1.1")
    def abstract(self, shape: Shape, dtype: str, requires_grad: bool) -> Variable:
        with torch.device("meta"):
            return torch.nn.Parameter(torch.ones(shape, dtype=getattr(torch, dtype)), requires_grad)

    @since("1.1")
    def abstract_module(self, module: Module) -> Module:
        return copy.deepcopy(module).to("meta")

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def abstract_module__loaded(self, module: Module) -> Module:
        return torch.load(saved(module), map_location="meta", weights_only=False)

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def abstract_module__copied(self, module: Module) -> Module:
        return pickle.loads(pickle.dumps(copy.deepcopy(self.abstract_module(module))))

    @since("1.1")
    def is_abstract(self, v: Variable) -> bool:
        return v.is_meta

    @since("1.1")
    def allocate(self, module: Module, device: str) -> None:
        module.to_empty(device=device)

    @since("1.1")
    def allocate_own(self, module: Module, device: str) -> None:
        module.to_empty(device=device, recurse=False)

    @since("1.1")
    def slot__skip_init(self, shape: Shape, dtype: str, device: str) -> Variable:
        return torch.nn.utils.skip_init(Single, shape, dtype=getattr(torch, dtype), device=device).w
