"""Optimizers and their slots."""

import copy
import pickle

import varref
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Function, Module, Opaque

from .variables import Variables


class Optimizers(Variables):
    @since("1.1")
    def sgd(self, module: Module, rate: float, momentum: float) -> Opaque:
        return varref.SGD(module.parameters(), rate, momentum)

    @since("1.1")
    def sgd__added(self, module: Module, rate: float, momentum: float) -> Opaque:
        optimizer = varref.SGD([], rate, momentum)
        optimizer.add(vars(module).values(), rate)
        return optimizer

    @since("1.1")
    def set_rate(self, optimizer: Opaque, rate: float) -> None:
        optimizer.set_rate(rate)

    @since("1.1")
    def add_parameters(self, optimizer: Opaque, module: Module, rate: float) -> None:
        optimizer.add(module.parameters(), rate)

    @since("1.1")
    def apply_gradients(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        module.clear_grads()
        for key, gradient in gradients.items():
            getattr(module, key).grad = gradient
        optimizer.step()

    @since("1.1")
    def minimize(
        self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
    ) -> None:
        module.clear_grads()
        function(*[getattr(module, key) for key in keys]).sum().backward()
        optimizer.step()

    @since("1.1")
    def accumulate(self, module: Module, rate: float, batches: list[dict[str, Array]]) -> None:
        optimizer = varref.SGD(module.parameters(), rate)
        for n in range(0, len(batches), 2):
            module.clear_grads()
            for batch in batches[n : n + 2]:
                for key, gradient in batch.items():
                    half = varref.Parameter(gradient)
                    half.grad = gradient / 2
                    getattr(module, key).add_grad(half)
            optimizer.step()

    @since("1.1")
    def train_mixed(self, module: Module, rate: float, batches: list[dict[str, Array]]) -> None:
        optimizer = varref.SGD(module.parameters(), rate)
        for batch in batches:
            for key, gradient in batch.items():
                v = getattr(module, key)
                v.grad = varref.Variable(gradient).cast(v.dtype).array
            optimizer.step()

    @since("1.1")
    def train_decayed(
        self,
        module: Module,
        rate: float,
        batches: list[dict[str, Array]],
        decay: float,
        exempt: list[str],
    ) -> None:
        optimizer = varref.SGD(module.parameters(), rate)
        for batch in batches:
            for key, gradient in batch.items():
                v = getattr(module, key)
                v.grad = gradient
                if key not in exempt:
                    pull = varref.Parameter(v.array)
                    pull.grad = v.array * decay
                    v.add_grad(pull)
            optimizer.step()

    @since("1.1")
    def compile_step(self, optimizer: Opaque, module: Module) -> Opaque:
        def step(*arguments: Opaque) -> None:
            for parameter, gradient in zip(arguments[::2], arguments[1::2], strict=True):
                parameter.grad = gradient
            optimizer.step()

        compiled = varref.compile(step)
        return lambda gradients: compiled(
            *[each for key in gradients for each in (getattr(module, key), gradients[key])]
        )

    @since("1.1")
    def optimizer_arrays(self, optimizer: Opaque) -> list[Array]:
        return optimizer.velocities()

    @since("1.1")
    def step_count(self, optimizer: Opaque) -> int:
        return optimizer.steps

    @since("1.1")
    def save_optimizer(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        return optimizer.state_dict()

    @since("1.1")
    def restore_optimizer(self, optimizer: Opaque, module: Module, saved: Opaque) -> None:
        optimizer.load_state_dict(saved)

    @since("1.1")
    def clone_optimizer__deepcopy(self, optimizer: Opaque, module: Module) -> list[Opaque]:
        return copy.deepcopy([optimizer, module])

    @since("1.1")
    def clone_optimizer__pickle(self, optimizer: Opaque, module: Module) -> list[Opaque]:
        return pickle.loads(pickle.dumps([optimizer, module]))
