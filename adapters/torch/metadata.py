"""What a variable carries beside its value: its class, path, settings and a user's entries."""

import torch

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Variable

from .variables import Variables


class Adapted(torch.nn.Parameter):  # type: ignore[misc]
    pass


class LazyAdapted(torch.nn.UninitializedParameter):  # type: ignore[misc]
    cls_to_become = Adapted


class Tagged(torch.Tensor):  # type: ignore[misc]
    def new_empty(self, *size: Opaque, **options: Opaque) -> Array:
        return super().new_empty(*size, **options).as_subclass(Tagged)  # for `deepcopy`


class Metadata(Variables):
    @since("1.1")
    def set_metadata(self, v: Variable, key: str, value: Opaque) -> Variable:
        setattr(v, key, value)
        return v

    @since("1.1")
    def get_metadata(self, v: Variable, key: str) -> Opaque | None:
        return getattr(v, key, None)

    @since("1.1")
    def delete_metadata(self, v: Variable, key: str) -> Variable:
        delattr(v, key)
        return v

    @since("1.1")
    def metadata_keys(self, v: Variable) -> list[str]:
        return list(vars(v))

    if hasattr(torch.nn, "Buffer"):  # since 2.5

        @since("1.1")
        @only(kind="variable")
        def setting__persistent(self) -> list[Opaque]:
            return [False]

        @since("1.1")
        @only(kind="variable")
        def configured__buffer(self, array: Array, key: str, value: Opaque) -> Variable:
            return torch.nn.Buffer(array, **{key: value})

        @since("1.1")
        @only(kind="variable")
        def configured__without_data(self, array: Array, key: str, value: Opaque) -> Variable:
            buffer = torch.nn.Buffer(**{key: value})
            buffer.data = array
            return buffer

        @since("1.1")
        @only(kind="variable")
        def configured__lazy(self, array: Array, key: str, value: Opaque) -> Variable:
            buffer = torch.nn.UninitializedBuffer(**{key: value})
            buffer.materialize(array.shape, array.device, array.dtype)
            return buffer.copy_(array)

        @since("1.1")
        def get_setting(self, v: Variable, key: str) -> Opaque | None:
            return getattr(v, key, None)

    @since("1.1")
    def subclassed__parameter(self, array: Array, requires_grad: bool) -> Variable:
        return Adapted(array, requires_grad)

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def subclassed__without_data(self, array: Array, requires_grad: bool) -> Variable:
        p = Adapted(requires_grad=requires_grad)
        p.data = array
        return p

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def subclassed__lazy(self, array: Array, requires_grad: bool) -> Variable:
        p = LazyAdapted(requires_grad)
        p.materialize(array.shape, array.device, array.dtype)
        p.data.copy_(array)
        return p

    @since("1.1")
    def subclassed__tensor(self, array: Array, requires_grad: bool) -> Variable:
        return torch.nn.Parameter(array.as_subclass(Tagged), requires_grad)

    @since("1.1")
    def nested_paths(self, names: list[str]) -> list[str]:
        module = torch.nn.Linear(1, 1)
        for name in reversed(names):
            module = torch.nn.ModuleDict({name: module})
        return [path for path, _ in module.named_parameters()]
