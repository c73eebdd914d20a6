"""Saving and loading."""

from varspec.protocol.operations import (
    Array,
    Module,
)

from .variables import Variables


class Checkpoints(Variables):
    # Keras knows a weight by its position, for which the order of the keys stands.
    def state(self, module: Module) -> dict[str, Array]:
        return {str(n): values for n, values in enumerate(module.get_weights())}

    def load(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        module.set_weights([mapping[key] for key in sorted(mapping)])
        return []

    def save(self, module: Module, folder: str) -> None:
        module.save_weights(f"{folder}/model.weights.h5")

    def restore(self, module: Module, folder: str) -> None:
        module.load_weights(f"{folder}/model.weights.h5")
