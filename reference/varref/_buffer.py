"""Buffers: the state of a module that is not trained."""

from typing import Any

from ._variable import Variable


class Buffer(Variable):
    """A variable that a `Module` lists, moves and casts, and that is no parameter.

    It is saved and loaded too, unless it is not `persistent`.
    """

    __slots__ = ()

    def __init__(self, value: Any = None, *, persistent: bool = True, **options: Any) -> None:
        super().__init__(value, requires_grad=False, **options)
        self.persistent = persistent
