"""Saving and loading."""

import chainer

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Values

from .variables import Variables, on_host


class Checkpoints(Variables):
    def state(self, module: Module) -> dict[str, Array]:
        serializer = chainer.serializers.DictionarySerializer()
        serializer.save(module)
        return serializer.target

    def load__strict(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        chainer.serializers.NpzDeserializer(on_host(mapping)).load(module)
        return []

    def load__lenient(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        chainer.serializers.NpzDeserializer(on_host(mapping), strict=False).load(module)
        return []

    def load__chain(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        saved = {f"c/{key}": array for key, array in mapping.items()}
        chainer.serializers.NpzDeserializer(on_host(saved), strict=False).load(
            chainer.Chain(c=module)
        )
        return []

    def save(self, module: Module, folder: str) -> None:
        chainer.serializers.save_npz(f"{folder}/model.npz", module)

    def restore(self, module: Module, folder: str) -> None:
        chainer.serializers.load_npz(f"{folder}/model.npz", module)

    @since("1.1")
    def load_from__copyparams(self, module: Module, source: Module) -> None:
        module.copyparams(source)

    @since("1.1")
    def load_from__serializer(self, module: Module, source: Module) -> None:
        chainer.serializers.NpzDeserializer(chainer.serializers.npz.serialize(source)).load(module)

    @since("1.1")
    def list_saved(self, module: Module) -> list[Values]:
        return list(chainer.serializers.npz.serialize(module).values())
