"""Averaging modules."""

import copy
from collections.abc import Sequence
from typing import TypeVar

from ._buffer import Buffer
from ._errors import ArgumentError
from ._module import Module
from ._types import is_differentiable
from ._variable import Variable

Averaged = TypeVar("Averaged", bound=Module)


def average(
    modules: Sequence[Averaged], decay: float | None = None, *, buffers: bool = False
) -> Averaged:
    """A copy of the last module with the mean of each parameter, or its decaying average.

    With `buffers`, the floating ones are averaged too.
    """
    if not modules:
        raise ArgumentError("modules is empty; pass at least one.")
    result, histories = copy.deepcopy(modules[-1]), [module._members() for module in modules]
    if any(history.keys() != histories[0].keys() for history in histories):
        raise ArgumentError("The modules hold different names; pass modules that were built alike.")
    for name, v in result._members().items():
        mean, *later = (history[name].numpy() for history in histories)
        if is_differentiable(mean.dtype) and (buffers or not isinstance(v, Buffer)):
            for count, values in enumerate(later, 2):
                mean = mean + (values - mean) * (1 / count if decay is None else 1 - decay)
            v.assign(Variable(mean, dtype=v.dtype))
    return result
