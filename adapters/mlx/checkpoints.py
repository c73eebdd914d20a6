"""Saving and loading."""

from varspec import raw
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
