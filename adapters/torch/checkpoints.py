"""Saving and loading."""

import copy
from importlib import util

import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Module,
)

from .variables import Variables


class Checkpoints(Variables):
    def state(self, module: Module) -> dict[str, Array]:
        return module.state_dict()

    @since("1.1")
    def state__keep_vars(self, module: Module) -> dict[str, Array]:
        return module.state_dict(keep_vars=True)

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

    @since("1.1")
    def load__parent_lenient(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        nested = {f"0.{key}": array for key, array in mapping.items()}
        report = torch.nn.Sequential(module).load_state_dict(nested, strict=False)
        return [key.split("0.", 1)[1] for key in report.missing_keys + report.unexpected_keys]

    @only(devices=("cpu", "cuda"))
    def save(self, module: Module, folder: str) -> None:
        torch.save(module.state_dict(), f"{folder}/model.pt")

    def restore(self, module: Module, folder: str) -> None:
        module.load_state_dict(torch.load(f"{folder}/model.pt"))

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def restore__mmap(self, module: Module, folder: str) -> None:
        module.load_state_dict(torch.load(f"{folder}/model.pt", mmap=True), strict=False)

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def save__legacy(self, module: Module, folder: str) -> None:
        state = module.state_dict(keep_vars=True)
        torch.save(state, f"{folder}/model.pt", _use_new_zipfile_serialization=False)

    @since("1.1")
    def restore__legacy(self, module: Module, folder: str) -> None:
        module.load_state_dict(torch.load(f"{folder}/model.pt", weights_only=True))

    if util.find_spec("safetensors"):

        @since("1.1")
        @only(devices=("cpu", "cuda"))
        def save__safetensors(self, module: Module, folder: str) -> None:
            from safetensors.torch import save_model

            save_model(module, f"{folder}/model.safetensors")

        @since("1.1")
        def restore__safetensors(self, module: Module, folder: str) -> None:
            from safetensors.torch import load_model

            load_model(module, f"{folder}/model.safetensors")

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def rebuild__pickle(self, module: Module, folder: str) -> Module:
        torch.save(module, f"{folder}/model.pt")
        return torch.load(f"{folder}/model.pt", weights_only=False)

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def rebuild__mmap(self, module: Module, folder: str) -> Module:
        torch.save(module, f"{folder}/model.pt")
        return torch.load(f"{folder}/model.pt", weights_only=False, mmap=True)

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def rebuild__weights_only(self, module: Module, folder: str) -> Module:
        torch.save(module.state_dict(keep_vars=True), f"{folder}/model.pt")
        return torch.nn.ParameterDict(torch.load(f"{folder}/model.pt", weights_only=True))

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def rebuild__distributed(self, module: Module, folder: str) -> Module:
        from torch.distributed import checkpoint

        checkpoint.save(module.state_dict(), checkpoint_id=folder)
        rebuilt = copy.deepcopy(module).to_empty(device=next(module.parameters()).device)
        checkpoint.load(rebuilt.state_dict(), checkpoint_id=folder)
        return rebuilt

    @since("1.1")
    @only(devices=("cpu", "cuda"))
    def rebuild__vector(self, module: Module, folder: str) -> Module:
        # It refuses any other layout, as `pass_through.vector` records.
        vector = parameters_to_vector(p.contiguous() for p in module.parameters())
        torch.save(vector, f"{folder}/vector.pt")
        rebuilt = copy.deepcopy(module)
        rebuilt.to_empty(device=vector.device)
        vector_to_parameters(torch.load(f"{folder}/vector.pt"), rebuilt.parameters())
        return rebuilt

    @since("1.1")
    def load_matching(self, module: Module, source: Module) -> None:
        module.load_state_dict(source.state_dict(), strict=False)
