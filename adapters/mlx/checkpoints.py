"""Saving and loading."""

import mlx.core as mx
from mlx import utils

from varspec import raw
from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Module,
)

from .variables import Variables


class Checkpoints(Variables):
    def state(self, module: Module) -> dict[str, Array]:
        return {key: held["w"] for key, held in module.parameters().items()}

    def load__strict(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        module.load_weights([(f"{key}.w", array) for key, array in mapping.items()])
        return []

    @raw
    def load__lenient(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        module.load_weights([(f"{key}.w", array) for key, array in mapping.items()], strict=False)
        return []

    def save(self, module: Module, folder: str) -> None:
        module.save_weights(f"{folder}/model.npz")

    def restore(self, module: Module, folder: str) -> None:
        module.load_weights(f"{folder}/model.npz")

    @since("1.1")
    def save__safetensors(self, module: Module, folder: str) -> None:
        module.save_weights(f"{folder}/model.safetensors")

    @since("1.1")
    def restore__safetensors(self, module: Module, folder: str) -> None:
        module.load_weights(f"{folder}/model.safetensors")

    @since("1.1")
    def save__gguf(self, module: Module, folder: str) -> None:
        mx.save_gguf(f"{folder}/model.gguf", dict(utils.tree_flatten(module.parameters())))

    @since("1.1")
    def restore__gguf(self, module: Module, folder: str) -> None:
        module.load_weights(f"{folder}/model.gguf")

    @since("1.1")
    def load_matching(self, module: Module, source: Module) -> None:
        module.load_weights(utils.tree_flatten(source.parameters()), strict=False)
