"""Saving and loading."""

import tempfile

import keras

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Variable

from .variables import Variables, holding


class Checkpoints(Variables):
    # Keras knows a weight by its position, for which the order of the keys stands.
    def state(self, module: Module) -> dict[str, Array]:
        return {f"{n:03}": values for n, values in enumerate(module.get_weights())}

    def load(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        module.set_weights([mapping[key] for key in sorted(mapping)])
        return []

    @since("1.1")
    def state__state_tree(self, module: Module) -> dict[str, Array]:
        trainer = keras.Model()
        trainer.held = module
        trainer.compile("sgd")  # Only a model with an optimizer has a state tree.
        tree = trainer.get_state_tree()
        values = flattened(tree["trainable_variables"]) | flattened(tree["non_trainable_variables"])
        return {key: values[path] for key, path in paths_of(module).items()}

    @since("1.1")
    def state__own_variables(self, module: Module) -> dict[str, Array]:
        module.save_own_variables(store := dict[str, Variable]())
        return {key.zfill(3): v.numpy() for key, v in store.items()}

    @since("1.1")
    def load__state_tree(self, module: Module, mapping: dict[str, Array]) -> list[str]:
        values = {paths_of(module).get(key, key): array for key, array in mapping.items()}
        module.set_state_tree({"trainable_variables": values, "non_trainable_variables": values})
        return []

    def save(self, module: Module, folder: str) -> None:
        module.save_weights(f"{folder}/model.weights.h5")

    def restore(self, module: Module, folder: str) -> None:
        module.load_weights(f"{folder}/model.weights.h5")

    @since("1.1")
    def restore__skip_mismatch(self, module: Module, folder: str) -> None:
        module.load_weights(f"{folder}/model.weights.h5", skip_mismatch=True)

    @since("1.1")
    def save__archive(self, module: Module, folder: str) -> None:
        module.save(f"{folder}/model.keras")

    @since("1.1")
    def restore__archive(self, module: Module, folder: str) -> None:
        module.load_weights(f"{folder}/model.keras")

    @since("1.1")
    def save__shards(self, module: Module, folder: str) -> None:
        save_in_shards(module, f"{folder}/model.weights.json")

    @since("1.1")
    def restore__shards(self, module: Module, folder: str) -> None:
        module.load_weights(f"{folder}/model.weights.json")

    @since("1.1")
    def load_matching(self, module: Module, source: Module) -> None:
        with tempfile.TemporaryDirectory() as folder:
            holding(net=source).save_weights(f"{folder}/model.weights.h5")
            holding(net=module).load_weights(f"{folder}/model.weights.h5", skip_mismatch=True)

    @since("1.1")
    def load_matching__archive(self, module: Module, source: Module) -> None:
        with tempfile.TemporaryDirectory() as folder:
            holding(net=source).save(f"{folder}/model.keras")
            holding(net=module).load_weights(f"{folder}/model.keras", skip_mismatch=True)


def save_in_shards(model: Module, path: str) -> None:
    """Each is only just large enough for the largest weight."""
    largest = max((values.nbytes for values in model.get_weights()), default=0)
    model.save_weights(path, max_shard_size=(largest + 1) / 2**30)


def paths_of(module: Module) -> dict[str, str]:
    return {key: v.path for key, v in vars(module).items() if isinstance(v, keras.Variable)}


def flattened(tree: dict[str, Array]) -> dict[str, Array]:
    return {"/".join(path): array for path, array in keras.tree.flatten_with_path(tree)}
