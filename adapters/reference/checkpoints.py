"""Saving and loading."""

import pathlib
import pickle
import tempfile

import varref
from varspec.protocol.adapter import since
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

    @since("1.1")
    def rebuild(self, module: Module, folder: str) -> Module:
        file = pathlib.Path(folder, "model.pickle")
        file.write_bytes(pickle.dumps(module))
        return pickle.loads(file.read_bytes())

    @since("1.1")
    def load_matching(self, module: Module, source: Module) -> None:
        with tempfile.TemporaryDirectory() as folder:
            varref.save(source, f"{folder}/model.npz")
            varref.load(module, f"{folder}/model.npz", strict=False)
