"""Optimizers and their slots. An optimizer is a cell, which is called with the gradients."""

import mindspore as ms
from mindspore import nn, ops

from varspec.protocol.operations import Array, Function, Module, Opaque

from .variables import Variables


def _named(module: Module) -> list[Opaque]:
    """Its live parameters, under the distinct names that an optimizer demands."""
    module.update_parameters_name()
    return module.trainable_params()


class Optimizers(Variables):
    def sgd(self, module: Module, rate: float, momentum: float) -> Opaque:
        return nn.Momentum(_named(module), rate, float(momentum))

    def adam(self, module: Module, rate: float) -> Opaque:
        return nn.Adam(_named(module), rate)

    def set_rate(self, optimizer: Opaque, rate: float) -> None:
        ops.assign(optimizer.learning_rate, ms.Tensor(rate, ms.float32))

    def apply_gradients(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        by_name = {getattr(module, key).name: array for key, array in gradients.items()}
        optimizer(tuple(by_name[p.name] for p in optimizer.parameters if p.name in by_name))

    def minimize(
        self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
    ) -> None:
        members = [getattr(module, key) for key in keys]
        optimizer(ms.grad(lambda: function(*members), None, optimizer.parameters)())

    def optimizer_arrays(self, optimizer: Opaque) -> list[Array]:
        return [p.data for p in optimizer.get_parameters()]

    def step_count(self, optimizer: Opaque) -> int:
        return optimizer.global_step.item()

    def save_optimizer(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        ms.save_checkpoint(optimizer, f"{folder}/optimizer.ckpt")
        return f"{folder}/optimizer.ckpt"

    def restore_optimizer(self, optimizer: Opaque, module: Module, saved: Opaque) -> None:
        ms.load_checkpoint(saved, optimizer)
