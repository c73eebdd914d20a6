"""Random streams."""

import contextlib
import copy
import functools
import pickle

import jax
import numpy as np
from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Array, Opaque

from .compiling import VALUES_ONLY
from .variables import RELEASE, Variables


def numbers(*keys: Array) -> list[int]:
    """One for each key in these arrays."""
    return [n for key in keys for n in np.array(jax.random.key_data(key))[..., 0].ravel().tolist()]


def from_each(stream: Opaque) -> list[int]:
    """A number from each of the streams that were split off one."""
    return numbers(nnx.vmap(lambda each: each())(stream))


@functools.partial(nnx.jit, static_argnums=1)
def _compiled_draw(streams: Opaque, name: str) -> Array:
    return streams[name]()


class Streams(Variables):
    if hasattr(nnx, "with_rngs"):

        @since("1.1")
        def streams(self, seeds: dict[str, int]) -> Opaque:
            return nnx.Rngs(0, **seeds)

        @since("1.1")
        def streams__mapping(self, seeds: dict[str, int]) -> Opaque:
            return nnx.Rngs({name: jax.random.PRNGKey(seed) for name, seed in seeds.items()})

        @since("1.1")
        def streams__streams(self, seeds: dict[str, int]) -> Opaque:
            # A keyword takes precedence over the mapping.
            given = nnx.Rngs(**seeds)
            return nnx.Rngs(dict.fromkeys(given, 0), **dict(given.items()))

        @since("1.1")
        def draw(self, streams: Opaque, name: str) -> list[int]:
            return numbers(streams[name]())

        @since("1.1")
        def draw__bits(self, streams: Opaque, name: str) -> list[int]:
            return [int(getattr(streams, name).bits()) for _ in range(2)]

        @since("1.1")
        def draw__initializer(self, streams: Opaque, name: str) -> list[int]:
            initializer = streams[name].lecun_uniform()
            return [np.array(initializer((1, 1))).view("int32").item() for _ in range(2)]

        @since("1.1")
        def draw__fallback(self, streams: Opaque, name: str) -> list[int]:
            rngs = nnx.Rngs(streams[name](), noise=0)
            return numbers(rngs(), rngs.params(), rngs["dropout"]())

        @since("1.1")
        def draw__jit(self, streams: Opaque, name: str) -> list[int]:
            return numbers(_compiled_draw(streams, name))

        @since("1.1")
        def draw__fork(self, streams: Opaque, name: str) -> list[int]:
            fork = streams.fork()[name]
            return numbers(fork(), fork())

        @since("1.1")
        def draw__fork_and_split(self, streams: Opaque, name: str) -> list[int]:
            forks = streams.fork(split={name: 2})
            return from_each(forks[name]) + numbers(*(forks[k]() for k in forks if k != name))

        @since("1.1")
        def draw__split(self, streams: Opaque, name: str) -> list[int]:
            return from_each(streams.split(2)[name]) + from_each(streams[name].split(2))

        @since("1.1")
        def draw__broadcast(self, streams: Opaque, name: str) -> list[int]:
            return list(set(from_each(streams.broadcast({name: 2})[name])))

        @since("1.1")
        def draw__split_rngs(self, streams: Opaque, name: str) -> list[int]:
            axes = nnx.StateAxes({name: 0, ...: None})
            mapped = nnx.vmap(lambda rngs: rngs[name](), in_axes=(axes,))
            return numbers(nnx.split_rngs(splits=2, only=name)(mapped)(streams))

        @since("1.1")
        def draw__restore_rngs(self, streams: Opaque, name: str) -> list[int]:
            backups = nnx.split_rngs(streams, splits=1, squeeze=True)
            drawn = numbers(*(streams[name]() for _ in range(8)))
            nnx.restore_rngs(backups)
            return drawn

        @since("1.1")
        def draw__split_rngs_values(self, streams: Opaque, name: str) -> list[int]:
            return from_each(nnx.split_rngs(streams, splits=2, only=name, **VALUES_ONLY)[name])

        @since("1.1")
        def draw__fork_rngs(self, streams: Opaque, name: str) -> list[int]:
            return nnx.fork_rngs(split={name: 2})(lambda rngs: from_each(rngs[name]))(streams)

        @since("1.1")
        def draw__fork_rngs_values(self, streams: Opaque, name: str) -> list[int]:
            fork = nnx.fork_rngs(streams, **VALUES_ONLY)[name]
            return numbers(*(fork() for _ in range(8)))

        @since("1.1")
        def draw__with_rngs(self, streams: Opaque, name: str) -> list[int]:
            split = nnx.with_rngs(streams, split={name: 2}, fork=..., **VALUES_ONLY)
            fork = nnx.with_rngs(streams, fork=name, **VALUES_ONLY)[name]
            return from_each(split[name]) + numbers(*(fork() for _ in range(8)))

        @since("1.1")
        def draw__dropout(self, streams: Opaque, name: str) -> list[int]:
            layers = [
                nnx.Dropout(0.5, rng_collection=name, rngs=rngs)
                for rngs in (streams, streams[name])
            ]
            return numbers(*(layer.rngs() for layer in layers for _ in range(4)))

        @since("1.1")
        def draw__layers(self, streams: Opaque, name: str) -> list[int]:
            rngs = nnx.Rngs(params=streams[name](), dropout=streams[name]())
            kept: list[Array] = []

            def note(key: Array, shape: Opaque, dtype: Opaque = "float32") -> Array:
                kept.append(key)
                return jax.numpy.zeros(shape, dtype)

            dense = {"kernel_init": note, "bias_init": note, "rngs": rngs}
            nnx.Linear(2, 3, **dense)
            nnx.LinearGeneral(2, 3, **dense)
            nnx.Einsum("ab,bc->ac", (2, 3), (3,), **dense)
            nnx.Conv(2, 3, (1,), **dense)
            nnx.ConvTranspose(2, 3, (1,), **dense)
            nnx.Embed(2, 3, embedding_init=note, rngs=rngs)
            nnx.LoRA(2, 3, 2, a_initializer=note, b_initializer=note, rngs=rngs)
            for norm in (nnx.BatchNorm, nnx.LayerNorm):
                norm(3, scale_init=note, bias_init=note, rngs=rngs)
            attention = nnx.MultiHeadAttention(1, 3, dropout_rate=0.5, **dense)
            return numbers(*kept, *(attention.rngs() for _ in range(2)), rngs.dropout())

        @since("1.1")
        def reseed(self, streams: Opaque, name: str, seed: int) -> None:
            nnx.reseed(streams, **{name: seed})

        @since("1.1")
        def reseed__match_shape(self, streams: Opaque, name: str, seed: int) -> None:
            nnx.reseed([streams], policy="match_shape", graph=False, **{name: seed})

        @since("1.1")
        def reseed__update(self, streams: Opaque, name: str, seed: int) -> None:
            nnx.update(streams, nnx.state(nnx.Rngs(**{name: seed}), name))

    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def draw__grids(self, streams: Opaque, name: str) -> list[int]:
            forks = (streams.split((2, 1)), streams.fork(split=(2, 1)))
            return numbers(*(nnx.vmap(nnx.vmap(lambda each: each()))(fork[name]) for fork in forks))

        @since("1.1")
        def draw__split_one(self, streams: Opaque, name: str) -> list[int]:
            split = streams.split({name: 2})
            return from_each(split[name]) + from_each(streams.fork(split=2)[name])

        @since("1.1")
        def draw__decorated_values(self, streams: Opaque, name: str) -> list[int]:
            decorators = (
                nnx.split_rngs(splits=2, **VALUES_ONLY),
                nnx.fork_rngs(split=2, **VALUES_ONLY),
            )
            return [
                n
                for each in decorators
                for n in each(lambda rngs: from_each(rngs[name]))(rngs=streams)
            ]

        @since("1.1")
        def draw__with_broadcast(self, streams: Opaque, name: str) -> list[int]:
            alike = nnx.with_rngs(broadcast=2, only=name, graph=False)
            return list(set(alike(lambda rngs: from_each(rngs[name]))(streams)))

        @since("1.1")
        def draw__after_a_failure(self, streams: Opaque, name: str) -> list[int]:
            with contextlib.suppress(KeyError), nnx.split_rngs(streams, splits=(2, 1), only=name):
                raise KeyError
            return numbers(streams[name]())

        @since("1.1")
        def draw__backup_keys(self, streams: Opaque, name: str) -> list[int]:
            # The keys come back, and the counts go on.
            backups = nnx.rnglib.backup_keys(streams)
            streams[name].key.set_value(jax.random.key(77))
            drawn = numbers(streams[name]())
            nnx.restore_rngs(backups)
            return drawn

        @since("1.1")
        def draw__reseeded_layers(self, streams: Opaque, name: str) -> list[int]:
            # Each of the streams of one name gets a key of its own.
            net = nnx.Sequential(*(nnx.Dropout(0.5, rngs=nnx.Rngs(dropout=0)) for _ in range(2)))
            nnx.reseed(net, dropout=streams[name]())
            return numbers(*(layer.rngs() for layer in net.layers))

        @since("1.1")
        def draw__named_streams(self, streams: Opaque, name: str) -> list[int]:
            # A layer that took the default stream, or another's, would repeat its numbers.
            seeds = streams[name].fork()

            def rngs(stream: str) -> Opaque:
                return nnx.Rngs(0, **{stream: seeds()})

            dropout = nnx.Dropout(0.5, rngs=rngs("dropout"))
            recurrent = nnx.RNN(dropout, rngs=rngs("carry"))
            zeros = nnx.initializers.zeros
            attention = nnx.MultiHeadAttention(
                1, 3, dropout_rate=0.5, kernel_init=zeros, rngs=rngs("dropout")
            )
            return numbers(*(layer.rngs() for layer in (dropout, recurrent, attention)))

        @since("1.1")
        def draw__copies(self, streams: Opaque, name: str) -> list[int]:
            # A copy goes on from where its original is.
            nnx.update(streams, nnx.state(copy.deepcopy(pickle.loads(pickle.dumps(streams)))))
            return numbers(streams[name]())
