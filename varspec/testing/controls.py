"""Controls: one plainly valid call of each route.

Most laws accept a refusal, so a route that raises on every call would pass them all.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from varspec.errors import AdapterError
from varspec.protocol.routes import Route
from varspec.testing import blame
from varspec.testing.cases import Case, Unsupported
from varspec.testing.recorder import Blocked, Recorder
from varspec.trace import Event


@dataclass(frozen=True)
class ControlFailure:
    message: str
    is_adapter_mistake: bool
    route: str = ""
    """The route whose own line raised, if that is the mistake."""


def run_control(
    route: Route,
    case: Case,
    quarantined: Container[str] = (),
    before_call: Callable[[Sequence[Event]], None] | None = None,
) -> ControlFailure | None:
    """What went wrong with the route's control for this kind of variable on this device.

    None if the call succeeded, or if it could not be set up for another route's fault.
    """
    plain = Case(case.backend, {"kind": case.maker, "device": case.device}, substitute=route)
    try:
        return attempt_control(route, Recorder(plain, quarantined, before_call))
    except (Blocked, Unsupported):
        return None


def attempt_control(route: Route, fw: Recorder) -> ControlFailure | None:
    """As `run_control`, but it raises `Blocked` or `Unsupported` if the call cannot be set up."""
    operation = route.operation
    try:
        with fw.setup():
            arguments = operation.valid_arguments(fw)
        if (result := fw.attempt.via(route, *arguments)) is not None:
            return _misnaming(route, result.value, fw) if fw.raised else None
    except AdapterError as mistake:
        return ControlFailure(str(mistake), is_adapter_mistake=True, route=mistake.route)
    error = fw.last_error
    assert error is not None
    # `array_beside` passes on what the variable reports, and that may be what is invalid.
    if blame.is_adapter_mistake(error, route, call_was_valid=operation.name != "array_beside"):
        message = f"{blame.adapter_line(error)}: {blame.describe(error)}"
        return ControlFailure(message, is_adapter_mistake=True, route=route.id)
    return ControlFailure(f"a plainly valid {route.id} raised {blame.describe(error)}", False)


def _misnaming(route: Route, name: str, fw: Recorder) -> ControlFailure:
    expected = "float32" if route.operation.reads == "dtype" else fw.case.device
    message = f"{route.location}: {route.id} returned {name!r}, which must be spelt {expected!r}"
    return ControlFailure(message, is_adapter_mistake=True)
