"""The callbacks that save weights or bring them back, called as `fit` would call them."""

import pathlib
import tempfile

import keras
from keras import callbacks, optimizers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Opaque, Variable

from .small_models import with_momentum
from .variables import RELEASE, Variables, holding


def _starting(v: Variable) -> Module:
    """On PyTorch, a variable that is made from another would share its storage."""
    return holding(w=keras.Variable(v.numpy()))


def _after_epochs(
    callback: Opaque,
    model: Module,
    second: Variable,
    other: Variable,
    losses: Opaque = (2.0, 1.0, 1.5),
) -> None:
    """There are three. By default the second has the lowest loss and the highest accuracy."""
    callback.set_model(model)
    callback.on_train_begin()
    for epoch, (values, loss) in enumerate(zip((other, second, other), losses, strict=True)):
        model.set_weights([values])
        callback.on_epoch_end(epoch, {"val_loss": loss, "val_accuracy": 1 / loss})
    callback.on_train_end()


def _after_batches(callback: Opaque, model: Module, second: Variable, other: Variable) -> None:
    """Training breaks off after the third."""
    callback.set_model(model)
    callback.on_epoch_begin(0)
    for batch, values in enumerate((other, second, other)):
        model.set_weights([values])
        callback.on_train_batch_end(batch, {})


def _stopped_early(
    second: Variable, other: Variable, losses: Opaque, **options: Opaque
) -> Variable:
    model = _starting(other)
    best = callbacks.EarlyStopping(restore_best_weights=True, **options)
    _after_epochs(best, model, second, other, losses)
    return model.w


class Callbacks(Variables):
    @since("1.1")
    def retrieve__highest_score(self, a: Variable, b: Variable) -> Variable:
        return _stopped_early(a, b, (2.0, 1.0, 1.5), monitor="val_accuracy", mode="max")

    @since("1.1")
    def retrieve__checkpoint_of_epoch(self, a: Variable, b: Variable) -> Variable:
        model = _starting(b)
        with tempfile.TemporaryDirectory() as folder:
            _after_epochs(callbacks.ModelCheckpoint(folder + "/{epoch}.keras"), model, a, b)
            model.load_weights(f"{folder}/2.keras")
        return model.w

    @since("1.1")
    def retrieve__unbeaten_checkpoint(self, a: Variable, b: Variable) -> Variable:
        model = _starting(a)
        with tempfile.TemporaryDirectory() as folder:
            model.save(path := f"{folder}/model.keras")
            best = callbacks.ModelCheckpoint(path, save_best_only=True, initial_value_threshold=0.5)
            _after_epochs(best, model, b, b)
            model.load_weights(path)
        return model.w

    @since("1.1")
    def retrieve__early_stopping(self, a: Variable, b: Variable) -> Variable:
        return _stopped_early(a, b, (2.0, 1.0, 1.5))

    @since("1.1")
    def retrieve__best_checkpoint(self, a: Variable, b: Variable) -> Variable:
        model = _starting(b)
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/model.weights.h5"
            best = callbacks.ModelCheckpoint(path, save_best_only=True, save_weights_only=True)
            _after_epochs(best, model, a, b)
            model.load_weights(path)
        return model.w

    @since("1.1")
    def retrieve__best_after_warm_up(self, a: Variable, b: Variable) -> Variable:
        return _stopped_early(a, b, (0.5, 1.0, 1.5), start_from_epoch=1)

    @since("1.1")
    def retrieve__best_by_a_margin(self, a: Variable, b: Variable) -> Variable:
        return _stopped_early(a, b, (2.0, 1.0, 0.875), min_delta=0.25)

    @since("1.1")
    def retrieve__best_short_of_baseline(self, a: Variable, b: Variable) -> Variable:
        return _stopped_early(a, b, (2.0, 1.0, 1.5), baseline=0.5)

    if RELEASE >= (3, 16):

        @since("1.1")
        def retrieve__best_of_second_run(self, a: Variable, b: Variable) -> Variable:
            model, best = (
                _starting(b),
                callbacks.EarlyStopping(restore_best_weights=True),
            )
            _after_epochs(best, model, b, b, (0.5, 0.25, 0.5))
            _after_epochs(best, model, a, b)
            return model.w

    @since("1.1")
    def retrieve__checkpoint_of_batch(self, a: Variable, b: Variable) -> Variable:
        model = _starting(b)
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/new/model.weights.h5"
            saving = callbacks.ModelCheckpoint(path, save_weights_only=True, save_freq=2)
            _after_batches(saving, model, a, b)
            model.load_weights(path)
        return model.w

    @since("1.1")
    def retrieve__backup_of_batch(self, a: Variable, b: Variable) -> Variable:
        model = with_momentum(_starting(b), b)
        with tempfile.TemporaryDirectory() as folder:
            _after_batches(backup := callbacks.BackupAndRestore(folder, save_freq=2), model, a, b)
            backup.on_train_begin()
        return model.w

    @since("1.1")
    def retrieve__backup_before_the_last(self, a: Variable, b: Variable) -> Variable:
        model = with_momentum(_starting(b), b)
        with tempfile.TemporaryDirectory() as folder:
            backup = callbacks.BackupAndRestore(folder, save_freq=1, double_checkpoint=True)
            _after_batches(backup, model, a, b)
            for path in pathlib.Path(folder).glob("*.h5"):  # The last save broke off.
                path.write_bytes(b"")
            backup.on_train_begin()
        return model.w

    @since("1.1")
    def retrieve__backup_of_slot(self, a: Variable, b: Variable) -> Variable:
        """The new process has an optimizer that is not built yet."""
        model = _starting(b)
        model.compile(optimizers.SGD(0.5, 0.5), jit_compile=False)
        with tempfile.TemporaryDirectory() as folder:
            backup = callbacks.BackupAndRestore(folder)
            backup.set_model(with_momentum(_starting(b), a))
            backup.on_epoch_end(0)
            backup.set_model(model)
            backup.on_train_begin()
        return model.optimizer.variables[-1]
