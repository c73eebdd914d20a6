"""Saving and loading."""

import paddle

from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Module,
)

from .variables import Variables


class Checkpoints(Variables):
    def state(self, module: Module) -> dict[str, Array]:
        return module.state_dict()

    def load(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        missing, unexpected = module.set_state_dict(mapping)
        return missing + unexpected

    def save(self, module: Module, folder: str) -> None:
        paddle.save(module.state_dict(), f"{folder}/model.pdparams")

    def restore(self, module: Module, folder: str) -> None:
        module.set_state_dict(paddle.load(f"{folder}/model.pdparams"))

    @since("1.1")
    def restore__numpy(self, module: Module, folder: str) -> None:
        module.set_state_dict(paddle.load(f"{folder}/model.pdparams", return_numpy=True))

    @since("1.1")
    def load_matching(self, module: Module, source: Module) -> None:
        module.set_state_dict(source.state_dict())
