"""Which streams a filter splits, and what becomes of the others."""

from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque, Variable

from .compiling import VALUES_ONLY
from .streams import numbers
from .variables import RELEASE, Variables


def two_streams() -> Opaque:
    return nnx.Rngs(params=0, noise=1)


def shapes(rngs: Opaque) -> dict[str, Opaque]:
    """Of each stream's key and count, which a filter finds by the stream's name."""
    return {name: [list(v.shape) for v in nnx.state(rngs, name)[name].values()] for name in rngs}


def asked(params: list[int], noise: list[int]) -> dict[str, Opaque]:
    return {"params": [params, params], "noise": [noise, noise]}


class SplitStreams(Variables):
    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def both_ways__streams_split_by_a_decorator(self, v: Variable) -> list[Opaque]:
            decorators = [
                nnx.split_rngs(splits=2, only="noise"),
                nnx.split_rngs(splits=2, only="noise", **VALUES_ONLY),
                nnx.with_rngs(split=2, only="noise", graph=False),
                nnx.with_rngs(split={"noise": 2}, fork=..., graph=False),
                nnx.with_rngs(broadcast={"noise": 2}, graph=False),
                nnx.fork_rngs(split={"noise": 2}, **VALUES_ONLY),
            ]
            found = [decorator(shapes)(two_streams()) for decorator in decorators]
            return [found, [asked([], [2])] * len(found)]

        @since("1.1")
        def both_ways__streams_split_by_a_mapping(self, v: Variable) -> list[Opaque]:
            sizes = {"params": None, ...: 2}
            found = [shapes(two_streams().split(sizes)), shapes(two_streams().broadcast(sizes))]
            return [found, [asked([], [2])] * 2]

        @since("1.1")
        def both_ways__streams_squeezed(self, v: Variable) -> list[Opaque]:
            found = [
                nnx.split_rngs(splits=1, squeeze=squeeze, **VALUES_ONLY)(shapes)(two_streams())
                for squeeze in (True, False)
            ]
            return [found, [asked([], []), asked([1], [1])]]

        @since("1.1")
        def both_ways__split_streams_reseeded(self, v: Variable) -> list[Opaque]:
            rngs = nnx.split_rngs(two_streams(), splits=2, **VALUES_ONLY)
            nnx.reseed(rngs, policy=lambda path, key, shape: key, params=2)
            by_a_policy = shapes(rngs)
            nnx.reseed(rngs, policy="match_shape", params=2, noise=3)
            return [[by_a_policy, shapes(rngs)], [asked([], [2])] * 2]

        @since("1.1")
        def both_ways__names_of_streams(self, v: Variable) -> list[Opaque]:
            rngs = nnx.Rngs(0, noise=1)
            held = [name in rngs for name in ("noise", "params")]
            tags = [each.tag for each in (rngs.noise.split(2), rngs.noise.broadcast(2))]
            return [[len(rngs), held, tags], [2, [True, False], ["noise", "noise"]]]

        @since("1.1")
        def both_ways__keys_of_an_unselected_stream(self, v: Variable) -> list[Opaque]:
            rngs = two_streams()
            drawn = numbers(rngs.params(), rngs.split({"noise": 2}).params())
            return [sorted(drawn), sorted(set(drawn))]
