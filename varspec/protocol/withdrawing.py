"""Reads `without`, by which a derived adapter withdraws what it inherits."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Iterable

from varspec.errors import SetupError
from varspec.protocol.signatures import OPERATIONS

ARITHMETIC = "arithmetic"
"""In `without`, all operations that compute with a variable."""


def withdrawn(owner: type, inherited: Iterable[str]) -> set[str]:
    """The inherited methods that the class names in its own `without`."""
    words = vars(owner).get("without", ())
    if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
        raise SetupError(f"{owner.__name__} has without={words!r}: give a list of names")
    methods = defaultdict(set)
    for name in inherited if words else ():
        word, _, route = name.partition("__")
        if word in OPERATIONS:
            for alias in (OPERATIONS[word].group, word, f"{word}.{route or 'default'}"):
                methods[alias].add(name)
            if route and (source := OPERATIONS[word].pairs_with):  # It reads what that one makes.
                methods[f"{source}.{route}"].add(name)
            if OPERATIONS[word].is_arithmetic:
                methods[ARITHMETIC].add(name)
    known = {ARITHMETIC, *OPERATIONS, *(operation.group for operation in OPERATIONS.values())}
    for word in sorted(set(words) - known - methods.keys()):
        # A route may exist only in some releases, so one that resembles no other is no mistake.
        near = difflib.get_close_matches(word, [*known, *methods], n=1, cutoff=0.9)
        if near or word.partition(".")[0] not in OPERATIONS:
            hint = f"did you mean {near[0]!r}? " if near else ""
            raise SetupError(
                f"{owner.__name__} is without {word!r}, which it does not inherit: {hint}"
                "Name a group of operations, an operation, or operation.route"
            )
    return set().union(*(methods[word] for word in words))
