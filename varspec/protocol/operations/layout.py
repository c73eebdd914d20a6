"""Sharding and memory formats."""

from __future__ import annotations

from typing import Protocol


class Layout(Protocol):
    """Sharding and memory formats."""


GROUPS = (Layout,)
