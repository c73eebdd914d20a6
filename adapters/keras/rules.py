"""Keras's further optimizers. Their options are not the defaults, so that a copy must keep them."""

from keras import optimizers

from varspec.protocol.adapter import since
from varspec.protocol.operations import Module, Opaque

from .optimizers import Optimizers, prepared


def every_rule() -> list[Opaque]:
    """The classes of this release that have slots by default."""
    names = "Adadelta Adafactor Adagrad Adam Adamax AdamW Ftrl Lamb Lion Muon Nadam RMSprop"
    known = [*names.split(), "ScheduleFreeAdamW"]
    return [getattr(optimizers, name) for name in known if hasattr(optimizers, name)]


class Rules(Optimizers):
    @since("1.1")
    def optimizer__nesterov(self, module: Module, rate: float) -> Opaque:
        optimizer = optimizers.SGD(0.0, 0.5, nesterov=True)
        optimizer.learning_rate = optimizers.schedules.InverseTimeDecay(rate, 1, 0.5)
        return prepared(optimizer, module)

    @since("1.1")
    def optimizer__rmsprop(self, module: Module, rate: float) -> Opaque:
        return prepared(
            optimizers.RMSprop(rate, 0.5, momentum=0.25, epsilon=0.125, centered=True), module
        )

    @since("1.1")
    def optimizer__nadam(self, module: Module, rate: float) -> Opaque:
        return prepared(optimizers.Nadam(rate, 0.5, 0.75, epsilon=0.125), module)

    @since("1.1")
    def optimizer__adagrad(self, module: Module, rate: float) -> Opaque:
        return prepared(optimizers.Adagrad(rate, 0.5, epsilon=0.125), module)

    @since("1.1")
    def optimizer__adadelta(self, module: Module, rate: float) -> Opaque:
        return prepared(optimizers.Adadelta(rate, 0.5, epsilon=0.125), module)

    @since("1.1")
    def optimizer__adamax(self, module: Module, rate: float) -> Opaque:
        return prepared(optimizers.Adamax(rate, 0.5, 0.75, epsilon=0.125), module)

    @since("1.1")
    def optimizer__lion(self, module: Module, rate: float) -> Opaque:
        return prepared(optimizers.Lion(rate, 0.75, 0.25), module)

    @since("1.1")
    def optimizer__ftrl(self, module: Module, rate: float) -> Opaque:
        return prepared(optimizers.Ftrl(rate, initial_accumulator_value=0.5, beta=0.25), module)

    @since("1.1")
    def optimizer__adafactor(self, module: Module, rate: float) -> Opaque:
        return prepared(optimizers.Adafactor(rate, -0.5, relative_step=False), module)

    @since("1.1")
    def optimizer__lamb(self, module: Module, rate: float) -> Opaque:
        return prepared(optimizers.Lamb(rate, 0.5, 0.75, epsilon=0.125), module)

    if hasattr(optimizers, "ScheduleFreeAdamW"):

        @since("1.1")
        def optimizer__schedule_free(self, module: Module, rate: float) -> Opaque:
            optimizer = optimizers.ScheduleFreeAdamW(rate, 0.5, 0.75, 0.125, warmup_steps=2)
            return prepared(optimizer, module)
