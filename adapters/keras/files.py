"""The options of saving and loading, and what a user's own layers put into the files."""

import pathlib
import tempfile

import keras
import numpy as np
from keras import layers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Variable

from .checkpoints import save_in_shards
from .small_models import dense_with, side_by_side, with_momentum
from .variables import Variables, holding


class Table(keras.Layer):  # type: ignore[misc]
    """Saves one array as an asset, and another under a key of its own."""

    def __init__(self, **options: Opaque) -> None:
        super().__init__(**options)
        self.asset = self.entry = np.zeros(())

    def call(self, inputs: Array) -> Array:
        return inputs

    def save_assets(self, folder: str) -> None:
        np.save(f"{folder}/asset.npy", self.asset)

    def load_assets(self, folder: str) -> None:
        self.asset = np.load(f"{folder}/asset.npy")

    def save_own_variables(self, store: Opaque) -> None:
        store["entry"] = self.entry

    def load_own_variables(self, store: Opaque) -> None:
        self.entry = np.array(store["entry"])


class OneInput(keras.Model):  # type: ignore[misc]
    """Makes its weight in `build`, so a copy needs the shape that it was built for."""

    def build(self, input_shape: Opaque) -> None:
        self.w = self.add_weight(input_shape, "zeros")


class TwoInputs(keras.Model):  # type: ignore[misc]
    """As `OneInput`, with a shape for each of two arguments."""

    def build(self, rows_shape: Opaque, columns_shape: Opaque) -> None:
        self.w = self.add_weight((*rows_shape, *columns_shape), "zeros")


class Hiding(keras.Layer):  # type: ignore[misc]
    """Has its layers in a private attribute, and a property that cannot be read yet."""

    def __init__(self, blocks: list[Module]) -> None:
        super().__init__()
        self._blocks = dict(enumerate(blocks))

    @property
    def absent(self) -> Opaque:
        raise ValueError("not called yet")


def _reloaded(model: Module, name: str = "model.keras", **options: Opaque) -> Module:
    classes = {"Table": Table, "OneInput": OneInput, "TwoInputs": TwoInputs}
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := pathlib.Path(folder, name), **options)
        return keras.saving.load_model(path, classes)


def _load_weights(model: Module, saved: Module) -> None:
    with tempfile.TemporaryDirectory() as folder:
        saved.save_weights(path := pathlib.Path(folder, "model.weights.h5"))
        model.load_weights(path)


def _from_tables(a: Variable, b: Variable, name: str, **options: Opaque) -> Array:
    """Both arrays of the second of three tables, which a nested model holds."""
    tables = [Table() for _ in range(3)]
    for table, v in zip(tables, (b, a, b), strict=True):
        table.asset, table.entry = v.numpy() - b.numpy(), b.numpy() if v is a else a.numpy()
    model = side_by_side(keras.Sequential(tables, name="tables"))
    table = _reloaded(model, name, **options).get_layer("tables").layers[1]
    return table.asset + table.entry


def _many(third: Variable, other: Variable) -> list[Variable]:
    """More than ten, so that the third would not come third if they were sorted as texts."""
    return [keras.Variable((third if n == 2 else other).numpy()) for n in range(12)]


def _after_skipping(kept: Variable, other: Variable, name: str, **options: Opaque) -> Variable:
    """A layer's kernel, after a lenient load of a file from which the layer was left out."""
    model, saved = (
        holding(head=dense_with(v, "head"), body=dense_with(other, "body")) for v in (kept, other)
    )
    with tempfile.TemporaryDirectory() as folder:
        keras.saving.save_weights(
            saved, f"{folder}/{name}", objects_to_skip=[saved.head], **options
        )
        model.load_weights(f"{folder}/{name}", skip_mismatch=True)
    return model.head.kernel


def _behind_misfits(last: Module, units: int) -> Module:
    """At each level on the way to the layer, a weight whose shape has `units` comes first."""

    def misfit() -> Module:
        layer = layers.Dense(units, use_bias=False, kernel_initializer="zeros")
        layer.build((None, 2))
        return layer

    nested = [misfit(), {"first": misfit(), "second": side_by_side(misfit(), last)}]
    own = keras.Variable("zeros", (2, units))
    return holding(own=own, first=misfit(), listed=[misfit()], nested=nested)


def _after_misfits(saved: Variable, other: Variable, name: str, save: Opaque) -> Variable:
    """The kernel of the only layer that fits, after a lenient load."""
    model = _behind_misfits(last := dense_with(other, "last"), 3)
    with tempfile.TemporaryDirectory() as folder:
        save(_behind_misfits(dense_with(saved, "last"), 2), f"{folder}/{name}")
        model.load_weights(f"{folder}/{name}", skip_mismatch=True)
    return last.kernel


class Files(Variables):
    @since("1.1")
    def retrieve__by_name(self, a: Variable, b: Variable) -> Variable:
        model = side_by_side(dense_with(b, "other"), dense_with(b, "asked"))
        with tempfile.TemporaryDirectory() as folder:
            side_by_side(dense_with(a, "asked"), dense_with(b, "other")).save(f"{folder}/model.h5")
            model.load_weights(f"{folder}/model.h5", by_name=True)
        return model.get_layer("asked").kernel

    @since("1.1")
    def retrieve__without_compiling(self, a: Variable, b: Variable) -> Variable:
        model = side_by_side(dense_with(b, "other"), dense_with(a, "asked"))
        model.compile("sgd", "mse")
        with tempfile.TemporaryDirectory() as folder:
            model.save(f"{folder}/model.keras")
            twin = keras.saving.load_model(f"{folder}/model.keras", compile=False)
        return twin.get_layer("asked").kernel

    @since("1.1")
    def retrieve__skipped(self, a: Variable, b: Variable) -> Variable:
        model = holding(skipped=dense_with(a, "skipped"))
        with tempfile.TemporaryDirectory() as folder:
            holding(skipped=dense_with(b, "skipped")).save_weights(f"{folder}/model.weights.h5")
            model.load_weights(f"{folder}/model.weights.h5", objects_to_skip=[model.skipped])
        return model.skipped.kernel

    @since("1.1")
    def retrieve__unsaved(self, a: Variable, b: Variable) -> Variable:
        return _after_skipping(a, b, "model.weights.h5")

    @since("1.1")
    def retrieve__unsaved_in_shards(self, a: Variable, b: Variable) -> Variable:
        return _after_skipping(a, b, "model.weights.json", max_shard_size=1)

    @since("1.1")
    def retrieve__after_mismatch(self, a: Variable, b: Variable) -> Variable:
        return _after_misfits(a, b, "model.weights.h5", keras.Model.save_weights)

    @since("1.1")
    def retrieve__after_mismatch_in_archive(self, a: Variable, b: Variable) -> Variable:
        return _after_misfits(a, b, "model.keras", keras.Model.save)

    @since("1.1")
    def retrieve__after_mismatch_in_shards(self, a: Variable, b: Variable) -> Variable:
        return _after_misfits(a, b, "model.weights.json", save_in_shards)

    @since("1.1")
    def retrieve__legacy_mismatch(self, a: Variable, b: Variable) -> Variable:
        model = side_by_side(dense_with(b, "other"), dense_with(b, "asked"))
        misfit = layers.Dense(2, use_bias=False, kernel_initializer="zeros", name="other")
        with tempfile.TemporaryDirectory() as folder:
            side_by_side(misfit, dense_with(a, "asked")).save(f"{folder}/model.h5")
            model.load_weights(f"{folder}/model.h5", by_name=True, skip_mismatch=True)
        return model.get_layer("asked").kernel

    @since("1.1")
    def retrieve__asset(self, a: Variable, b: Variable) -> Variable:
        return _from_tables(a, b, "model.keras")

    @since("1.1")
    def retrieve__asset_in_folder(self, a: Variable, b: Variable) -> Variable:
        return _from_tables(a, b, "model", zipped=False)

    @since("1.1")
    def retrieve__built_for_one_input(self, a: Variable, b: Variable) -> Variable:
        model = OneInput()
        model.build(a.shape)
        model.set_weights([a])
        return _reloaded(_reloaded(model)).weights[0]  # The copy has to know the shape too.

    @since("1.1")
    def retrieve__built_for_two_inputs(self, a: Variable, b: Variable) -> Variable:
        model = TwoInputs()
        model.build(a.shape[:1], a.shape[1:])
        model.set_weights([a])
        return _reloaded(model).weights[0]

    @since("1.1")
    def retrieve__built_in_a_clone(self, a: Variable, b: Variable) -> Variable:
        model = OneInput()
        model.build(a.shape)
        model.set_weights([a])
        keras.models.clone_model(model).set_weights([b])
        return model.weights[0]

    @since("1.1")
    def retrieve__one_of_many_weights(self, a: Variable, b: Variable) -> Variable:
        model = holding(held=_many(b, b))
        _load_weights(model, holding(held=_many(a, b)))
        return model.held[2]

    @since("1.1")
    def retrieve__one_of_many_layers(self, a: Variable, b: Variable) -> Variable:
        model, saved = (holding(layer=Hiding([holding(w=w) for w in _many(v, b)])) for v in (b, a))
        _load_weights(model, saved)
        return model.weights[2]

    @since("1.1")
    def retrieve__one_of_many_slots(self, a: Variable, b: Variable) -> Variable:
        model, saved = (with_momentum(holding(held=_many(b, b)), v) for v in (b, a))
        _load_weights(model, saved)
        return model.optimizer.variables[-1]

    @since("1.1")
    def retrieve__under_other_names(self, a: Variable, b: Variable) -> Variable:
        """A weights file knows a layer by its place, whatever its name or its flag."""
        model = side_by_side(dense_with(b, "x"), dense_with(b, "y", trainable=False))
        _load_weights(model, side_by_side(dense_with(b, "y"), dense_with(a, "x")))
        return model.get_layer("y").kernel

    @since("1.1")
    def retrieve__before_training(self, a: Variable, b: Variable) -> Variable:
        """The file has slots, for which a new optimizer has no place yet."""
        model = holding(layer=dense_with(b, "dense"))
        model.compile(keras.optimizers.SGD(0.5, 0.5), jit_compile=False)
        _load_weights(model, with_momentum(holding(layer=dense_with(a, "dense")), b))
        return model.layer.kernel

    @since("1.1")
    def retrieve__legacy_by_position(self, a: Variable, b: Variable) -> Variable:
        model = side_by_side(dense_with(b, "x"), layers.ReLU(), dense_with(b, "y"))
        with tempfile.TemporaryDirectory() as folder:
            side_by_side(dense_with(b, "y"), dense_with(a, "x")).save(f"{folder}/model.h5")
            model.load_weights(f"{folder}/model.h5")
        return model.get_layer("y").kernel

    @since("1.1")
    def retrieve__edited_file(self, a: Variable, b: Variable) -> Variable:
        model = holding(head=dense_with(b, "head"), body=dense_with(b, "body"))
        with tempfile.TemporaryDirectory() as folder:
            model.save_weights(f"{folder}/model.weights.h5")
            editor = keras.saving.KerasFileEditor(f"{folder}/model.weights.h5")
            editor.delete_weight("head", "0")
            editor.add_weights("head", {"0": a.numpy()})
            editor.save(f"{folder}/edited.weights.h5")
            model.load_weights(f"{folder}/edited.weights.h5")
        return model.head.kernel
