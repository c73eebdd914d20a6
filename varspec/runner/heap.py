"""Keeps Python's cycle collector from walking a framework's modules over and over."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_YOUNG_OBJECTS = 20_000
"""Allocations between two collections. Python's default of 700 is less than many an example."""


@contextmanager
def for_keeps() -> Iterator[None]:
    """What the block makes lives as long as the process, so no collection need look at it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(_YOUNG_OBJECTS)
        gc.enable()
