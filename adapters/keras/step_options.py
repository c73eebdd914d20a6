"""The options that change an optimizer's step."""

import keras
from keras import optimizers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque

from .optimizers import Optimizers, take_steps, train
from .rules import every_rule

Batches = list[dict[str, Array]]
_LIMITS = {"element": "clipvalue", "parameter": "clipnorm", "all": "global_clipnorm"}


def _scaling(optimizer: Opaque) -> Opaque:
    """Inside a loss scaler, and as `load_model` would rebuild the two from their settings."""
    wrapper = optimizers.LossScaleOptimizer(optimizer, 8.0, dynamic_growth_steps=2)
    return optimizers.deserialize(optimizers.serialize(wrapper))


def _relayed(rate: float, **options: Opaque) -> Opaque:
    """SGD, with options that every other rule has taken and given back in its configuration."""
    for rule in every_rule():
        config = rule(**options).get_config()
        options = {name: config.get(name) for name in options}
    return optimizers.SGD(rate, **options)


def accumulating(rate: float, **options: Opaque) -> Opaque:
    return optimizers.SGD(rate, gradient_accumulation_steps=2, loss_scale_factor=4.0, **options)


def _twice(batches: Batches) -> Batches:
    return [batch for batch in batches for _ in range(2)]


def averaging(rate: float, weight: float, period: int) -> Opaque:
    return optimizers.SGD(rate, use_ema=True, ema_momentum=weight, ema_overwrite_frequency=period)


def _mark_overwritten(module: Module, keys: list[str]) -> None:
    for key in keys:
        getattr(module, key).overwrite_with_gradient = True


class StepOptions(Optimizers):
    @since("1.1")
    def train_decayed__variables(
        self, module: Module, rate: float, batches: Batches, decay: float, exempt: list[str]
    ) -> None:
        optimizer = optimizers.SGD(0.0, weight_decay=decay)
        optimizer.learning_rate = rate  # The decay follows the present rate.
        optimizer.exclude_from_weight_decay([getattr(module, key) for key in exempt])
        train(optimizer, module, batches)

    @since("1.1")
    def train_decayed__names(
        self, module: Module, rate: float, batches: Batches, decay: float, exempt: list[str]
    ) -> None:
        optimizer = _scaling(_relayed(rate, weight_decay=decay))
        optimizer.inner_optimizer.exclude_from_weight_decay(var_names=[f"{k}$" for k in exempt])
        train(optimizer, module, batches)

    @since("1.1")
    def train_decayed__accumulating(
        self, module: Module, rate: float, batches: Batches, decay: float, exempt: list[str]
    ) -> None:
        optimizer = _relayed(
            rate, weight_decay=decay, gradient_accumulation_steps=2, loss_scale_factor=4.0
        )
        members = [getattr(module, key) for key in exempt]
        optimizer.exclude_from_weight_decay(members[:1], [v.name for v in members[1:]])
        train(optimizer, module, _twice(batches))

    @since("1.1")
    def train_clipped(
        self, module: Module, rate: float, batches: Batches, limit: float, over: str
    ) -> None:
        train(_scaling(_relayed(rate, **{_LIMITS[over]: limit})), module, batches)

    @since("1.1")
    def train_clipped__accumulating(
        self, module: Module, rate: float, batches: Batches, limit: float, over: str
    ) -> None:
        train(accumulating(rate, **{_LIMITS[over]: limit}), module, _twice(batches))

    @since("1.1")
    def train_clipped__scaled(
        self, module: Module, rate: float, batches: Batches, limit: float, over: str
    ) -> None:
        config = optimizers.SGD(rate, loss_scale_factor=4.0, **{_LIMITS[over]: limit}).get_config()
        optimizer = optimizers.SGD.from_config(config)
        for batch in batches:
            optimizer.apply_gradients((x * 4, getattr(module, key)) for key, x in batch.items())

    @since("1.1")
    def train_averaged(
        self, module: Module, rate: float, batches: Batches, weight: float, period: int
    ) -> None:
        optimizer = _relayed(
            rate, use_ema=True, ema_momentum=weight, ema_overwrite_frequency=period
        )
        train(_scaling(optimizer), module, batches)

    @since("1.1")
    def train_averaged__swap(
        self, module: Module, rate: float, batches: Batches, weight: float, period: int
    ) -> None:
        module.compile(averaging(rate, weight, period), jit_compile=False)
        swap = keras.callbacks.SwapEMAWeights()
        swap.set_model(module)
        for batch in batches:  # A validation after each step must leave no trace.
            take_steps(module.optimizer, module, [batch])
            swap.on_test_begin()
            swap.on_test_end()
        swap.on_predict_begin()

    @since("1.1")
    def train_averaged__swap_on_epoch(
        self, module: Module, rate: float, batches: Batches, weight: float, period: int
    ) -> None:
        module.compile(averaging(rate, weight, period), jit_compile=False)
        swap = keras.callbacks.SwapEMAWeights(swap_on_epoch=True)
        swap.set_model(module)
        swap.set_params({"epochs": len(batches)})
        for epoch, batch in enumerate(batches):
            swap.on_epoch_begin(epoch)
            take_steps(module.optimizer, module, [batch])
            swap.on_epoch_end(epoch)
        module.optimizer.finalize_variable_values(module.trainable_variables)

    if hasattr(optimizers, "MultiOptimizer"):

        @since("1.1")
        def train_averaged__multi(
            self, module: Module, rate: float, batches: Batches, weight: float, period: int
        ) -> None:
            one, other = (averaging(rate, weight, period) for _ in range(2))
            rules = optimizers.OptimizerMap(one, {".*b": other})
            train(optimizers.MultiOptimizer(rules), module, batches)

    @since("1.1")
    def train_overwritten(
        self, module: Module, rate: float, batches: Batches, keys: list[str]
    ) -> None:
        _mark_overwritten(module, keys)
        train(optimizers.SGD(rate), module, batches)

    @since("1.1")
    def train_overwritten__loss_scale(
        self, module: Module, rate: float, batches: Batches, keys: list[str]
    ) -> None:
        _mark_overwritten(module, keys)
        train(_scaling(optimizers.SGD(rate)), module, batches)

    @since("1.1")
    def train_overwritten__accumulating(
        self, module: Module, rate: float, batches: Batches, keys: list[str]
    ) -> None:
        _mark_overwritten(module, keys)
        # Such a member takes the larger of its two gradients, which here is the first or the last.
        halved = [[b | {key: b[key] / 2 for key in keys[n::2]} for n in range(2)] for b in batches]
        train(accumulating(rate), module, [batch for pair in halved for batch in pair])

    @since("1.1")
    def train_overwritten__averaging(
        self, module: Module, rate: float, batches: Batches, keys: list[str]
    ) -> None:
        _mark_overwritten(module, keys)
        optimizer = optimizers.SGD(rate, use_ema=True, ema_momentum=0.0)
        optimizer.build(variables := module.trainable_variables[::-1])  # Those without slots first.
        take_steps(optimizer, module, batches)
        optimizer.finalize_variable_values(variables)
