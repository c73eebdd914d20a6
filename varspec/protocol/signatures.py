"""The operations as data, read from their declarations."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from varspec.protocol import operations

_NUMPY = (np.ndarray, np.generic)


@dataclass(frozen=True)
class Operation:
    """One word of the protocol."""

    name: str
    positional: tuple[str, ...]
    options: tuple[str, ...]
    returns: str
    """The return annotation, as written."""
    required: bool
    doc: str

    def __str__(self) -> str:
        return f"{self.name}({', '.join([*self.positional, *(f'[{o}]' for o in self.options)])})"


def _values(value: Any) -> Any:
    # Copied at once: a framework may hand out a view of storage that it overwrites later.
    if not isinstance(value, _NUMPY):
        raise TypeError
    return np.array(value, np.float32 if value.dtype.kind == "V" else None)


def _shape(value: Any) -> Any:
    if not isinstance(value, tuple) or not all(n is None or isinstance(n, int) for n in value):
        raise TypeError
    return tuple(value)


def _exactly(kind: type) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not isinstance(value, kind):
            raise TypeError
        return value

    return check


OBSERVATIONS: Mapping[str, Callable[[Any], Any]] = {
    "Values": _values,
    "DeclaredShape": _shape,
    "str": _exactly(str),
    "bool": _exactly(bool),
    "int": _exactly(int),
    "float": _exactly(float),
    "list[str]": _exactly(list),
}
"""For each return type that is plain data, what snapshots it. It raises TypeError on another."""


def _declared() -> dict[str, Operation]:
    declared = {}
    for group in operations.GROUPS:
        for name, method in vars(group).items():
            if not name.startswith("_"):
                parameters = list(inspect.signature(method).parameters.values())[1:]
                declared[name] = Operation(
                    name=name,
                    positional=tuple(p.name for p in parameters if p.kind is p.POSITIONAL_ONLY),
                    options=tuple(p.name for p in parameters if p.kind is p.KEYWORD_ONLY),
                    returns=method.__annotations__["return"],
                    required=group is operations.Required,
                    doc=inspect.getdoc(method) or "",
                )
    return declared


OPERATIONS: Mapping[str, Operation] = _declared()
