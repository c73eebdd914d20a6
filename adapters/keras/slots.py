"""What an optimizer keeps beside the weights, and what it leaves alone."""

import keras
import numpy as np
from keras import optimizers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque, Variable

from .optimizers import prepared, take_steps
from .rules import every_rule
from .variables import RELEASE, Variables, holding


class Fixed(optimizers.schedules.LearningRateSchedule):  # type: ignore[misc]
    """A user's schedule."""

    def __init__(self, rate: float) -> None:
        self.rate = rate

    def __call__(self, step: Array) -> float:
        return self.rate

    def get_config(self) -> dict[str, float]:
        return {"rate": self.rate}


def _stepped(optimizer: Opaque, start: Array, gradients: list[Array]) -> Variable:
    model = holding(w=keras.Variable(start, name="w"))
    take_steps(optimizer, model, [{"w": gradient} for gradient in gradients])
    return model.w


def _last_slot(optimizer: Opaque, like: Variable) -> Variable:
    return [v for v in optimizer.variables if v.shape == like.shape][-1]


def _through_state_tree(rule: Opaque, slot: Variable, w: Variable) -> Array:
    """The last slot of an optimizer that has another's configuration, and then its state."""
    saved, model = holding(w=w), holding(w=w)
    saved.compile(prepared(rule(name="rule"), saved), jit_compile=False)
    model.compile(
        prepared(rule.from_config(saved.optimizer.get_config()), model), jit_compile=False
    )
    _last_slot(saved.optimizer, w).assign(slot)
    model.set_state_tree(saved.get_state_tree())
    return _last_slot(model.optimizer, w).numpy()


def _compiled_for_half(**options: Opaque) -> Opaque:
    model = keras.Model(dtype="mixed_float16")
    model.compile(optimizers.SGD(0.5), jit_compile=False, **options)
    return model.optimizer


class Slots(Variables):
    @since("1.1")
    def retrieve__slot_initializer(self, a: Variable, b: Variable) -> Variable:
        initializer = keras.initializers.Constant(a.numpy())
        return optimizers.SGD().add_variable_from_reference(b, initializer=initializer)

    if RELEASE >= (3, 15):  # Before it, a plain function was refused.

        @since("1.1")
        def retrieve__left_out_of_step(self, a: Variable, b: Variable) -> Variable:
            """A variable that the step was not given is neither constrained nor decayed."""
            idle, stepped = keras.Variable(a.numpy()), keras.Variable(b.numpy())
            idle.constraint = keras.ops.negative
            optimizer = optimizers.SGD(0.5, weight_decay=0.5)
            optimizer.build([idle, stepped])
            optimizer.apply([keras.ops.convert_to_tensor(b.numpy())], [stepped])
            return idle

    @since("1.1")
    def retrieve__slot_after_wrapping(self, a: Variable, b: Variable) -> Variable:
        """A loss scaler builds its optimizer, though that may have been trained already."""
        model, slots = holding(w=b), []
        for optimizer in (optimizers.SGD(momentum=0.5), *(rule() for rule in every_rule())):
            _last_slot(prepared(optimizer, model), b).assign(a)
            scaler = prepared(optimizers.LossScaleOptimizer(optimizer), model)
            slots.append(_last_slot(scaler, b).numpy())
        return sum(slots) / len(slots)

    @since("1.1")
    def retrieve__slot_of_scaler_built_again(self, a: Variable, b: Variable) -> Variable:
        """Loading builds an optimizer, and so does the usual training loop that then goes on."""
        model, saved = holding(w=b), optimizers.LossScaleOptimizer(optimizers.SGD(0.5, 0.5))
        prepared(prepared(saved, model), model)
        saved.variables[-1].assign(a)
        store: dict[str, Array] = {}
        saved.save_own_variables(store)
        resumed = prepared(optimizers.deserialize(optimizers.serialize(saved)), model)
        resumed.load_own_variables(store)
        return resumed.variables[-1]

    @since("1.1")
    def retrieve__slot_in_state_tree(self, a: Variable, b: Variable) -> Variable:
        # Adafactor names its slots by itself, and has the next route.
        rules = [rule for rule in every_rule() if rule is not optimizers.Adafactor]
        return sum(_through_state_tree(rule, a, b) for rule in rules) / len(rules)

    @since("1.1")
    def retrieve__factored_slot_in_state_tree(self, a: Variable, b: Variable) -> Variable:
        return _through_state_tree(optimizers.Adafactor, a, b)

    @since("1.1")
    def retrieve__after_overflow_in_half(self, a: Variable, b: Variable) -> Variable:
        """`compile` adds a loss scaler, which skips the step."""
        return _stepped(_compiled_for_half(), a, [keras.ops.multiply(b, np.inf)])

    @since("1.1")
    def retrieve__unscaled_in_half(self, a: Variable, b: Variable) -> Variable:
        return _compiled_for_half(auto_scale_loss=False).scale_loss(a)

    @since("1.1")
    def retrieve__attribute_of_optimizer(self, a: Variable, b: Variable) -> Variable:
        optimizer = optimizers.SGD()
        optimizer.held = {"slots": [b, a]}
        return optimizer.variables[-1]

    @since("1.1")
    def retrieve__at_a_scale_of_one(self, a: Variable, b: Variable) -> Variable:
        """The scale doubles twice. An overflow halves it, and starts the count of steps again."""
        scaler = optimizers.LossScaleOptimizer(optimizers.SGD(0.0), 0.5, dynamic_growth_steps=2)
        _stepped(scaler, b, [*[b.value] * 5, keras.ops.multiply(b, np.inf), b.value])
        return scaler.scale_loss(a)

    @since("1.1")
    def retrieve__before_averaging(self, a: Variable, b: Variable) -> Variable:
        """With no frequency, the weights take their averages only at the end."""
        optimizer = optimizers.SGD(0.5, use_ema=True, ema_momentum=0.5)
        return _stepped(optimizer, b, [b - a] * 2)

    @since("1.1")
    def retrieve__by_own_schedule(self, a: Variable, b: Variable) -> Variable:
        config = optimizers.LossScaleOptimizer(optimizers.SGD(Fixed(0.5)), 8.0).get_config()
        optimizer = optimizers.LossScaleOptimizer.from_config(config, {"Fixed": Fixed})
        return _stepped(optimizer, b, [b - a] * 2)

    @since("1.1")
    def retrieve__at_a_reduced_rate(self, a: Variable, b: Variable) -> Variable:
        """The rate halves after each second epoch without progress, down to its floor."""
        model = keras.Model()
        model.compile(optimizers.SGD(3.0), jit_compile=False)
        plateau = keras.callbacks.ReduceLROnPlateau(factor=0.5, patience=2, min_lr=1.0)
        plateau.set_model(model)
        for epoch in range(5):
            plateau.on_epoch_end(epoch, {"val_loss": 1.0})
        return _stepped(optimizers.SGD.from_config(model.optimizer.get_config()), b, [b - a])

    if hasattr(optimizers, "MultiOptimizer"):

        @since("1.1")
        def retrieve__by_its_own_rule(self, a: Variable, b: Variable) -> Variable:
            rules = optimizers.OptimizerMap(optimizers.SGD(2.0), {"w_.*": optimizers.SGD(4.0)})
            rules["w"] = optimizers.SGD(0.5)
            config = optimizers.serialize(optimizers.MultiOptimizer(rules))
            return _stepped(optimizers.deserialize(config), b, [b - a] * 2)

    if hasattr(optimizers, "ScheduleFreeAdamW"):

        @since("1.1")
        def retrieve__between_momentum_and_average(self, a: Variable, b: Variable) -> Variable:
            """Two steps of 1 take the momentum down by 2, and its average by 1.5."""
            optimizer = optimizers.ScheduleFreeAdamW(1.0, 0.5, 0.0)
            return _stepped(optimizer, a + 1.75, [keras.ops.ones(a.shape)] * 2)
