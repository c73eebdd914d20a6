"""What a variable carries beside its value: its class, path, settings and a user's entries."""

import varref
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Context, Opaque, Variable

from .variables import Variables, holding


class Adapted(varref.Parameter):
    pass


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

    @since("1.1")
    def structure(self, v: Variable) -> Opaque:
        return v.__getstate__() | {"array": None}

    @since("1.1")
    def replace(self, v: Variable, array: Array, entries: dict[str, Opaque]) -> Variable:
        return varref.replace(v, array, **entries)

    @since("1.1")
    def setting__name(self) -> list[Opaque]:
        return ["w"]

    @since("1.1")
    def setting__quantization(self) -> list[Opaque]:
        return [varref.Quantization(0.5, 0)]

    @since("1.1")
    def configured(self, array: Array, key: str, value: Opaque) -> Variable:
        return varref.Parameter(array, **{key: value})

    @since("1.1")
    def configured__quantization(self, array: Array, key: str, value: Opaque) -> Variable:
        v = varref.Parameter(array)
        v.quantization = value
        return v

    @since("1.1")
    def get_setting(self, v: Variable, key: str) -> Opaque | None:
        return getattr(v, key, None)

    @since("1.1")
    def subclassed(self, array: Array, requires_grad: bool) -> Variable:
        return Adapted(array, requires_grad=requires_grad)

    @since("1.1")
    def name_scope(self, name: str) -> Context:
        return varref.name_scope(name)

    @since("1.1")
    def path_of(self, v: Variable) -> str | None:
        return v.name

    @since("1.1")
    def nested_paths(self, names: list[str]) -> list[str]:
        module: varref.Module = varref.Linear(1)
        for name in reversed(names):
            module = holding({name: module})
        return [path for path, _ in module.named_parameters()]
