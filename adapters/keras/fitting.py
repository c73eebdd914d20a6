"""Training through a model's own loop, which on JAX holds the state outside the variables."""

import tempfile

import keras
from keras import callbacks, layers, optimizers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .step_options import Batches, StepOptions, accumulating, averaging
from .variables import RELEASE, holding


class Linear(keras.Model):  # type: ignore[misc]
    """A model whose output has its inputs as the gradients of the module's members."""

    def __init__(self, module: Module) -> None:
        super().__init__()
        self.module, self.built = module, True

    def call(self, batch: dict[str, Array]) -> Array:
        terms = (keras.ops.multiply(x, getattr(self.module, key)) for key, x in batch.items())
        return sum(keras.ops.sum(term, (1, 2)) for term in terms)


class Overwriting(callbacks.Callback):  # type: ignore[misc]
    """In the middle of an epoch, sets the rate before each step and some members after it."""

    def __init__(self, rate: float, batches: Batches, keys: list[str]) -> None:
        super().__init__()
        self.rate, self.batches, self.keys = rate, batches, keys

    def on_train_batch_begin(self, batch: int, logs: Opaque = None) -> None:
        self.model.optimizer.learning_rate = self.rate

    def on_train_batch_end(self, batch: int, logs: Opaque = None) -> None:
        self.model.optimizer.learning_rate = 0.0
        for key in self.keys:
            getattr(self.model.module, key).assign(self.batches[batch][key])


def _linear(module: Module, optimizer: Opaque, **options: Opaque) -> Module:
    model = Linear(module)
    model.compile(optimizer, loss=lambda _, output: output, **options)
    return model


def _stacked(batches: Batches) -> tuple[dict[str, Array], Array]:
    inputs = {key: keras.ops.stack([each[key] for each in batches]) for key in batches[0]}
    return inputs, keras.ops.zeros((len(batches),))


def _fit(model: Module, batches: Batches, **options: Opaque) -> None:
    model.fit(*_stacked(batches), batch_size=1, shuffle=False, verbose=0, **options)


def _measuring(batches: list[Array]) -> tuple[Module, Opaque, Values]:
    """A model that passes its input on, its metric of the mean, and all the rows."""
    metric = keras.metrics.MeanMetricWrapper(lambda _, output: output, name="mean")
    model = keras.Sequential([keras.Input((1,)), layers.Dense(1, kernel_initializer="ones")])
    model.compile(optimizers.SGD(0.0), "mse", metrics=[metric], run_eagerly=True)
    return model, metric, keras.ops.convert_to_numpy(keras.ops.concatenate(batches))


class Fitting(StepOptions):
    if keras.backend.backend() in ("jax", "tensorflow", "torch"):

        @since("1.1")
        def accumulate__train_on_batch(self, module: Module, rate: float, batches: Batches) -> None:
            model = _linear(module, accumulating(rate), run_eagerly=True)
            for batch in batches:
                model.train_on_batch(*_stacked([batch]))

        @since("1.1")
        def train_averaged__fit(
            self, module: Module, rate: float, batches: Batches, weight: float, period: int
        ) -> None:
            model = _linear(module, averaging(rate, weight, period))
            pairs = (
                keras.tree.map_structure(keras.ops.convert_to_numpy, _stacked([batch]))
                for batch in batches
            )
            model.fit(pairs, epochs=len(batches), steps_per_epoch=1, shuffle=False, verbose=0)

        @since("1.1")
        def accumulate__scaled_fit(self, module: Module, rate: float, batches: Batches) -> None:
            inner = optimizers.SGD(rate, gradient_accumulation_steps=2)
            scaler = optimizers.LossScaleOptimizer(inner, 8.0, dynamic_growth_steps=1)
            model = _linear(module, scaler)
            for batch in batches:  # Each goes on where the last one ended.
                _fit(model, [batch])

        if RELEASE >= (3, 15):  # Before it, a plain function was refused.

            @since("1.1")
            def retrieve__resumed_fit(self, a: Variable, b: Variable) -> Variable:
                """One epoch before the backup and one after it, each of which goes half the way."""
                # Half of the gradient comes from the data, and half from a regularizer.
                half = keras.ops.stop_gradient(b - a) / 2
                batches = [{"w": half}]
                with tempfile.TemporaryDirectory() as folder:
                    for epochs, start in ((1, b), (2, a)):
                        module = holding(w=keras.Variable(start.numpy()))
                        module.w.regularizer = lambda w: keras.ops.sum(half * w)
                        model = _linear(module, optimizers.SGD(0.5), run_eagerly=True)
                        backup = callbacks.BackupAndRestore(folder, delete_checkpoint=False)
                        _fit(model, batches, epochs=epochs, callbacks=[backup])
                return module.w

        @since("1.1")
        def train_overwritten__callback(
            self, module: Module, rate: float, batches: Batches, keys: list[str]
        ) -> None:
            model = _linear(module, optimizers.SGD(0.0))
            _fit(model, batches, callbacks=[Overwriting(rate, batches, keys)])

        @since("1.1")
        def retrieve__frozen_between_fits(self, a: Variable, b: Variable) -> Variable:
            batches = [{"a": keras.ops.copy(b), "b": keras.ops.copy(b)}]
            model = _linear(holding(a=a, b=b), optimizers.SGD(0.0), run_eagerly=True)
            _fit(model, batches)
            a.trainable = False
            model.compile(optimizers.SGD(1.0), loss=lambda _, output: output, run_eagerly=True)
            _fit(model, batches)
            return a

        @since("1.1")
        def running_statistics__evaluate(self, batches: list[Array]) -> dict[str, Values]:
            model, metric, rows = _measuring(batches)
            for part in (rows[:4], rows):  # Each evaluation starts its metrics afresh.
                model.evaluate(part, part, batch_size=4, verbose=0)
            return {"mean": keras.ops.convert_to_numpy(metric.result())}

        @since("1.1")
        def running_statistics__fit(self, batches: list[Array]) -> dict[str, Values]:
            model, metric, rows = _measuring(batches)
            model.test_on_batch(rows[:4], rows[:4])
            model.fit(rows, rows, batch_size=4, shuffle=False, verbose=0)
            return {"mean": keras.ops.convert_to_numpy(metric.result())}

        if RELEASE >= (3, 16):

            @since("1.1")
            def both_ways__metrics_of_batches(self, v: Variable) -> list[Opaque]:
                """Each call reports its own batch alone."""
                model, _, rows = _measuring([v.numpy().reshape(-1, 1)[:4]])
                steps = (model.test_on_batch, model.train_on_batch, model.test_on_batch)
                logs = [step(rows + n, rows + n, return_dict=True) for n, step in enumerate(steps)]
                return [[log["mean"] for log in logs], [float(rows.mean() + n) for n in range(3)]]

        @since("1.1")
        def moving_statistics__fit(self, batches: list[Array], decay: float) -> dict[str, Values]:
            layer = layers.BatchNormalization(momentum=decay)
            model = keras.Sequential([layer])
            model.compile(optimizers.SGD(0.0), "mse", run_eagerly=True)
            for rows in map(keras.ops.convert_to_numpy, batches):
                model.fit(rows, rows, validation_data=(rows, rows), verbose=0)
            return {"mean": layer.moving_mean.numpy(), "variance": layer.moving_variance.numpy()}
