"""Optimizers and their slots."""

import copy

import mlx.core as mx
from mlx import nn, optimizers, utils

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Function, Module, Opaque

from .variables import Variables


def _apply(optimizer: Opaque, module: Module, gradients: dict[str, Array]) -> None:
    optimizer.update(module, {key: {"w": gradient} for key, gradient in gradients.items()})


class Optimizers(Variables):
    @since("1.1")
    def sgd(self, module: Module, rate: float, momentum: float) -> Opaque:
        return optimizers.SGD(rate, momentum)

    if hasattr(optimizers, "MultiOptimizer"):

        @since("1.1")
        def sgd__multi(self, module: Module, rate: float, momentum: float) -> Opaque:
            parts = [optimizers.SGD(rate, momentum), optimizers.SGD(rate, momentum)]
            # A tied weight goes to one optimizer under all its names.
            names = [f"{key}.w" for key, member in module.items() if member is module.get("a")]
            return optimizers.MultiOptimizer(
                parts, [lambda path, _: path in (*names, "layers.1.w")]
            )

    @since("1.1")
    def adam(self, module: Module, rate: float) -> Opaque:
        return optimizers.Adam(rate, bias_correction=True)

    @since("1.1")
    def optimizer__adamw(self, module: Module, rate: float) -> Opaque:
        return optimizers.AdamW(optimizers.exponential_decay(rate, 0.5), weight_decay=0.125)

    @since("1.1")
    def optimizer__adafactor(self, module: Module, rate: float) -> Opaque:
        return optimizers.Adafactor(rate, beta_1=0.5, relative_step=False)

    @since("1.1")
    def set_rate(self, optimizer: Opaque, rate: float) -> None:
        optimizer.learning_rate = rate

    @since("1.1")
    def apply_gradients(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        _apply(optimizer, module, gradients)

    @since("1.1")
    def apply_gradients__list(
        self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
    ) -> None:
        # A layer that has no parameters leaves a gap in each tree.
        layers = [{"w": gradients[key]} if key in gradients else {} for key in module]
        optimizer.update(nn.Sequential(nn.ReLU(), *module.values()), {"layers": [{}, *layers]})

    @since("1.1")
    def minimize(
        self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
    ) -> None:
        _, grads = nn.value_and_grad(module, lambda: function(*[module[k].w for k in keys]).sum())()
        optimizer.update(module, grads)

    @since("1.1")
    def compile_step(self, optimizer: Opaque, module: Module) -> Opaque:
        state = [module.state, optimizer.state]
        return mx.compile(
            lambda grads: _apply(optimizer, module, grads), inputs=state, outputs=state
        )

    @since("1.1")
    def optimizer_arrays(self, optimizer: Opaque) -> list[Array]:
        return [array for _, array in sorted(utils.tree_flatten(optimizer.state))]

    @since("1.1")
    def save_optimizer__state(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        return optimizer.state

    @since("1.1")
    def restore_optimizer__state(self, optimizer: Opaque, module: Module, saved: Opaque) -> None:
        optimizer.state = saved

    @since("1.1")
    def save_optimizer__safetensors(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
        mx.save_safetensors(f"{folder}/optimizer", dict(utils.tree_flatten(optimizer.state)))
        return f"{folder}/optimizer.safetensors"

    @since("1.1")
    def restore_optimizer__safetensors(
        self, optimizer: Opaque, module: Module, saved: Opaque
    ) -> None:
        optimizer.state = utils.tree_unflatten(list(mx.load(saved).items()))

    @since("1.1")
    def clone_optimizer__deepcopy(self, optimizer: Opaque, module: Module) -> list[Opaque]:
        return copy.deepcopy([optimizer, module])
