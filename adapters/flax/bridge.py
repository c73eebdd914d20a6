"""Variables on their way to and from Linen, Flax's older library of layers."""

import jax
import numpy as np
from flax import linen, nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Values

from .variables import RELEASE, Variables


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
