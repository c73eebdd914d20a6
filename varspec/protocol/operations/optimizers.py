"""Optimizers and their slots."""

from __future__ import annotations

from typing import Protocol


class Optimizers(Protocol):
    """Optimizers and their slots."""


GROUPS = (Optimizers,)
