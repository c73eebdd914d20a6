"""Subclasses, names and the user's attributes."""

from __future__ import annotations

from typing import Protocol


class Metadata(Protocol):
    """Subclasses, names and the user's attributes."""


GROUPS = (Metadata,)
