"""Saving and loading."""

import varref
from varspec.protocol.operations import (
    Array,
    Module,
    Variable,
)

from .variables import Variables


class Checkpoints(Variables):
    def compatible(self, v: Variable, array: Array) -> bool:
        return bool(v.compatible_with(array))

    def state(self, module: Module) -> dict[str, Array]:
        return module.state_dict()

    def load(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        module.load_state_dict(mapping)
        return []

    def save(self, module: Module, folder: str) -> None:
        varref.save(module, f"{folder}/model.npz")

    def restore(self, module: Module, folder: str) -> None:
        varref.load(module, f"{folder}/model.npz")
