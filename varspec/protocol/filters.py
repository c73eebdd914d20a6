"""Hides the warnings of varspec and its libraries, and leaves the framework's filters in force.

One filter at the front of the list ignores everything. It is taken out while the framework runs,
so the filters that the interpreter was given, or that the framework adds, are never replaced.
"""

from __future__ import annotations

import re
import warnings
from functools import partial
from typing import Any

_ANY_MESSAGE = "|varspec"  # it matches every text, and is no one else's pattern
_FILTER = ("ignore", re.compile(_ANY_MESSAGE, re.IGNORECASE), Warning, None, 0)

SILENCE = f"__import__('warnings').filterwarnings('ignore', {_ANY_MESSAGE!r})"
"""An expression that silences a new process before it imports anything."""


class _Switched:
    """A class and no generator, because every example enters it."""

    def __init__(self, *, is_silent: bool) -> None:
        self._is_silent = is_silent

    def __enter__(self) -> None:
        self._was_silent = _switch(self._is_silent)

    def __exit__(self, *exception: object) -> None:
        _switch(self._was_silent)


silenced = partial(_Switched, is_silent=True)
"""For varspec's own work."""
as_given = partial(_Switched, is_silent=False)
"""For the framework's code."""


def _switch(is_silent: bool) -> bool:
    """Gives what it was. `filterwarnings` would have every warning that was shown shown again."""
    filters: Any = warnings.filters
    if was_silent := _FILTER in filters:
        filters.remove(_FILTER)
    if is_silent:
        filters.insert(0, _FILTER)
    return was_silent
