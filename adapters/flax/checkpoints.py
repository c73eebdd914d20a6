"""Saving and loading."""

import pathlib

import flax
from flax import nnx

from varspec.protocol.operations import (
    Array,
    Module,
)

from .variables import Variables


class Checkpoints(Variables):
    if hasattr(nnx, "to_pure_dict"):

        def state(self, module: Module) -> dict[str, Array]:
            return nnx.to_pure_dict(nnx.state(module))

        def load__update(self, module: Module, mapping: dict[str, Array]) -> list[str]:
            nnx.update(module, mapping)
            return []

        def load__pure_dict(self, module: Module, mapping: dict[str, Array]) -> list[str]:
            state = nnx.state(module)
            nnx.replace_by_pure_dict(state, mapping)
            nnx.update(module, state)
            return []

        def save(self, module: Module, folder: str) -> None:
            data = flax.serialization.msgpack_serialize(nnx.to_pure_dict(nnx.state(module)))
            pathlib.Path(folder, "model.msgpack").write_bytes(data)

        def restore(self, module: Module, folder: str) -> None:
            data = pathlib.Path(folder, "model.msgpack").read_bytes()
            nnx.update(module, flax.serialization.msgpack_restore(data))
