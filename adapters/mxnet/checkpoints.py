"""Saving and loading."""

import tempfile

import mxnet as mx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Values

from .variables import Variables


class Checkpoints(Variables):
    def load__strict(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        module.load_dict(mapping)
        return []

    def load__lenient(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        module.load_dict(mapping, allow_missing=True, ignore_extra=True, cast_dtype=True)
        return []

    def save(self, module: Module, folder: str) -> None:
        module.save(f"{folder}/model.params")

    def restore(self, module: Module, folder: str) -> None:
        module.load(f"{folder}/model.params")

    @since("1.1")
    def load_from(self, module: Module, source: Module) -> None:
        with tempfile.TemporaryDirectory() as folder:
            source.save_parameters(f"{folder}/model.params")
            module.load_parameters(f"{folder}/model.params")

    @since("1.1")
    def list_saved(self, module: Module) -> list[Values]:
        with tempfile.TemporaryDirectory() as folder:
            module.save_parameters(f"{folder}/model.params")
            saved = mx.nd.load(f"{folder}/model.params")
        return [saved[key].asnumpy() for key in saved]
