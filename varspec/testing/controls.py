"""Controls: one plainly valid call of each route.

Most laws accept a refusal, so a route that raises on every call would pass them all.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from varspec.errors import AdapterError
from varspec.protocol.routes import Route
from varspec.testing import blame
from varspec.testing.cases import Case, Unsupported
from varspec.testing.recorder import Blocked, Recorder
from varspec.trace import Call, Event, Lambda


@dataclass(frozen=True)
class ControlFailure:
    message: str
    is_adapter_mistake: bool


def run_control(
    route: Route,
    case: Case,
    quarantined: Container[str] = (),
    before_call: Callable[[Sequence[Event]], None] | None = None,
) -> ControlFailure | None:
    """What went wrong with the route's control for this kind of variable on this device.

    None if the call succeeded, or if it could not be set up for another route's fault.
    """
    plain = Case(case.backend, {"kind": case.maker, "device": case.device})
    try:
        return attempt_control(route, Recorder(plain, quarantined, before_call))
    except (Blocked, Unsupported):
        return None


def attempt_control(route: Route, fw: Recorder) -> ControlFailure | None:
    """As `run_control`, but it raises `Blocked` or `Unsupported` if the call cannot be set up."""
    operation = route.operation
    try:
        with fw.setup():
            builders = {**_ARGUMENTS, **_SPECIAL.get(operation.name, {})}
            arguments = [builders[name](fw) for name in operation.positional]
        if (result := fw.attempt.via(route, *arguments)) is not None:
            return _misnaming(route, result.value, fw) if fw.raised else None
    except AdapterError as mistake:
        return ControlFailure(str(mistake), is_adapter_mistake=True)
    error = fw.last_error
    assert error is not None
    # `array_beside` passes on what the variable reports, and that may be what is invalid.
    if blame.is_adapter_mistake(error, route, call_was_valid=operation.name != "array_beside"):
        return ControlFailure(f"{blame.adapter_line(error)}: {blame.describe(error)}", True)
    return ControlFailure(f"a plainly valid {route.id} raised {blame.describe(error)}", False)


def _misnaming(route: Route, name: str, fw: Recorder) -> ControlFailure:
    expected = "float32" if route.operation.name == "dtype" else fw.case.device
    message = f"{route.location}: {route.id} returned {name!r}, which must be spelt {expected!r}"
    return ControlFailure(message, is_adapter_mistake=True)


def _shape(fw: Recorder) -> tuple[int, ...]:
    return (2, 3)


def _values(fw: Recorder) -> Any:
    return np.ones(_shape(fw), "float32")


def _array(fw: Recorder) -> Any:
    return fw.array(_values(fw))


def _variable(fw: Recorder) -> Any:
    return fw.via(fw.case.maker, _array(fw))


def _frozen(fw: Recorder) -> Any:
    if "requires_grad" in fw.case.maker.options:
        return fw.via(fw.case.maker, _array(fw), requires_grad=False)
    return _variable(fw)


def _trained(fw: Recorder) -> Any:
    v = _variable(fw)
    fw.backward(fw.forward(_DOUBLE, [v]))
    return v


def _folder(fw: Recorder) -> Any:
    # The trace keeps the folder's object alive, and its finaliser removes the folder.
    return fw.call(tempfile.TemporaryDirectory).value.name


def _saved_folder(fw: Recorder) -> Any:
    folder = _folder(fw)
    fw.save(fw.module({"w": _variable(fw)}), folder)
    return folder


def _results(fw: Recorder, operation: str) -> list[Any]:
    """What the earlier arguments made by this operation."""
    calls = [event for event in fw.events if isinstance(event, Call)]
    return [call.result for call in calls if call.name.partition(".")[0] == operation]


_DOUBLE = Lambda("lambda a: a + a")

# By the name that the protocol gives the parameter.
_ARGUMENTS: dict[str, Callable[[Recorder], Any]] = {
    "array": _array,
    "deferred": lambda fw: fw.compute(_DOUBLE, [fw.defer(_frozen(fw))]),
    "destination": _frozen,
    "device_map": lambda fw: {fw.case.device: fw.case.device},
    "fill": lambda fw: None,
    "folder": _folder,
    "mapping": lambda fw: {"w": _array(fw)},
    "scale": lambda fw: 0.5,
    "device": lambda fw: fw.case.device,
    "dtype": lambda fw: "float32",
    "flag": lambda fw: False,
    "function": lambda fw: _DOUBLE,
    "key": lambda fw: "w",
    "layer": lambda fw: fw.layer(4),
    "module": lambda fw: fw.module({"w": _variable(fw)}),
    "outputs": lambda fw: 4,
    "parameters": lambda fw: {"w": _variable(fw)},
    "result": lambda fw: fw.forward(_DOUBLE, [_variable(fw)]),
    "shape": _shape,
    "source": _frozen,
    "v": _variable,
    "value": lambda fw: 2.0,
    "values": _values,
    "variables": lambda fw: [_variable(fw)],
    "wrt": lambda fw: _results(fw, fw.case.kind),
}
_SPECIAL: dict[str, dict[str, Callable[[Recorder], Any]]] = {
    "add_grad": {"destination": _trained, "source": _trained},
    "clear_grad": {"v": _trained},
    "grad": {"v": _trained},
    "initialize": {"v": lambda fw: fw.lazy()},
    "lazy_from_function": {"function": lambda fw: Lambda("lambda s: np.ones(s, 'float32')")},
    "restore": {"folder": _saved_folder},
    "feed": {
        "deferred": lambda fw: fw.compute(_DOUBLE, [fw.placeholder(_shape(fw))]),
        "placeholders": lambda fw: _results(fw, "placeholder"),
        "arrays": lambda fw: [_array(fw)],
    },
    "wrap": {"v": lambda fw: fw.variable(_array(fw))},
    "materialize": {"v": lambda fw: fw.sized(_shape(fw))},
}
