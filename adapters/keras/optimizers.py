"""Optimizers and their slots."""

import contextlib
import pickle
import tempfile

import keras
from keras import optimizers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Context, Function, Module, Opaque

from .variables import Variables

_BACKEND = keras.backend.backend()
if _BACKEND == "jax":
    import jax
elif _BACKEND == "tensorflow":
    import tensorflow as tf

_WRAPPERS = (optimizers.LossScaleOptimizer, getattr(optimizers, "MultiOptimizer", ()))


class Portable(keras.Model):  # type: ignore[misc]
    """Keras copies a model by its configuration, so that has to describe the weights."""

    def __init__(self, members: dict[str, Opaque]) -> None:
        super().__init__()
        for key, member in members.items():
            setattr(self, key, member)
        self.built = True

    def get_config(self) -> dict[str, Opaque]:
        members = _members(self).items()
        return {"weights": [(key, v.shape, v.dtype, v.trainable, v.name) for key, v in members]}

    @classmethod
    def from_config(cls, config: dict[str, Opaque]) -> Module:
        return cls(
            {
                key: keras.Variable("zeros", shape, dtype, trainable, name=name)
                for key, shape, dtype, trainable, name in config["weights"]
            }
        )


def eagerly(optimizer: Opaque) -> Context:
    """JAX would trace a wrapper's branches, for which Keras offers only `stateless_apply`.

    It would also compile the other branches anew at each step. All else is faster with `jit`.
    """
    is_wrapper = isinstance(optimizer, _WRAPPERS)
    branches = is_wrapper or optimizer.gradient_accumulation_steps or optimizer.use_ema
    return jax.disable_jit() if _BACKEND == "jax" and branches else contextlib.nullcontext()


def prepared(optimizer: Opaque, module: Module) -> Opaque:
    variables = module.trainable_variables
    optimizer.build(variables)
    # Both lists are the caller's, who may use them for something else.
    variables.clear()
    optimizer.variables.clear()
    return optimizer


def _members(module: Module) -> dict[str, Opaque]:
    return {key: v for key, v in vars(module).items() if isinstance(v, keras.Variable)}


def _in_order(module: Module, gradients: dict[str, Array]) -> list[Array | None]:
    """One for each trainable variable."""
    by_variable = {id(getattr(module, key)): gradient for key, gradient in gradients.items()}
    return [by_variable.get(id(v)) for v in module.trainable_variables]


def _scaled(optimizer: Opaque, module: Module, gradients: dict[str, Array]) -> dict[str, Array]:
    """Those of the scaled loss. What is to overwrite a variable does not depend on the loss."""
    return {
        key: array if getattr(module, key).overwrite_with_gradient else optimizer.scale_loss(array)
        for key, array in gradients.items()
    }


def _apply_stateless(apply: Function, optimizer: Opaque, module: Module, grads: Opaque) -> None:
    variables = module.trainable_variables
    values, state = apply(
        [v.value for v in optimizer.variables], grads, [v.value for v in variables]
    )
    for v, value in zip([*variables, *optimizer.variables], [*values, *state], strict=True):
        v.assign(value)


def take_steps(optimizer: Opaque, module: Module, batches: list[dict[str, Array]]) -> None:
    """The first builds the optimizer."""
    with eagerly(optimizer):
        for batch in batches:
            grads = _in_order(module, _scaled(optimizer, module, batch))
            optimizer.apply(grads, module.trainable_variables)


def train(optimizer: Opaque, module: Module, batches: list[dict[str, Array]]) -> None:
    take_steps(optimizer, module, batches)
    optimizer.finalize_variable_values(module.trainable_variables)


def _compiled(module: Module, optimizer: Opaque) -> Module:
    """A model's files hold the state of the optimizer that it is compiled with."""
    module.compile(optimizer, jit_compile=False)
    return module


def _optimizer_and(twin: Module) -> list[Opaque]:
    """A copy that lost its optimizer lacks the attribute, which would pass for a removed API.

    So a callback asks for it first, as in the copy's next epoch, and the error is Keras's own.
    """
    plateau = keras.callbacks.ReduceLROnPlateau()
    plateau.set_model(twin)
    plateau.on_epoch_end(0, {"val_loss": 0.0})
    return [twin.optimizer, twin]


class Optimizers(Variables):
    @since("1.1")
    def sgd(self, module: Module, rate: float, momentum: float) -> Opaque:
        # A state tree knows a slot by its path, which an automatic name would make unique.
        return prepared(optimizers.SGD(rate, momentum, name="sgd"), module)

    @since("1.1")
    def sgd__loss_scale(self, module: Module, rate: float, momentum: float) -> Opaque:
        # The wrapper overrides the factor.
        inner = optimizers.SGD(rate, momentum, loss_scale_factor=4.0, name="sgd")
        wrapper = optimizers.LossScaleOptimizer(inner, 8.0, dynamic_growth_steps=2, name="scaler")
        return prepared(wrapper, module)

    @since("1.1")
    def adam(self, module: Module, rate: float) -> Opaque:
        return prepared(optimizers.Adam(rate, name="adam"), module)

    @since("1.1")
    def optimizer__adamw(self, module: Module, rate: float) -> Opaque:
        schedule = optimizers.schedules.InverseTimeDecay(rate, 1, 0.5)
        return prepared(optimizers.AdamW(schedule, 0.125, 0.5, 0.75, amsgrad=True), module)

    @since("1.1")
    def optimizer__accumulating(self, module: Module, rate: float) -> Opaque:
        return prepared(optimizers.SGD(rate, 0.5, gradient_accumulation_steps=2), module)

    @since("1.1")
    def optimizer__ema(self, module: Module, rate: float) -> Opaque:
        optimizer = optimizers.SGD(rate, use_ema=True, ema_momentum=0.25, ema_overwrite_frequency=2)
        return prepared(optimizer, module)

    if hasattr(optimizers, "MultiOptimizer"):

        @since("1.1")
        def optimizer__multi(self, module: Module, rate: float) -> Opaque:
            rules = optimizers.OptimizerMap(
                optimizers.SGD(rate, 0.5), {"a": optimizers.SGD(rate, 0.5)}
            )
            return prepared(optimizers.MultiOptimizer(rules), module)

    @since("1.1")
    def set_rate(self, optimizer: Opaque, rate: float) -> None:
        optimizer.learning_rate = rate

    @since("1.1")
    def set_rate__schedule(self, optimizer: Opaque, rate: float) -> None:
        optimizer.learning_rate = optimizers.schedules.InverseTimeDecay(rate, 1, 0.0)

    @since("1.1")
    def set_rate__assign(self, optimizer: Opaque, rate: float) -> None:
        optimizer.learning_rate.assign(rate)

    @since("1.1")
    def set_rate__callback(self, optimizer: Opaque, rate: float) -> None:
        scheduler = keras.callbacks.LearningRateScheduler(lambda epoch: rate)
        scheduler.set_model(_compiled(keras.Model(), optimizer))
        scheduler.on_epoch_begin(0)

    @since("1.1")
    def set_rate__callable(self, optimizer: Opaque, rate: float) -> None:
        optimizer.learning_rate = lambda: rate

    @since("1.1")
    def apply_gradients(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        scaled = _scaled(optimizer, module, gradients)
        with eagerly(optimizer):
            optimizer.apply_gradients([(g, getattr(module, key)) for key, g in scaled.items()])

    @since("1.1")
    def apply_gradients__apply(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        with eagerly(optimizer):
            optimizer.apply(_in_order(module, _scaled(optimizer, module, gradients)))

    if _BACKEND != "tensorflow":  # It refuses a stateless step on purpose.

        @since("1.1")
        def apply_gradients__stateless(
            self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
        ) -> None:
            grads = _in_order(module, _scaled(optimizer, module, gradients))
            with eagerly(optimizer):
                _apply_stateless(optimizer.stateless_apply, optimizer, module, grads)

    if _BACKEND in ("jax", "tensorflow"):

        @since("1.1")
        def minimize(
            self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
        ) -> None:
            grads = self.gradients(
                lambda *members: optimizer.scale_loss(function(*members)),
                [getattr(module, key) for key in keys],
                module.trainable_variables,
            )
            with eagerly(optimizer):
                optimizer.apply(grads, module.trainable_variables)

    elif _BACKEND == "torch":

        @since("1.1")
        def minimize(
            self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
        ) -> None:
            module.zero_grad()
            optimizer.scale_loss(function(*[getattr(module, key) for key in keys]).sum()).backward()
            variables = module.trainable_variables
            optimizer.apply([v.value.grad for v in variables], variables)

    @since("1.1")
    def accumulate(self, module: Module, rate: float, batches: list[dict[str, Array]]) -> None:
        optimizer = optimizers.SGD(rate, gradient_accumulation_steps=2, loss_scale_factor=4.0)
        train(optimizer, module, batches)

    @since("1.1")
    def accumulate__counted(
        self, module: Module, rate: float, batches: list[dict[str, Array]]
    ) -> None:
        # As documented, a schedule counts the batches, and `iterations` the steps.
        warm_up = optimizers.schedules.PiecewiseConstantDecay([0], [0.0, rate])
        optimizer = optimizers.SGD(warm_up, gradient_accumulation_steps=2)
        for batch in batches:
            if self.step_count(optimizer) < len(batches) // 2:
                take_steps(optimizer, module, [batch])

    @since("1.1")
    def accumulate__loss_scale(
        self, module: Module, rate: float, batches: list[dict[str, Array]]
    ) -> None:
        inner = optimizers.SGD(lambda: rate, gradient_accumulation_steps=2)
        train(optimizers.LossScaleOptimizer(inner, 8.0, dynamic_growth_steps=1), module, batches)

    if hasattr(optimizers, "MultiOptimizer"):

        @since("1.1")
        def accumulate__multi(
            self, module: Module, rate: float, batches: list[dict[str, Array]]
        ) -> None:
            one, other = (optimizers.SGD(rate, gradient_accumulation_steps=2) for _ in range(2))
            rules = optimizers.OptimizerMap(one, {"b": other})
            train(optimizers.MultiOptimizer(rules, loss_scale_factor=4.0), module, batches)

    if _BACKEND == "jax":

        @since("1.1")
        def compile_step(self, optimizer: Opaque, module: Module) -> Opaque:
            apply = jax.jit(optimizer.stateless_apply)
            return lambda grads: _apply_stateless(
                apply, optimizer, module, _in_order(module, grads)
            )

    elif _BACKEND == "tensorflow":

        @since("1.1")
        def compile_step(self, optimizer: Opaque, module: Module) -> Opaque:
            return tf.function(
                lambda gradients: optimizer.apply(_in_order(module, gradients)), autograph=False
            )

    @since("1.1")
    def optimizer_arrays(self, optimizer: Opaque) -> list[Array]:
        return [v.value for v in optimizer.variables]

    @since("1.1")
    def step_count(self, optimizer: Opaque) -> int:
        return int(keras.ops.convert_to_numpy(optimizer.iterations))

    @since("1.1")
    def save_optimizer__own_variables(
        self, optimizer: Opaque, module: Module, folder: str
    ) -> Opaque:
        store: dict[str, Array] = {}
        optimizer.save_own_variables(store)
        return store

    @since("1.1")
    def restore_optimizer__own_variables(
        self, optimizer: Opaque, module: Module, saved: Opaque
    ) -> None:
        optimizer.load_own_variables(saved)

    @since("1.1")
    def save_optimizer__set_weights(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        return [v.numpy() for v in optimizer.variables]

    @since("1.1")
    def restore_optimizer__set_weights(
        self, optimizer: Opaque, module: Module, saved: Opaque
    ) -> None:
        optimizer.set_weights(saved)

    @since("1.1")
    def save_optimizer__state_tree(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        return _compiled(module, optimizer).get_state_tree("numpy_array")

    @since("1.1")
    def restore_optimizer__state_tree(
        self, optimizer: Opaque, module: Module, saved: Opaque
    ) -> None:
        _compiled(module, optimizer).set_state_tree(saved)

    @since("1.1")
    def save_optimizer__weights_file(
        self, optimizer: Opaque, module: Module, folder: str
    ) -> Opaque:
        _compiled(module, optimizer).save_weights(f"{folder}/model.weights.h5")
        return f"{folder}/model.weights.h5"

    @since("1.1")
    def restore_optimizer__weights_file(
        self, optimizer: Opaque, module: Module, saved: Opaque
    ) -> None:
        _compiled(module, optimizer).load_weights(saved)

    @since("1.1")
    def save_optimizer__keras_file(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        _compiled(module, optimizer).save(f"{folder}/model.keras")
        return f"{folder}/model.keras"

    @since("1.1")
    def restore_optimizer__keras_file(
        self, optimizer: Opaque, module: Module, saved: Opaque
    ) -> None:
        _compiled(module, optimizer).load_weights(saved)

    @since("1.1")
    def save_optimizer__backup(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        backup = keras.callbacks.BackupAndRestore(folder)
        backup.set_model(_compiled(module, optimizer))
        backup.on_epoch_end(0)
        return folder

    @since("1.1")
    def restore_optimizer__backup(self, optimizer: Opaque, module: Module, saved: Opaque) -> None:
        backup = keras.callbacks.BackupAndRestore(saved)
        backup.set_model(_compiled(module, optimizer))
        backup.on_train_begin()

    @since("1.1")
    def clone_optimizer__pickle(self, optimizer: Opaque, module: Module) -> list[Opaque]:
        pickled = pickle.dumps(_compiled(Portable(_members(module)), optimizer))
        with keras.saving.custom_object_scope({"Portable": Portable}):
            twin = pickle.loads(pickled)
        return _optimizer_and(twin)

    @since("1.1")
    def clone_optimizer__load_model(self, optimizer: Opaque, module: Module) -> list[Opaque]:
        with tempfile.TemporaryDirectory() as folder:
            _compiled(Portable(_members(module)), optimizer).save(f"{folder}/model.keras")
            twin = keras.saving.load_model(f"{folder}/model.keras", {"Portable": Portable})
        return _optimizer_and(twin)
