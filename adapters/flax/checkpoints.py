"""Saving and loading."""

import pathlib
from importlib import util
from unittest import mock

import flax
import jax
import numpy as np
import optax
from flax import nnx
from flax.training.train_state import TrainState

from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Module,
    Opaque,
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

        @since("1.1")
        def state__variables(self, module: Module) -> Opaque:
            return nnx.state(module)

        @since("1.1")
        def load__variables(self, module: Module, mapping: dict[str, Array]) -> list[str]:
            nnx.update(module, nnx.merge_state(nnx.state(module), nnx.State(mapping)))
            return []

        # The module is item 0 of a list, and the file has that key as text.
        @since("1.1")
        def save__to_bytes(self, module: Module, folder: str) -> None:
            data = flax.serialization.to_bytes(nnx.to_pure_dict(nnx.state([module])))
            pathlib.Path(folder, "model.msgpack").write_bytes(data)

        @since("1.1")
        def restore__to_bytes(self, module: Module, folder: str) -> None:
            data = pathlib.Path(folder, "model.msgpack").read_bytes()
            target = nnx.to_pure_dict(nnx.state([module]))
            nnx.update([module], flax.serialization.from_bytes(target, data))

    if hasattr(nnx, "restore_int_paths"):

        @since("1.1")
        def save__int_paths(self, module: Module, folder: str) -> None:
            self.save__to_bytes(module, folder)

        @since("1.1")
        def restore__int_paths(self, module: Module, folder: str) -> None:
            data = pathlib.Path(folder, "model.msgpack").read_bytes()
            nnx.update([module], nnx.restore_int_paths(flax.serialization.msgpack_restore(data)))

    @since("1.1")
    def rebuild__in_chunks(self, module: Module, folder: str) -> Module:
        values, path = nnx.to_pure_dict(nnx.state(module)), pathlib.Path(folder, "model.msgpack")
        # Only an array of more than a gigabyte is cut up otherwise.
        with mock.patch.object(flax.serialization, "MAX_CHUNK_SIZE", 16):
            path.write_bytes(flax.serialization.msgpack_serialize(values))
        loaded = flax.serialization.from_bytes(values, path.read_bytes())
        return nnx.merge(nnx.graphdef(module), jax.device_put(loaded))

    @since("1.1")
    def rebuild__train_state(self, module: Module, folder: str) -> Module:
        graph, state = nnx.split(module)
        values = flax.core.freeze(nnx.to_pure_dict(state))
        saved = TrainState.create(apply_fn=None, params=values, tx=optax.identity())
        (path := pathlib.Path(folder, "state.msgpack")).write_bytes(
            flax.serialization.to_bytes(saved)
        )
        loaded = flax.serialization.from_bytes(
            jax.tree.map(np.zeros_like, saved), path.read_bytes()
        )
        return nnx.merge(graph, jax.device_put(flax.core.unfreeze(loaded.params)))

    if util.find_spec("orbax"):

        @since("1.1")
        def rebuild__orbax(self, module: Module, folder: str) -> Module:
            from orbax.checkpoint import StandardCheckpointer

            graph, state = nnx.split(module)
            blank = jax.tree.map(jax.numpy.zeros_like, state)
            with StandardCheckpointer() as checkpointer:
                checkpointer.save(f"{folder}/state", state)
                checkpointer.wait_until_finished()
                return nnx.merge(graph, checkpointer.restore(f"{folder}/state", blank))
