"""Saving and loading."""

import megengine as mge

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values

from .variables import Variables


class Checkpoints(Variables):
    def state(self, module: Module) -> Opaque:
        return module.state_dict(keep_var=True)

    def load__strict(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        module.load_state_dict({key: array.numpy() for key, array in mapping.items()})
        return []

    def load__lenient(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        module.load_state_dict({key: array.numpy() for key, array in mapping.items()}, strict=False)
        return []

    def save(self, module: Module, folder: str) -> None:
        mge.save(module.state_dict(), f"{folder}/model.pkl")

    def restore(self, module: Module, folder: str) -> None:
        module.load_state_dict(mge.load(f"{folder}/model.pkl"))

    @since("1.1")
    def rebuild(self, module: Module, folder: str) -> Module:
        mge.save(module, f"{folder}/module.pkl")
        return mge.load(f"{folder}/module.pkl")

    @since("1.1")
    def load_from(self, module: Module, source: Module) -> None:
        module.load_state_dict(source.state_dict())

    @since("1.1")
    def list_saved(self, module: Module) -> list[Values]:
        return list(module.state_dict().values())
