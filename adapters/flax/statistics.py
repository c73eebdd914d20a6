"""What metrics, caches and normalisations keep of the batches that they are fed."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Module, Opaque, Values

from .variables import RELEASE, Variables

compiled_call = nnx.jit(lambda layer, batch: layer(batch))


def moments(*arrays: Array) -> dict[str, Values]:
    """Those of all that was kept whole."""
    kept = np.concatenate([np.ravel(np.array(array)) for array in arrays])
    return {"mean": np.array(kept.mean()), "variance": np.array(kept.var())}


def of_welford(statistics: Opaque) -> dict[str, Values]:
    deviation = np.array(statistics.standard_deviation)
    return {"mean": np.array(statistics.mean), "variance": np.array(deviation**2)}


def decoder(length: int, **options: Opaque) -> Module:
    """Attention whose keys and values are its inputs, and which only fills its cache."""
    layer = nnx.MultiHeadAttention(
        1,
        1,
        decode=True,
        kernel_init=nnx.initializers.ones,
        attention_fn=lambda query, *_, **__: query,
        rngs=nnx.Rngs(0, dropout=1),
        **options,
    )
    layer.init_cache((length, 1))
    return layer


class Sower(nnx.Module):  # type: ignore[misc]
    def __call__(self, *batches: Array) -> Array:
        for batch in batches:
            self.sow(nnx.Intermediate, "seen", batch)
        return batches[-1]


class Statistics(Variables):
    @since("1.1")
    def running_statistics__average(self, batches: list[Array]) -> dict[str, Values]:
        metric = nnx.metrics.Average()
        for batch in batches:
            metric.update(values=batch)
        return {"mean": np.array(metric.compute())}

    @since("1.1")
    def running_statistics__welford(self, batches: list[Array]) -> dict[str, Values]:
        metric, update = nnx.metrics.Welford(), nnx.jit(nnx.metrics.Welford.update)
        for batch in batches:
            update(metric, values=batch)
        return of_welford(metric.compute())

    @since("1.1")
    def running_statistics__numbers(self, batches: list[Array]) -> dict[str, Values]:
        metrics = nnx.MultiMetric(mean=nnx.metrics.Average("x"), rest=nnx.metrics.Welford("x"))
        for number in np.concatenate(batches).ravel().tolist():
            metrics.update(x=number)
        results = metrics.compute()
        return of_welford(results["rest"]) | {"mean": np.array(results["mean"])}

    @since("1.1")
    def running_statistics__sow(self, batches: list[Array]) -> dict[str, Values]:
        (sower := Sower())(*batches)
        return moments(*jax.tree.leaves(nnx.pop(sower, nnx.Intermediate)))

    @since("1.1")
    def running_statistics__sow_reduced(self, batches: list[Array]) -> dict[str, Values]:
        module = Sower()
        for batch in batches:
            module.sow("totals", "total", batch.sum(), reduce_fn=jnp.add, init_fn=lambda: 0.0)
        return {"mean": np.array(module.total[...] / sum(map(len, batches)))}

    @since("1.1")
    def running_statistics__cache(self, batches: list[Array]) -> dict[str, Values]:
        rows = np.concatenate(batches)
        layer = decoder(len(rows))
        for row in rows:
            layer(np.zeros_like(row[None]), row[None], 2 * row[None])
        _, keys, values = jax.tree.leaves(nnx.state(layer, nnx.Cache))
        return moments(keys, np.array(values) / 2)

    @since("1.1")
    def moving_statistics__batch_norm(
        self, batches: list[Array], decay: float
    ) -> dict[str, Values]:
        layer = nnx.BatchNorm(1, momentum=decay, param_dtype=jnp.bfloat16, rngs=nnx.Rngs(0))
        for batch in batches:
            compiled_call(layer, batch)
        mean, variance = map(np.array, jax.tree.leaves(nnx.state(layer, nnx.BatchStat)))
        return {"mean": mean, "variance": variance}

    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def running_statistics__dict(self, batches: list[Array]) -> dict[str, Values]:
            kept = nnx.Intermediate({"placeholder": np.zeros(1)})
            for n, batch in enumerate(batches):
                kept[str(n)] = batch
            del kept["placeholder"]
            # A variable shares its containers with no copy, and with no caller.
            kept.copy()["0"] = None
            kept.get_value().clear()
            return moments(*(kept[key] for key in kept if key in kept))

    @since("1.1")
    def running_statistics__list(self, batches: list[Array]) -> dict[str, Values]:
        kept = nnx.Intermediate([])
        for batch in batches:
            kept.set_value(given := kept + [batch])  # noqa: RUF005
            given.clear()
        return moments(*(kept[n] for n in range(len(kept))))

    @since("1.1")
    def running_statistics__perturbations(self, batches: list[Array]) -> dict[str, Values]:
        module, seen = Sower(), []
        for n, batch in enumerate(batches):
            module.perturb(name := f"batch{n}", batch)
            getattr(module, name)[...] += batch
            seen.append(module.perturb(name, -batch) + batch)
        return moments(*seen)

    if hasattr(nnx, "capture"):

        @since("1.1")
        def running_statistics__masked(self, batches: list[Array]) -> dict[str, Values]:
            metrics = nnx.MultiMetric(mean=nnx.metrics.Average())
            for batch in batches:
                first = np.arange(len(batch))[:, None] == 0
                metrics.update(values=batch, mask=first)
                metrics.update(values=batch, mask={"mean": ~first})
            return {"mean": np.array(metrics.compute()["mean"])}

        @since("1.1")
        def running_statistics__outputs(self, batches: list[Array]) -> dict[str, Values]:
            sower, seen = Sower(), []
            for batch in batches:
                run = nnx.capture(sower, nnx.Cache, method_outputs=nnx.Cache)
                seen += jax.tree.leaves(run(batch)[1])
            return moments(*seen)

    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def running_statistics__capture(self, batches: list[Array]) -> dict[str, Values]:
            net = nnx.Dict(inner=Sower())
            run = nnx.capture(nnx.Intermediate)(lambda net: net.inner(*batches[:-1]))
            _, seen = nnx.capture(
                lambda net: net.inner(batches[-1]), nnx.Intermediate, init=run(net)[1]
            )(net)
            # A capture leaves nothing in the module.
            return moments(*seen["inner"]["seen"].get_value(), *jax.tree.leaves(net))

        @since("1.1")
        def running_statistics__standard_error(self, batches: list[Array]) -> dict[str, Values]:
            metric = nnx.metrics.Welford()
            metric.update(values=3.0)
            metric.reset()
            for number in (numbers := np.concatenate(batches).ravel().tolist()):
                metric.update(values=number)
            return {
                "variance": np.array(metric.compute().standard_error_of_mean ** 2 * len(numbers))
            }

        @since("1.1")
        def running_statistics__captured_perturbations(
            self, batches: list[Array]
        ) -> dict[str, Values]:
            def perturbed(net: Module) -> list[Array]:
                return [
                    net.inner.perturb(str(n), -batch, "perturbations")
                    for n, batch in enumerate(batches)
                ]

            net = nnx.Dict(inner=Sower())
            _, zeros, _ = nnx.capture(perturbed, nnx.Perturbation, nnx.Cache)(net)
            for name, v in zeros.inner.items():
                v[...] += 2 * batches[int(name)]
            return moments(*nnx.capture(perturbed, init=zeros)(net))

        @since("1.1")
        def running_statistics__host_array(self, batches: list[Array]) -> dict[str, Values]:
            rows = np.concatenate(batches)
            kept = nnx.Cache(np.zeros_like(rows))
            for n, row in enumerate(rows):
                kept[n] = row
            return moments(*kept)

        @since("1.1")
        def moving_statistics__masked(
            self, batches: list[Array], decay: float
        ) -> dict[str, Values]:
            # It computes in half precision, which holds the elements but not their statistics.
            options = {"axis": 0, "use_fast_variance": False, "dtype": jnp.bfloat16}
            layer = nnx.BatchNorm(1, momentum=decay, rngs=nnx.Rngs(0), **options)
            call = nnx.jit(lambda layer, row: layer(row, mask=row != 99))
            for batch in batches:
                call(
                    layer,
                    np.pad(np.transpose(batch), [(0, 0), (0, 4 - len(batch))], constant_values=99),
                )
            return {"mean": np.array(layer.mean[...]), "variance": np.array(layer.var[...])}

        @since("1.1")
        def moving_statistics__average(
            self, batches: list[Array], decay: float
        ) -> dict[str, Values]:
            net = nnx.Dict(mean=nnx.Param(jnp.zeros(())), other=nnx.BatchStat(jnp.ones(())))
            average = nnx.EMA(net, decay, only=nnx.Param, graph=False)
            for batch in batches:
                net.mean[...] = np.mean(np.asarray(batch))
                nnx.jit(nnx.EMA.update)(average, net)
            return {"mean": np.array(average.apply_to(net).mean[...])}
