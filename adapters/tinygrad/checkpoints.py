"""Saving and loading."""

from tinygrad.nn import state

from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Module,
)

from .variables import Variables


class Checkpoints(Variables):
    def state(self, module: Module) -> dict[str, Array]:
        return state.get_state_dict(module)

    def load__strict(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        state.load_state_dict(module, mapping, verbose=False)
        return []

    def load__lenient(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        state.load_state_dict(module, mapping, strict=False, verbose=False)
        return []

    def save(self, module: Module, folder: str) -> None:
        state.safe_save(state.get_state_dict(module), f"{folder}/model.safetensors")

    def restore(self, module: Module, folder: str) -> None:
        state.load_state_dict(module, state.safe_load(f"{folder}/model.safetensors"), verbose=False)

    @since("1.1")
    def load_matching(self, module: Module, source: Module) -> None:
        state.load_state_dict(module, state.get_state_dict(source), strict=False, verbose=False)
