"""Chapter 17, continued: layers and random streams, which change their own variables."""

from __future__ import annotations

import numpy as np

from varspec.protocol.routes import Route
from varspec.testing import EACH, Condition, Recorder, Ref, Seen, equal, holds, law

from .support import given, layers
from .support.axes import routes
from .support.compilers import first_routes


@law(
    "stateless.layer-state",
    needs=["layer_state", "train_layer", "train_layer_stateless"],
    stock_layer=EACH,
)
def test_layer_state(fw: Recorder) -> None:
    layer = layers.used(fw)
    for values in (layers.BATCH, -layers.BATCH):
        batch, before = layers.inputs(fw, values), layers.state(fw, layer)
        reported = fw.train_layer_stateless(layer, batch)
        fw.check("a stateless call leaves the state", layers.agree(fw.layer_state(layer), before))
        fw.train_layer(layer, batch)
        fw.check(
            "a stateless call reports that state", layers.agree(reported, fw.layer_state(layer))
        )


_BATCHES = ([1.5, -2.0], [4.0, 0.25, 7.0], [3.0, 8.5])
"""Their sizes differ, so that a mean of their means is wrong."""
_DECAY = 0.75


def _moving(start: float, history: list[np.floating]) -> float:
    for value in history:
        start = _DECAY * start + (1 - _DECAY) * float(value)
    return start


@law(
    "stateless.statistics",
    keeper=routes("running_statistics", "moving_statistics"),
    **first_routes("array"),
)
def test_statistics(fw: Recorder, keeper: Route) -> None:
    batches = [given.array(fw, np.array(batch, "float32")[:, None]) for batch in _BATCHES]
    if keeper.operation.name == "running_statistics":
        kept, elements = fw.via(keeper, batches), np.concatenate(_BATCHES)
        expected = {"mean": float(elements.mean()), "variance": float(elements.var())}
    else:
        kept = fw.via(keeper, batches, _DECAY)
        means, variances = ([of(batch) for batch in _BATCHES] for of in (np.mean, np.var))
        expected = {"mean": _moving(0, means), "variance": _moving(1, variances)}
    template = "bool({0}) and all(np.allclose({0}[name], {1}[name], 1e-4) for name in {0})"
    fw.check("it keeps the statistics", holds(template, kept, expected, difference="values"))


_SEEDS = {"first": 1, "second": 1000}
"""Far apart, since a stream may add its count to its seed."""


def _drawn(fw: Recorder, streams: Ref, name: str, count: int = 1) -> list[Seen]:
    """From the stream itself."""
    return [fw.via(fw.case.backend.routes["draw"][0], streams, name) for _ in range(count)]


def _are_distinct(draws: list[Seen]) -> Condition:
    numbers = " + ".join(f"{{{n}}}" for n in range(len(draws)))
    return holds(f"len(set({numbers})) == len({numbers})", *draws, difference="repeated")


@law("stateless.streams", needs=["streams"], draw=EACH)
def test_streams(fw: Recorder, draw: Route) -> None:
    streams, twins = fw.streams(_SEEDS), fw.streams(_SEEDS)
    draws = [*_drawn(fw, streams, "first"), *(fw.via(draw, streams, "first") for _ in range(2))]
    fw.check("a draw gives a number", holds("len({0}) > 0", draws[-1], difference="absent"))
    for name in _SEEDS:
        draws += (latest := _drawn(fw, streams, name))
        own = _drawn(fw, twins, name, 6)
        is_own = holds("{0} in [{1}, {2}, {3}, {4}, {5}, {6}]", *latest, *own, difference="values")
        fw.check("each stream goes on with the numbers of its seed", is_own)
    fw.check("no number comes twice", _are_distinct(draws))


@law("stateless.reseed", needs=["streams", "draw"], reseed=EACH, **first_routes("draw"))
def test_reseed(fw: Recorder) -> None:
    used, new, other, untouched = (fw.streams({**_SEEDS, "first": seed}) for seed in (1, 5, 5, 5))
    for streams in (used, untouched):
        _drawn(fw, streams, "first", 2)
        _drawn(fw, streams, "second")
    for streams, seed in ((used, 3), (new, 3), (other, 4)):
        fw.reseed(streams, "first", seed)
    (drawn,) = _drawn(fw, used, "first")
    fw.check("its past leaves no trace", equal(drawn, *_drawn(fw, new, "first")))
    fw.check("the seed matters", _are_distinct([drawn, *_drawn(fw, other, "first")]))
    second = _drawn(fw, used, "second") + _drawn(fw, untouched, "second")
    fw.check("the other stream goes on", equal(*second))
