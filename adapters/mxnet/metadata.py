"""What a variable carries beside its value: its class, path, settings and a user's entries."""

import contextlib

import mxnet as mx

from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Opaque,
    Variable,
)

from .variables import REQUESTS, Variables


class Adapted(mx.gluon.Parameter):  # type: ignore[misc]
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
    def setting__lr_mult(self) -> list[Opaque]:
        return [0.5]

    @since("1.1")
    def configured(self, array: Array, key: str, value: Opaque) -> Variable:
        v = mx.gluon.Parameter("w", shape=array.shape, dtype=array.dtype, **{key: value})
        v.initialize(mx.init.Constant(array), array.context)
        return v

    @since("1.1")
    def get_setting(self, v: Variable, key: str) -> Opaque | None:
        return getattr(v, key, None)

    @since("1.1")
    def subclassed(self, array: Array, requires_grad: bool) -> Variable:
        v = Adapted("w", REQUESTS[requires_grad], array.shape, array.dtype)
        v.initialize(mx.init.Constant(array), array.context)
        return v

    @since("1.1")
    def nested_paths(self, names: list[str]) -> list[str]:
        with contextlib.ExitStack() as scopes:
            for name in names[:-1]:
                scopes.enter_context(mx.gluon.Block(f"{name}_").name_scope())
            return list(mx.gluon.nn.Dense(1, prefix=f"{names[-1]}_").collect_params().keys())
