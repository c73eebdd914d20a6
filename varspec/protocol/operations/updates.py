"""Accumulating and partial writes, hooks, and computed weights."""

from __future__ import annotations

from typing import Protocol


class Updates(Protocol):
    """Accumulating and partial writes, hooks, and computed weights."""


GROUPS = (Updates,)
