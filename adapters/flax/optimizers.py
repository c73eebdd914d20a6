"""Optimizers and their slots."""

import copy
import functools

import jax
import optax
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Function, Module, Opaque

from .variables import Variables


def _update(optimizer: Opaque, module: Module, grads: Opaque) -> None:
    if isinstance(optimizer, nnx.ModelAndOptimizer):
        optimizer.update(grads)
    else:
        optimizer.update(module, grads)


def _apply(optimizer: Opaque, module: Module, gradients: dict[str, Array]) -> None:
    grads = nnx.State({key: type(getattr(module, key))(g) for key, g in gradients.items()})
    _update(optimizer, module, grads)


def _labels(tree: Opaque) -> Opaque:
    leaves, structure = jax.tree.flatten(tree)
    return structure.unflatten(["other" if n else "first" for n in range(len(leaves))])


class Optimizers(Variables):
    if hasattr(nnx, "ModelAndOptimizer"):  # Until then, an optimizer held its model.

        @since("1.1")
        def sgd(self, module: Module, rate: float, momentum: float) -> Opaque:
            return nnx.Optimizer(module, optax.sgd(rate, momentum), wrt=nnx.Param)

        @since("1.1")
        def sgd__with_model(self, module: Module, rate: float, momentum: float) -> Opaque:
            return nnx.ModelAndOptimizer(module, optax.sgd(rate, momentum))

        @since("1.1")
        def sgd__masked(self, module: Module, rate: float, momentum: float) -> Opaque:
            rules = {label: optax.sgd(rate, momentum) for label in ("first", "other")}
            rule = optax.multi_transform(rules, _labels)
            return nnx.Optimizer(module, rule, wrt=nnx.Param)

        @since("1.1")
        def adam(self, module: Module, rate: float) -> Opaque:
            # Optax refuses its default `eps` in half precision.
            return nnx.Optimizer(module, optax.adam(rate, eps=1e-3), wrt=nnx.Param)

        @since("1.1")
        def optimizer__adamw(self, module: Module, rate: float) -> Opaque:
            rule = optax.adamw(optax.linear_schedule(rate, 0.0, 8), weight_decay=0.125)
            return nnx.Optimizer(module, rule, wrt=nnx.Param)

        @since("1.1")
        def apply_gradients(
            self, optimizer: Opaque, module: Module, gradients: dict[str, Array]
        ) -> None:
            _apply(optimizer, module, gradients)

        @since("1.1")
        def minimize(
            self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
        ) -> None:
            grads = nnx.grad(lambda m: function(*[getattr(m, key) for key in keys]).sum())(module)
            _update(optimizer, module, grads)

        @since("1.1")
        def accumulate(self, module: Module, rate: float, batches: list[dict[str, Array]]) -> None:
            optimizer = nnx.Optimizer(module, optax.MultiSteps(optax.sgd(rate), 2), wrt=nnx.Param)
            step = nnx.jit(_apply)  # Eagerly, its branch would be compiled at each call.
            for batch in batches:
                step(optimizer, module, batch)

        @since("1.1")
        def compile_step(self, optimizer: Opaque, module: Module) -> Opaque:
            return functools.partial(nnx.jit(_apply), optimizer, module)

        @since("1.1")
        def optimizer_arrays(self, optimizer: Opaque) -> list[Array]:
            return jax.tree.leaves(nnx.state(optimizer, nnx.OptState))

        @since("1.1")
        def step_count(self, optimizer: Opaque) -> int:
            return int(optimizer.step[...])

        @since("1.1")
        def save_optimizer__state(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
            return nnx.state(optimizer)

        @since("1.1")
        def restore_optimizer__state(
            self, optimizer: Opaque, module: Module, saved: Opaque
        ) -> None:
            nnx.update(optimizer, saved)

        @since("1.1")
        def save_optimizer__pure_dict(
            self, optimizer: Opaque, module: Module, folder: str
        ) -> Opaque:
            return nnx.to_pure_dict(nnx.state(optimizer, nnx.OptState))

        @since("1.1")
        def restore_optimizer__pure_dict(
            self, optimizer: Opaque, module: Module, saved: Opaque
        ) -> None:
            state = nnx.state(optimizer, nnx.OptState)
            nnx.replace_by_pure_dict(state, saved)
            nnx.update(optimizer, state)

        @since("1.1")
        def clone_optimizer__clone(self, optimizer: Opaque, module: Module) -> list[Opaque]:
            return nnx.clone([optimizer, module])

        @since("1.1")
        def clone_optimizer__deepcopy(self, optimizer: Opaque, module: Module) -> list[Opaque]:
            return copy.deepcopy([optimizer, module])
