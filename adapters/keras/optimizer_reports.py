"""What an optimizer reports of its options and its state, beside what was asked of it."""

import keras
import numpy as np
from keras import optimizers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque, Variable

from .optimizers import eagerly
from .rules import every_rule
from .small_models import plain
from .variables import Variables

_OPTIONS = {
    "weight_decay": 0.25,
    "use_ema": True,
    "ema_momentum": 0.5,
    "ema_overwrite_frequency": 3,
    "loss_scale_factor": 4.0,
    "gradient_accumulation_steps": 2,
    "name": "rule",
}


class OptimizerReports(Variables):
    @since("1.1")
    def both_ways__optimizer_options(self, v: Variable) -> list[Opaque]:
        """Each rule passes the common ones on to its base class, and to its configuration."""
        found, asked = {}, {}
        for rule in (optimizers.SGD, *every_rule()):
            for limit in ("clipnorm", "clipvalue", "global_clipnorm"):
                key, options = f"{rule.__name__} with {limit}", _OPTIONS | {limit: 2.0}
                twin = rule.from_config(rule(**options).get_config())
                found[key], asked[key] = {name: getattr(twin, name) for name in options}, options
        return [found, asked]

    @since("1.1")
    def both_ways__kinds_of_slots(self, v: Variable) -> list[Opaque]:
        """None is trainable, and steps are counted in whole numbers."""
        optimizer = optimizers.SGD(0.5, 0.5)
        optimizer.build([v])
        slots = optimizer.add_optimizer_variables([v], ["first", "second"], "ones")
        flags = {each.trainable for each in optimizer.variables}
        found = [flags, optimizer.iterations.numpy().dtype.kind, plain(list(slots))]
        return [found, [{False}, "i", plain([[np.ones(v.shape)]] * 2)]]

    @since("1.1")
    def both_ways__late_schedule(self, v: Variable) -> list[Opaque]:
        """The state fits that of an optimizer that is made from the configuration."""
        optimizer = optimizers.SGD(0.5)
        optimizer.learning_rate = optimizers.schedules.InverseTimeDecay(0.5, 1, 0.5)
        twin = optimizers.SGD.from_config(optimizer.get_config())
        return [plain(each.variables) for each in (optimizer, twin)]

    @since("1.1")
    def both_ways__counted_steps(self, v: Variable) -> list[Opaque]:
        """A step gives the count, and leaves its caller's lists alone. An empty one is none."""
        optimizer, gradient = optimizers.SGD(0.5), keras.ops.convert_to_tensor(v.numpy())
        gradients, variables = [None, gradient], [keras.Variable(v.numpy()), v]
        optimizer.apply(gradients, variables)
        optimizer.apply([])
        count = optimizer.apply_gradients([(gradient, v)])
        return [[len(gradients), len(variables), plain(count)], [2, 2, 2]]

    @since("1.1")
    def both_ways__exempt_from_decay(self, v: Variable) -> list[Opaque]:
        """By several names and as a variable, all in one call."""
        weights = [keras.Variable(v.numpy(), name=name) for name in ("bias", "gamma", "w")]
        optimizer = optimizers.SGD(0.5, weight_decay=0.5)
        optimizer.exclude_from_weight_decay(weights[2:], ["bias", "gamma"])
        optimizer.apply([keras.ops.zeros(v.shape)] * 4, [*weights, v])
        return [plain(weights), [plain(v.numpy() / 0.75)] * 3]

    @since("1.1")
    def both_ways__all_exempt_from_decay(self, v: Variable) -> list[Opaque]:
        before, optimizer = plain(v), optimizers.SGD(0.5, weight_decay=0.5)
        optimizer.exclude_from_weight_decay([v])
        optimizer.apply([keras.ops.zeros(v.shape)], [v])
        return [plain(v), before]

    @since("1.1")
    def both_ways__average_of_accumulated(self, v: Variable) -> list[Opaque]:
        """The first update starts the moving average, however many gradients it is made of."""
        gradient, averages = keras.ops.convert_to_tensor(v.numpy()), []
        for steps in (2, None):
            w = keras.Variable(v.numpy())
            optimizer = optimizers.SGD(0.5, use_ema=True, gradient_accumulation_steps=steps)
            with eagerly(optimizer):
                for _ in range(steps or 1):
                    optimizer.apply([gradient], [w])
            optimizer.finalize_variable_values([w])
            averages.append(plain(w))
        return averages

    @since("1.1")
    def both_ways__scaler_in_half(self, v: Variable) -> list[Opaque]:
        """`compile` adds none to one that is given, which scales before it is built too."""
        model = keras.Model(dtype="mixed_float16")
        model.compile(optimizers.LossScaleOptimizer(optimizers.SGD(), 8.0), jit_compile=False)
        return [plain(model.optimizer.scale_loss(v)), plain(v.numpy() * 8)]

    if keras.backend.backend() != "tensorflow":  # It refuses a stateless step on purpose.

        @since("1.1")
        def both_ways__stateless_overflow(self, v: Variable) -> list[Opaque]:
            """One gradient of two overflows, after a step in which none did."""
            weights, gradient = [v, keras.Variable(v.numpy())], v.numpy()
            scaler = optimizers.LossScaleOptimizer(optimizers.SGD(0.5), 8.0)
            scaler.build(weights)
            finite, infinite = map(keras.ops.convert_to_tensor, (gradient, gradient + np.inf))
            with eagerly(scaler):
                scaler.apply([finite, finite])
                before = plain(weights)
                values, state = scaler.stateless_apply(
                    scaler.variables, [finite, infinite], weights
                )
                reported = plain([values, state])
                scaler.apply([finite, infinite])
            return [reported, [before, plain(scaler.variables)]]
