"""Optimizers and their slots."""

import copy
import functools
import inspect
import operator

import flax
import jax
import optax
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Function, Module, Opaque

from .variables import RELEASE, Variables


def _update(optimizer: Opaque, module: Module, grads: Opaque) -> None:
    if hasattr(optimizer, "model"):
        optimizer.update(grads)
    else:
        optimizer.update(module, grads)


def _as_state(module: Module, gradients: dict[str, Array]) -> Opaque:
    return nnx.State({key: type(getattr(module, key))(g) for key, g in gradients.items()})


def _apply(optimizer: Opaque, module: Module, gradients: dict[str, Array]) -> None:
    _update(optimizer, module, _as_state(module, gradients))


def _loss(function: Function, keys: list[str]) -> Function:
    return lambda module: function(*[getattr(module, key) for key in keys]).sum()


def _descend(grads: Opaque, state: Opaque, params: Opaque, *, rate: float) -> Opaque:
    """An Optax rule that is given its rate at each step."""
    return jax.tree.map(lambda g: -rate * g, grads), state


def _is_state(node: Opaque) -> bool:
    return isinstance(node, nnx.State)


def _kept(optimizer: Opaque) -> Opaque:
    """Its arrays, in the lists, named tuples and dicts that Flax can serialise."""
    kept = nnx.as_pure([optimizer.step, optimizer.opt_state])
    return jax.tree.map(
        lambda x: nnx.to_pure_dict(x) if _is_state(x) else x, kept, is_leaf=_is_state
    )


def _labels(tree: Opaque) -> Opaque:
    leaves, structure = jax.tree.flatten(tree)
    return structure.unflatten(["other" if n else "first" for n in range(len(leaves))])


class Optimizers(Variables):
    if "model" in inspect.signature(nnx.Optimizer.update).parameters:  # It once held its model.

        @since("1.1")
        def sgd(self, module: Module, rate: float, momentum: float) -> Opaque:
            return nnx.Optimizer(module, optax.sgd(rate, momentum), wrt=nnx.Param)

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
            _update(optimizer, module, nnx.grad(_loss(function, keys))(module))

        @since("1.1")
        def accumulate(self, module: Module, rate: float, batches: list[dict[str, Array]]) -> None:
            optimizer = nnx.Optimizer(module, optax.MultiSteps(optax.sgd(rate), 2), wrt=nnx.Param)
            step = nnx.jit(_apply)  # Eagerly, its branch would be compiled at each call.
            for batch in batches:
                step(optimizer, module, batch)

        @since("1.1")
        def train_decayed(
            self,
            module: Module,
            rate: float,
            batches: list[dict[str, Array]],
            decay: float,
            exempt: list[str],
        ) -> None:
            graph, params = nnx.split(module)
            mask = nnx.map_state(lambda path, v: v.replace(path[0] not in exempt), params)
            rule = optax.chain(optax.add_decayed_weights(decay, lambda _: mask), optax.sgd(rate))
            state = nnx.TrainState.create(graph, params=params, tx=rule)
            for batch in batches:
                state = state.apply_gradients(_as_state(module, batch))
            nnx.update(module, state.params)

        @since("1.1")
        def train_mixed(self, module: Module, rate: float, batches: list[dict[str, Array]]) -> None:
            optimizer = nnx.Optimizer(module, optax.sgd(rate), wrt=nnx.Param)
            for batch in batches:
                _apply(optimizer, module, batch)

        @since("1.1")
        def train_mixed__train_state(
            self, module: Module, rate: float, batches: list[dict[str, Array]]
        ) -> None:
            graph, params = nnx.split(module)
            state = nnx.TrainState.create(graph, params=params, tx=optax.sgd(rate))
            for batch in batches:
                state = state.apply_gradients(_as_state(module, batch))
            nnx.update(module, state.params)

        @since("1.1")
        def compile_step(self, optimizer: Opaque, module: Module) -> Opaque:
            return functools.partial(nnx.jit(_apply), optimizer, module)

        @since("1.1")
        def optimizer_arrays(self, optimizer: Opaque) -> list[Array]:
            return jax.tree.leaves(nnx.state(optimizer, nnx.OptState))

        @since("1.1")
        def optimizer_arrays__by_class(self, optimizer: Opaque) -> list[Array]:
            return jax.tree.leaves(nnx.state(optimizer, nnx.OptVariable))

        @since("1.1")
        def step_count(self, optimizer: Opaque) -> int:
            return operator.index(optimizer.step)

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

        @since("1.1")
        def minimize__value_and_grad(
            self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
        ) -> None:
            _update(optimizer, module, nnx.value_and_grad(_loss(function, keys))(module)[1])

        @since("1.1")
        def minimize__diff_state(
            self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
        ) -> None:
            loss, wrt = _loss(function, keys), nnx.DiffState(1, nnx.Param)
            _update(optimizer, module, nnx.grad(lambda _, m: loss(m), argnums=wrt)(None, module))

        @since("1.1")
        def accumulate__train_state(
            self, module: Module, rate: float, batches: list[dict[str, Array]]
        ) -> None:
            graph, params = nnx.split(module)
            rule = optax.MultiSteps(optax.sgd(rate), 2)
            state = nnx.TrainState.create(graph, params=params, tx=rule, step=1)
            step = jax.jit(nnx.TrainState.apply_gradients)
            for _ in batches:
                state = step(state, _as_state(module, batches[state.step - 1]))
            nnx.update(module, state.params)

    if hasattr(nnx, "ModelAndOptimizer"):  # It is deprecated.

        @since("1.1")
        def sgd__with_model(self, module: Module, rate: float, momentum: float) -> Opaque:
            return nnx.ModelAndOptimizer(module, optax.sgd(rate, momentum))

        @since("1.1")
        def train_decayed__two_optimizers(
            self,
            module: Module,
            rate: float,
            batches: list[dict[str, Array]],
            decay: float,
            exempt: list[str],
        ) -> None:
            spared = nnx.filterlib.PathIn(*((key,) for key in exempt))
            decayed = optax.chain(optax.add_decayed_weights(decay), optax.sgd(rate, 0.0))
            optimizers = [
                nnx.Optimizer(module, decayed, wrt=nnx.All(nnx.Param, nnx.Not(spared))),
                nnx.ModelAndOptimizer(module, optax.sgd(rate), wrt=spared),
            ]
            for batch in batches:
                for optimizer in optimizers:
                    _apply(optimizer, module, batch)

        @since("1.1")
        def accumulate__extra_argument(
            self, module: Module, rate: float, batches: list[dict[str, Array]]
        ) -> None:
            rule = optax.GradientTransformationExtraArgs(optax.init_empty_state, _descend)
            optimizer = nnx.ModelAndOptimizer(module, optax.MultiSteps(rule, 2))
            step = nnx.jit(lambda optimizer, grads: optimizer.update(grads, rate=rate))
            for batch in batches:
                step(optimizer, _as_state(module, batch))

    if hasattr(nnx, "as_pure"):

        @since("1.1")
        def save_optimizer__bytes(self, optimizer: Opaque, module: Module, folder: str) -> Opaque:
            return flax.serialization.to_bytes(_kept(optimizer))

        @since("1.1")
        def restore_optimizer__bytes(
            self, optimizer: Opaque, module: Module, saved: Opaque
        ) -> None:
            loaded = flax.serialization.from_bytes(_kept(optimizer), saved)
            nnx.update([optimizer.step, optimizer.opt_state], nnx.state(jax.device_put(loaded)))

    if hasattr(nnx, "EMA"):

        @since("1.1")
        def average(self, modules: list[Module], decay: float | None) -> Module:
            average = nnx.EMA(modules[0], decay or 0.0)
            for count, module in enumerate(modules[1:], start=1):
                average.decay = count / (count + 1) if decay is None else decay
                average.update(module)
            return average.apply_to(modules[0])

        @since("1.1")
        def average__parameters(self, modules: list[Module], decay: float | None) -> Module:
            average = nnx.EMA(modules[0], decay or 0.0, only=nnx.Param)
            averaged = average.apply_to(modules[-1])  # It shares the average's variables.
            for count, module in enumerate(modules[1:], start=1):
                average.decay = count / (count + 1) if decay is None else decay
                average.update(module)
            return averaged

    if RELEASE >= (0, 12, 7):

        @since("1.1")
        def minimize__returned_updates(
            self, optimizer: Opaque, module: Module, function: Function, keys: list[str]
        ) -> None:
            grads = nnx.grad(_loss(function, keys))(module)
            if hasattr(optimizer, "model"):
                optimizer.update(grads)
                return
            updates = optimizer.update(nnx.clone(module), grads)
            nnx.update(
                module, optax.apply_updates(nnx.as_pure(nnx.state(module, nnx.Param)), updates)
            )

    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def optimizer__tree(self, module: Module, rate: float) -> Opaque:
            return nnx.Optimizer(module, optax.sgd(rate, 0.5, True), wrt=nnx.Param, graph=False)

        @since("1.1")
        def accumulate__refs(
            self, module: Module, rate: float, batches: list[dict[str, Array]]
        ) -> None:
            net = nnx.with_vars(module, ref=True)
            optimizer = nnx.Optimizer(net, optax.MultiSteps(optax.sgd(rate), 2), wrt=nnx.Param)
            step = nnx.jit(nnx.Optimizer.update, graph=False)
            for batch in batches:
                step(optimizer, net, _as_state(module, batch))
            nnx.update(module, nnx.as_pure(nnx.state(net)))

        @since("1.1")
        def accumulate__argument_as_a_variable(
            self, module: Module, rate: float, batches: list[dict[str, Array]]
        ) -> None:
            # A rule is given arrays, and never variables.
            def descend(grads: Opaque, state: Opaque, params: Opaque, *, like: Opaque) -> Opaque:
                return jax.tree.map(lambda g, _: -rate * g, grads, like), state

            rule = optax.GradientTransformationExtraArgs(optax.init_empty_state, descend)
            optimizer = nnx.Optimizer(module, rule, wrt=nnx.Param)
            for pair in zip(batches[::2], batches[1::2], strict=True):
                mean = jax.tree.map(lambda a, b: (a + b) / 2, *pair)
                optimizer.update(module, _as_state(module, mean), like=nnx.state(module))
