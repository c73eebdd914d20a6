"""Feeding stock layers, and comparing what they hold."""

from __future__ import annotations

import numpy as np

from varspec.protocol.operations import Values
from varspec.testing import Condition, Recorder, Ref, Seen, holds

from . import given

BATCH = np.array([[0.5, -1.25, 2.0], [1.5, 0.75, -0.25]], "float32")


def inputs(fw: Recorder, batch: Values = BATCH, *, live: bool = False) -> Ref:
    """On the default device, where a stock layer is made."""
    flag = None if live or not fw.has("set_requires_grad") else False
    return given.variable(
        fw, batch, flag=flag, dtype=batch.dtype.name, device=given.default_device(fw)
    )


def used(fw: Recorder, batch: Values = BATCH * 3) -> Ref:
    """A layer that has had one call in training, so that it has shapes and statistics."""
    with fw.setup():
        layer: Ref = fw.stock_layer()
        fw.train_layer(layer, inputs(fw, batch))
    return layer


def _copies(listed: list[Values]) -> list[Values]:
    return [np.array(values) for values in listed]


def state(fw: Recorder, layer: Ref, listing: str = "layer_state") -> Seen:
    """What a listing gives now, which later calls cannot change."""
    values: Seen = fw.observe(_copies, getattr(fw, listing)(layer))
    return values


def agree(listed: Seen, other: Seen) -> Condition:
    template = "len({0}) == len({1}) and all(map(np.allclose, {0}, {1}))"
    return holds(template, listed, other, difference="state")
