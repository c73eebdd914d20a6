"""Saving and loading."""

import torch

from varspec import only
from varspec.protocol.operations import (
    Array,
    Module,
)

from .variables import Variables


class Checkpoints(Variables):
    def state(self, module: Module) -> dict[str, Array]:
        return module.state_dict()

    def load__strict(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        module.load_state_dict(mapping)
        return []

    def load__lenient(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        report = module.load_state_dict(mapping, strict=False)
        return report.missing_keys + report.unexpected_keys

    def load__assign(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        module.load_state_dict(mapping, assign=True)
        return []

    def load__parent(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        torch.nn.Sequential(module).load_state_dict({f"0.{k}": a for k, a in mapping.items()})
        return []

    @only(devices=("cpu", "cuda"))
    def save(self, module: Module, folder: str) -> None:
        torch.save(module.state_dict(), f"{folder}/model.pt")

    def restore(self, module: Module, folder: str) -> None:
        module.load_state_dict(torch.load(f"{folder}/model.pt"))
