"""Optimizers and their slots."""

import contextlib
import copy
import functools
from collections.abc import Iterator

import megengine as mge
from megengine.autodiff import GradManager
from megengine.core.tensor.utils import set_convert_inputs

from varspec.protocol.adapter import since
from varspec.protocol.operations import (
    Array,
    Function,
    Module,
    Opaque,
)

from .variables import Variables, device_of


@contextlib.contextmanager
def _beside(module: Module) -> Iterator[None]:
    """Slots and rates are made on the default device, so a script sets that to its model's."""
    before = mge.get_default_device()
    mge.set_default_device(device_of(next(module.parameters())))
    try:
        yield
    finally:
        mge.set_default_device(before)


def _step(optimizer: Opaque, module: Module, gradients: dict[str, Array]) -> None:
    for key, gradient in gradients.items():
        getattr(module, key).grad = gradient
    with _beside(module):
        optimizer.step().clear_grad()


class Optimizers(Variables):
    @since("1.1")
    def reset__conversions(self) -> None:
        set_convert_inputs(True)  # A step that raises leaves them off, for the whole process.

    @since("1.1")
    def sgd(self, module: Module, rate: float, momentum: float) -> Opaque:
        with _beside(module):
            return mge.optimizer.SGD(module.parameters(), rate, momentum)

    @since("1.1")
    def adam(self, module: Module, rate: float) -> Opaque:
        with _beside(module):
            return mge.optimizer.Adam(module.parameters(), rate)

    @since("1.1")
    def optimizer__adagrad(self, module: Module, rate: float) -> Opaque:
        with _beside(module):
            return mge.optimizer.Adagrad(module.parameters(), rate)

    @since("1.1")
    def set_rate(self, optimizer: Opaque, rate: float) -> None:
        for group in optimizer.param_groups:
            group["lr"] = rate

    @since("1.1")
    def add_parameters(self, optimizer: Opaque, module: Module, rate: float) -> None:
        optimizer.add_param_group({"params": module.parameters(), "lr": rate})

    @since("1.1")
    def apply_gradients(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        _step(optimizer, module, gradients)

    @since("1.1")
    def minimize(
        self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
    ) -> None:
        optimizer.clear_grad()
        with GradManager().attach(module.parameters()) as manager:
            manager.backward(function(*[getattr(module, key) for key in keys]).sum())
        with _beside(module):
            optimizer.step()

    @since("1.1")
    def compile_step(self, optimizer: Opaque, module: Module) -> Opaque:
        return mge.jit.trace(functools.partial(_step, optimizer, module))

    @since("1.1")
    def optimizer_arrays(self, optimizer: Opaque) -> list[Array]:
        states = optimizer.state_dict(keep_var=True)["state"]
        return [slot for _, state in sorted(states.items()) for _, slot in sorted(state.items())]

    @since("1.1")
    def save_optimizer(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        return optimizer.state_dict()

    @since("1.1")
    def restore_optimizer(self, optimizer: Opaque, module: Module, saved: Opaque) -> None:
        with _beside(module):
            optimizer.load_state_dict(saved)

    @since("1.1")
    def clone_optimizer(self, optimizer: Opaque, module: Module) -> list[Opaque]:
        return copy.deepcopy([optimizer, module])
