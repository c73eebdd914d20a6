"""Versions of the specification. Whatever the suite gains carries the one that added it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

FIRST = "1.0"


@cache
def key(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def is_newer(version: str, than: str) -> bool:
    return key(version) > key(than)


def oldest(versions: Iterable[str]) -> str:
    return min(versions, key=key)


def newest(versions: Iterable[str]) -> str:
    return max(versions, key=key)


@cache
def up_to(last: str) -> list[str]:
    """Every version that there has been, the oldest first."""
    major, minor = key(last)
    return [f"{major}.{n}" for n in range(minor + 1)]
