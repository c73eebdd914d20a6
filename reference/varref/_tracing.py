"""The tape of the function that is being traced. Variables stand still while there is one."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ._errors import TraceError
from ._modes import mode


class Instruction(NamedTuple):
    function: Callable[..., Any]
    operands: tuple[Any, ...]  # Tracers and constants.
    result: Any  # The tracer that stands for what it gives.
    recording: bool
    remember: Callable[[], Callable[[], None]] | None = None
    """For what changes more than the arguments: gives a function that restores the present."""


class _Tracing:
    tape: list[Instruction] | None = mode("tape", None)


tracing = _Tracing()


def check_not_tracing() -> None:
    """What is done to a real variable is not on the tape, so a second call would leave it out."""
    if tracing.tape is not None:
        raise TraceError(
            "tracing=True: a compiled function used a variable that it was not given; "
            "pass the variable as an argument."
        )
