"""Saving and loading."""

import mindspore as ms

from varspec.protocol.operations import Array, Module

from .variables import Variables


class Checkpoints(Variables):
    def state(self, module: Module) -> dict[str, Array]:
        return module.state_dict()

    def load(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        missing, unexpected = module.load_state_dict(mapping)
        return missing + unexpected

    def load__lenient(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        missing, unexpected = module.load_state_dict(mapping, strict=False)
        return missing + unexpected

    def load__into_net(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        parameters = {key: ms.Parameter(array) for key, array in mapping.items()}
        missing, unexpected = ms.load_param_into_net(module, parameters)
        return missing + unexpected

    def save(self, module: Module, folder: str) -> None:
        ms.save_checkpoint(module, f"{folder}/model.ckpt")

    def restore(self, module: Module, folder: str) -> None:
        ms.load_checkpoint(f"{folder}/model.ckpt", module)

    def save__safetensors(self, module: Module, folder: str) -> None:
        ms.save_checkpoint(module, f"{folder}/model.safetensors", format="safetensors")

    def restore__safetensors(self, module: Module, folder: str) -> None:
        ms.load_checkpoint(f"{folder}/model.safetensors", module, format="safetensors")

    def load_matching(self, module: Module, source: Module) -> None:
        module.load_state_dict(source.state_dict(), strict=False)
