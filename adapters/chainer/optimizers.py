"""Optimizers, whose slots lie in each parameter's update rule."""

import copy

import chainer

from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Function,
    Module,
    Opaque,
)

from .variables import Variables


class Optimizers(Variables):
    @since("1.1")
    def sgd(self, module: Module, rate: float, momentum: float) -> Opaque:
        return chainer.optimizers.MomentumSGD(rate, momentum).setup(module)

    @since("1.1")
    def adam(self, module: Module, rate: float) -> Opaque:
        return chainer.optimizers.Adam(rate).setup(module)

    @since("1.1")
    def optimizer__rmsprop(self, module: Module, rate: float) -> Opaque:
        return chainer.optimizers.RMSprop(rate).setup(module)

    @since("1.1")
    def set_rate(self, optimizer: Opaque, rate: float) -> None:
        optimizer.lr = rate

    @since("1.1")
    def apply_gradients(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        module.cleargrads()
        for key, gradient in gradients.items():
            getattr(module, key).grad = gradient
        optimizer.update()

    @since("1.1")
    def minimize(
        self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
    ) -> None:
        members = [getattr(module, key) for key in keys]
        optimizer.update(lambda: chainer.functions.sum(function(*members)))

    @since("1.1")
    def optimizer_arrays(self, optimizer: Opaque) -> list[Array]:
        states = [parameter.update_rule.state or {} for parameter in optimizer.target.params()]
        return [state[key] for state in states for key in sorted(state)]

    @since("1.1")
    def step_count(self, optimizer: Opaque) -> int:
        return optimizer.t

    @since("1.1")
    def save_optimizer(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        chainer.serializers.save_npz(f"{folder}/optimizer.npz", optimizer)
        return f"{folder}/optimizer.npz"

    @since("1.1")
    def restore_optimizer(self, optimizer: Opaque, module: Module, saved: Opaque) -> None:
        chainer.serializers.load_npz(saved, optimizer)

    @since("1.1")
    def clone_optimizer(self, optimizer: Opaque, module: Module) -> list[Opaque]:
        return copy.deepcopy([optimizer, module])
