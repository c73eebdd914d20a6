"""Functions that a variable calls when it is written to, and when it gets a gradient."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from ._values import Value, check_fit, copied, read

Moment: TypeAlias = Literal["write", "gradient", "after gradient"]


@dataclass(frozen=True, eq=False)
class Hook:
    moment: Moment
    function: Callable[[Any], Any]


def due(hooks: Sequence[Hook], moment: Moment) -> list[Hook]:
    """Those for this moment, the oldest first."""
    return [hook for hook in hooks if hook.moment == moment]


def passed(value: Value, hooks: Sequence[Hook], moment: Moment) -> Value:
    """The value as the hooks leave it. Each gets an array of its own, and returns one like it."""
    for hook in due(hooks, moment):
        with value.device.current():
            result = read(hook.function(copied(value).array), value.dtype, value.device)
        check_fit(value, result)
        value = copied(result, value.device)
    return value
