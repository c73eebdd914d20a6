"""Trainers and their slots."""

import mxnet as mx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Function, Module, Opaque

from .variables import Variables


def _backward(module: Module, gradients: dict[str, Array]) -> None:
    """A Trainer takes a gradient for stale unless a backward pass has written it."""
    with mx.autograd.record():
        results = [mx.nd.identity(module[key].data()) for key in gradients]
    mx.autograd.backward(results, list(gradients.values()))


class Optimizers(Variables):
    @since("1.1")
    def sgd(self, module: Module, rate: float, momentum: float) -> Opaque:
        return mx.gluon.Trainer(module, "sgd", {"learning_rate": rate, "momentum": momentum})

    @since("1.1")
    def adam(self, module: Module, rate: float) -> Opaque:
        return mx.gluon.Trainer(module, "adam", {"learning_rate": rate})

    @since("1.1")
    def optimizer__rmsprop(self, module: Module, rate: float) -> Opaque:
        return mx.gluon.Trainer(module, "rmsprop", {"learning_rate": rate})

    @since("1.1")
    def set_rate(self, optimizer: Opaque, rate: float) -> None:
        optimizer.set_learning_rate(rate)

    @since("1.1")
    def apply_gradients(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        _backward(module, gradients)
        optimizer.step(1, ignore_stale_grad=True)

    @since("1.1")
    def minimize(
        self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
    ) -> None:
        with mx.autograd.record():
            loss = function(*[module[key].data() for key in keys])
        loss.backward()
        optimizer.step(1, ignore_stale_grad=True)

    @since("1.1")
    def accumulate(self, module: Module, rate: float, batches: list[dict[str, Array]]) -> None:
        module.setattr("grad_req", "add")
        trainer = mx.gluon.Trainer(module, "sgd", {"learning_rate": rate})
        for count, gradients in enumerate(batches, 1):
            _backward(module, gradients)
            if count % 2 == 0:
                trainer.step(2)
                module.zero_grad()

    @since("1.1")
    def optimizer_arrays(self, optimizer: Opaque) -> list[Array]:
        # No public method gives the slots. A rule keeps none, one or a tuple for a parameter.
        states = [state for _, state in sorted(optimizer._updaters[0].states.items())]
        slots = [state if isinstance(state, tuple) else (state,) for state in states]
        return [slot for each in slots for slot in each if slot is not None]

    @since("1.1")
    def step_count(self, optimizer: Opaque) -> int:
        return optimizer.optimizer.num_update

    @since("1.1")
    def save_optimizer(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        optimizer.save_states(f"{folder}/trainer.states")
        return f"{folder}/trainer.states"

    @since("1.1")
    def restore_optimizer(self, optimizer: Opaque, module: Module, saved: Opaque) -> None:
        optimizer.load_states(saved)
