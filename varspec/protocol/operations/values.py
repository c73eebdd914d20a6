"""A variable in the place of an array."""

from __future__ import annotations

from typing import Protocol


class AsValues(Protocol):
    """A variable in the place of an array."""


GROUPS = (AsValues,)
