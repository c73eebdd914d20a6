"""Optimizers and their slots."""

import paddle
from paddle.utils import unique_name

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Function, Module, Opaque

from .variables import Variables


def _named(module: Module) -> list[Opaque]:
    """Its parameters, under names that another run would give them too.

    Saved slots are matched by name, and the default names count all that a process has made.
    """
    for key, parameter in module.named_parameters():
        parameter.name = key
    return module.parameters()


def _step(optimizer: Opaque) -> None:
    with unique_name.guard():  # The first step makes the slots, whose names are counted too.
        optimizer.step()


class Optimizers(Variables):
    @since("1.1")
    def sgd(self, module: Module, rate: float, momentum: float) -> Opaque:
        return paddle.optimizer.Momentum(rate, momentum, _named(module))

    @since("1.1")
    def sgd__multi_tensor(self, module: Module, rate: float, momentum: float) -> Opaque:
        return paddle.optimizer.Momentum(rate, momentum, _named(module), use_multi_tensor=True)

    @since("1.1")
    def sgd__groups(self, module: Module, rate: float, momentum: float) -> Opaque:
        return paddle.optimizer.Momentum(rate, momentum, [{"params": [p]} for p in _named(module)])

    @since("1.1")
    def adam(self, module: Module, rate: float) -> Opaque:
        return paddle.optimizer.Adam(rate, parameters=_named(module))

    @since("1.1")
    def adam__multi_tensor(self, module: Module, rate: float) -> Opaque:
        return paddle.optimizer.Adam(rate, parameters=_named(module), use_multi_tensor=True)

    @since("1.1")
    def optimizer__adamw(self, module: Module, rate: float) -> Opaque:
        return paddle.optimizer.AdamW(rate, parameters=_named(module), weight_decay=0.125)

    @since("1.1")
    def set_rate(self, optimizer: Opaque, rate: float) -> None:
        optimizer.set_lr(rate)

    @since("1.1")
    def apply_gradients(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        optimizer.clear_grad(set_to_zero=False)
        for key, gradient in gradients.items():
            getattr(module, key).backward(gradient)
        _step(optimizer)

    @since("1.1")
    def minimize(
        self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
    ) -> None:
        optimizer.clear_grad()
        function(*[getattr(module, key) for key in keys]).sum().backward()
        _step(optimizer)

    @since("1.1")
    def optimizer_arrays(self, optimizer: Opaque) -> list[Array]:
        return [array for _, array in sorted(optimizer.state_dict().items())]

    @since("1.1")
    def save_optimizer__state_dict(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        return optimizer.state_dict()

    @since("1.1")
    def restore_optimizer__state_dict(
        self, optimizer: Opaque, module: Module, saved: Opaque
    ) -> None:
        optimizer.set_state_dict(saved)

    @since("1.1")
    def save_optimizer__file(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        paddle.save(optimizer.state_dict(), f"{folder}/optimizer.pdopt")
        return f"{folder}/optimizer.pdopt"

    @since("1.1")
    def restore_optimizer__file(self, optimizer: Opaque, module: Module, saved: Opaque) -> None:
        optimizer.set_state_dict(paddle.load(saved))
