"""Variables on their way to and from Linen, Flax's older library of layers."""

import functools

import jax
import numpy as np
from flax import linen, nnx, traverse_util

from varspec import only
from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values, Variable

from .partitioning import CLASSES, FEATURES, LOGICAL, named, shard_as_named
from .stateless import in_classes
from .variables import RELEASE, Variables


class Named(nnx.Param):  # type: ignore[misc]
    """A subclass whose collection is given a name."""


class Unnamed(nnx.Param):  # type: ignore[misc]
    """A subclass whose collection takes the name of the class."""


class Holder(nnx.Module):  # type: ignore[misc]
    def __init__(self, held: Opaque) -> None:
        self.held = nnx.data(held)

    def __call__(self) -> None:
        pass


def in_linen(held: Opaque) -> Opaque:
    """The collections of a Linen module that wraps these variables."""
    wrapper = nnx.bridge.ToLinen(lambda: Holder(nnx.clone(held)), skip_rng=True)
    made = wrapper.init({}, mutable=True)  # By default it leaves the intermediates out.
    return {name: collection["held"] for name, collection in made.items()}


def by_collection(
    module: Module, groups: list[list[str]], classes: dict[str, type]
) -> list[dict[str, Array]]:
    """Each group's variables take a class, and are looked for in the collection of its name."""
    found = linen.meta.unbox(in_linen(in_classes(module, groups, list(classes.values()))))
    return [traverse_util.flatten_dict(found.get(name, {}), sep=".") for name in classes]


def from_linen(v: Variable, box: Opaque) -> Variable:
    """A parameter like `v`, which a Linen module declares with this wrapper of initializers."""

    class Declaring(linen.Module):  # type: ignore[misc]
        def setup(self) -> None:
            self.param("w", box(linen.initializers.zeros), v.shape, v.dtype)

        def __call__(self) -> None:
            pass

    with nnx.use_eager_sharding(False):
        return nnx.bridge.ToNNX(Declaring(), nnx.Rngs(0)).lazy_init().w


class Bridge(Variables):
    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def moving_statistics__from_linen(
            self, batches: list[Array], decay: float
        ) -> dict[str, Values]:
            norm = linen.BatchNorm(use_running_average=False, momentum=decay)
            layer = nnx.bridge.ToNNX(linen.Sequential([norm]), nnx.Rngs(0))
            layer = nnx.jit(nnx.bridge.ToNNX.lazy_init)(layer, batches[0])
            call = nnx.jit(lambda layer, batch: layer(batch, mutable=["batch_stats"]))
            for batch in batches:
                call(layer, batch)
            mean, variance = map(np.array, jax.tree.leaves(nnx.state(layer, nnx.BatchStat)))
            return {"mean": mean, "variance": variance}

        @since("1.1")
        def moving_statistics__to_linen(
            self, batches: list[Array], decay: float
        ) -> dict[str, Values]:
            layer = nnx.bridge.to_linen(nnx.BatchNorm, 1, momentum=decay)
            variables = jax.jit(layer.init)(jax.random.key(0), batches[0])
            apply = jax.jit(lambda *given: layer.apply(*given, mutable="batch_stats")[1])
            for batch in batches:
                variables |= apply(variables, batch)
            kept = variables["batch_stats"]
            return {"mean": np.array(kept["mean"]), "variance": np.array(kept["var"])}

        @since("1.1")
        def split__to_linen(
            self, module: Module, groups: list[list[str]]
        ) -> list[dict[str, Array]]:
            # The first class is a subclass of the second.
            classes = {"perturbations": nnx.Perturbation, "intermediates": nnx.Intermediate}
            return by_collection(module, groups, classes | {"cache": nnx.Cache})

        @since("1.1")
        def split__own_collections(
            self, module: Module, groups: list[list[str]]
        ) -> list[dict[str, Array]]:
            nnx.register_variable_name("adapters", overwrite=True)(Named)
            classes = {"adapters": Named, "Unnamed": Unnamed, "params": nnx.Param}
            return by_collection(module, groups, classes)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__to_linen(self, module: Module) -> None:
            def example(v: Variable) -> Variable:
                boxes = in_linen(named(v, LOGICAL, sharding_rules=FEATURES + CLASSES))
                return named(v, tuple(linen.get_partition_spec(boxes)["params"]))

            shard_as_named(module, example)

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__from_linen(self, module: Module) -> None:
            box = functools.partial(linen.with_partitioning, names=("rows", None))
            shard_as_named(module, lambda v: from_linen(v, box))

        @since("1.1")
        @only(devices=("cpu",))
        def lay_out_module__rules_from_linen(self, module: Module) -> None:
            rules = FEATURES + CLASSES
            box = functools.partial(linen.with_logical_partitioning, names=LOGICAL, rules=rules)
            shard_as_named(module, lambda v: from_linen(v, box))
