"""Keeps Python's cycle collector from walking a framework's modules over and over."""

from __future__ import annotations

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager

_THRESHOLDS = (20_000, 2, 2)
"""Python's default is to collect after 700 allocations, and one example often makes more. With
the modules frozen, a full collection is cheap enough to come often, which keeps memory flat."""
_SECONDS_BETWEEN_FREEZES = 1


@contextmanager
def long_lived() -> Iterator[None]:
    """What the block makes lives as long as the process, so no collection need look at it."""
    if gc.get_threshold() == _THRESHOLDS:  # a later session, whose objects do not last
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(*_THRESHOLDS)
        gc.enable()


class Survivors:
    """What outlasts a case, as late imports and compiled kernels do, is spared later walks too.

    Keras asks for a full collection whenever an attribute of a layer is deleted.
    """

    def __init__(self) -> None:
        self._due = time.monotonic() + _SECONDS_BETWEEN_FREEZES

    def freeze_if_due(self) -> None:
        if time.monotonic() >= self._due:
            gc.collect()
            gc.freeze()
            self._due = time.monotonic() + _SECONDS_BETWEEN_FREEZES
