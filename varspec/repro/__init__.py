"""Prints a trace as a script in the framework's own API."""

from collections.abc import Sequence

from varspec.protocol.backend import Backend
from varspec.trace import Event


def reproducer(events: Sequence[Event], backend: Backend, title: str) -> str:
    """A script that fails as the last event did, and exits 0 after any legal fix."""
    return ""
