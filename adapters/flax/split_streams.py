"""Which streams a filter splits. One that was split refuses a draw outside of a map."""

from flax import nnx

from varspec.protocol.adapter import since
from varspec.protocol.operations import Opaque, Variable

from .compiling import VALUES_ONLY
from .mistakes import traced
from .variables import RELEASE, Variables


def draw_from(split: Opaque, is_from_the_split: bool) -> None:
    """`split` is to split the stream `noise`, and to leave `params` whole."""
    name = "noise" if is_from_the_split else "params"
    traced(lambda: split(nnx.Rngs(params=0, noise=1))[name]())


def as_given(rngs: Opaque) -> Opaque:
    return rngs


class SplitStreams(Variables):
    if RELEASE >= (0, 12, 8):

        @since("1.1")
        def guarded__stream_split_by_a_decorator(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            draw_from(nnx.split_rngs(splits=2, only="noise", **VALUES_ONLY)(as_given), is_mistaken)

        @since("1.1")
        def guarded__stream_split_in_place(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            draw_from(nnx.split_rngs(splits=2, only="noise")(nnx.clone), is_mistaken)

        @since("1.1")
        def guarded__stream_split_with_rngs(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            draw_from(nnx.with_rngs(split=2, only="noise", graph=False)(as_given), is_mistaken)

        @since("1.1")
        def guarded__stream_split_beside_a_fork(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            draw_from(
                nnx.with_rngs(split={"noise": 2}, fork=..., graph=False)(as_given), is_mistaken
            )

        @since("1.1")
        def guarded__stream_broadcast_with_rngs(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            draw_from(nnx.with_rngs(broadcast={"noise": 2}, graph=False)(as_given), is_mistaken)

        @since("1.1")
        def guarded__stream_split_by_a_fork(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            draw_from(nnx.fork_rngs(split={"noise": 2}, **VALUES_ONLY)(as_given), is_mistaken)

        @since("1.1")
        def guarded__stream_split_by_a_mapping(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            draw_from(lambda rngs: rngs.split({"params": None, ...: 2}), is_mistaken)

        @since("1.1")
        def guarded__stream_broadcast_by_a_mapping(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            draw_from(lambda rngs: rngs.broadcast({"params": None, ...: 2}), is_mistaken)

        @since("1.1")
        def guarded__stream_split_and_squeezed(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            split = nnx.split_rngs(splits=1, squeeze=not is_mistaken, **VALUES_ONLY)
            draw_from(split(as_given), True)

        @since("1.1")
        def guarded__stream_reseeded_to_its_shape(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            def reseeded(rngs: Opaque) -> Opaque:
                rngs = nnx.split_rngs(rngs, splits=2, only="noise", **VALUES_ONLY)
                nnx.reseed(rngs, policy="match_shape", params=2, noise=3)
                return rngs

            draw_from(reseeded, is_mistaken)

        @since("1.1")
        def guarded__stream_reseeded_by_a_policy(
            self, a: Variable, b: Variable, is_mistaken: bool
        ) -> None:
            def reseeded(rngs: Opaque) -> Opaque:
                rngs = nnx.split_rngs(rngs, splits=2, **VALUES_ONLY)
                nnx.reseed(rngs, policy=lambda path, key, shape: key, params=2)
                return rngs

            draw_from(reseeded, is_mistaken)
