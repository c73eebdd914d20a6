"""Saving and loading."""

from varspec.protocol.operations import (
    Module,
)

from .variables import Variables


class Checkpoints(Variables):
    def save(self, module: Module, folder: str) -> None:
        module.write(f"{folder}/model")

    def restore(self, module: Module, folder: str) -> None:
        module.read(f"{folder}/model").assert_consumed()
