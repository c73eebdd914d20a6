"""Tries each route of an adapter once, and each dtype that it lists."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from varspec.errors import AdapterError
from varspec.kit.notes import Probe, Status
from varspec.protocol.backend import Backend
from varspec.protocol.declaration import Gives
from varspec.protocol.routes import Route
from varspec.protocol.signatures import OPERATIONS
from varspec.testing import Blocked, Case, Recorder, Ref, Unsupported
from varspec.testing.controls import attempt_control
from varspec.trace import Call

Trial = Callable[[Recorder], tuple[Status, str]]

_READERS = {
    operation.types[0]: name
    for name, operation in OPERATIONS.items()
    if operation.reads == "value" and operation.returns.removesuffix(" | None") == "Values"
}
"""For a type of the framework's objects, the operation that gives the values of one."""
_FINE = (Status.OK, "")


def plan(backend: Backend) -> dict[Probe, tuple[Case, Trial]]:
    """In the protocol's order, so that a route is tried before most of those that build on it."""
    routes = [route for name in OPERATIONS for route in backend.routes.get(name, ())]
    probes = {probe: how for route in routes for probe, how in _controls(backend, route)}
    for device, dtypes in backend.dtypes.items():
        for dtype in dtypes:
            case = Case(backend, {"device": device, "dtype": dtype})
            probes[Probe(dtype, device)] = (case, _round_trip)
    return probes


def run(trial: Trial, fw: Recorder) -> tuple[Status, str]:
    try:
        return trial(fw)
    except (Blocked, Unsupported) as obstacle:
        return Status.NOT_RUN, str(obstacle).removeprefix("not run: ")
    except AdapterError as mistake:
        return Status.MISTAKE, str(mistake)


def plain_cases(backend: Backend, route: Route) -> list[Case]:
    """One for each device and kind of variable where the route exists."""
    paired = route if route.operation.pairs_with else None  # so that its namesakes set it up
    return [
        Case(backend, {"kind": maker, "device": device}, substitute=paired)
        for maker in _makers(backend, route)
        for device in backend.devices
        if all(backend.applies(r, maker.operation.name, [device]) for r in (maker, route))
    ]


def _makers(backend: Backend, route: Route) -> list[Route]:
    """Both kinds of variable, if the route or the one whose result it takes is given one."""
    partner = OPERATIONS.get(route.operation.pairs_with, route.operation)
    takes = [*route.operation.types, *partner.types]
    if route.kind or "Variable" in takes or "list[Variable]" in takes:
        return [backend.routes[k][0] for k in ("variable", "parameter") if k in backend.routes]
    return [Case(backend).maker]


def _controls(backend: Backend, route: Route) -> Iterator[tuple[Probe, tuple[Case, Trial]]]:
    cases = plain_cases(backend, route)
    if route.operation.name == "add_devices":  # it must not be called twice, and loading has
        yield Probe(route.id), (Case(backend), lambda fw: _FINE)
    elif not cases:
        yield Probe(route.id), (Case(backend), lambda fw: _nowhere(backend))
    else:
        for case in cases:
            probe = Probe(route.id, case.device, case.kind if _makers(backend, route)[1:] else "")
            yield probe, (case, lambda fw: _control(route, fw))


def _nowhere(backend: Backend) -> tuple[Status, str]:
    kinds = [kind for kind in ("variable", "parameter") if kind in backend.routes]
    return Status.NOT_RUN, (
        f"its `only` matches nothing here: the kinds of variable are {', '.join(kinds)}, "
        f"and of device {', '.join(dict.fromkeys(backend.kinds.values()))}"
    )


def _control(route: Route, fw: Recorder) -> tuple[Status, str]:
    failure = attempt_control(route, fw)
    call = last_call(fw)
    if failure is None:
        return _use(route, call.result, fw) if isinstance(call.result, Ref) else _FINE
    if call.name != route.id:
        return Status.NOT_RUN, f"it needs {call.name}, which has a mistake"
    if failure.is_adapter_mistake:
        return Status.MISTAKE, failure.message
    return Status.FAILED, f"{route.location}: {failure.message}"


def _use(route: Route, result: Ref, fw: Recorder) -> tuple[Status, str]:
    """An object of the framework has the right type if the adapter's other methods take it."""
    operation = route.operation
    returns = operation.returns.removesuffix(" | None")
    if returns == "Context":
        return _enter(route, result, fw)
    reader = _READERS.get(returns, "")
    is_valueless = result.value is None or operation.gives is Gives.NO_VALUE
    if is_valueless or not reader or not fw.has(reader):
        return _FINE
    if not _works(reader, fw):
        return Status.NOT_RUN, f"the call returned, but {reader} cannot check its result yet"
    try:
        if getattr(fw.attempt, reader)(result) is not None:
            return _FINE
        trouble = fw.last_refusal
    except AdapterError as mistake:
        trouble = str(mistake)
    returned = f"{route.id} returned {type(result.value).__name__}"
    return Status.FAILED, f"{route.location}: {returned}, which {reader} cannot take: {trouble}"


def _works(reader: str, fw: Recorder) -> bool:
    try:
        return attempt_control(fw.case.require(reader), fw.aside()) is None
    except Blocked:
        return False


def _enter(route: Route, manager: Ref, fw: Recorder) -> tuple[Status, str]:
    with fw.expecting("the mode can be entered and left"), fw.inside(manager):
        pass
    if fw.failures:
        return Status.FAILED, f"{route.location}: `with` on its result raised {fw.last_refusal}"
    return _FINE


def _round_trip(fw: Recorder) -> tuple[Status, str]:
    dtype = fw.case.dtype
    bits = np.array([1, 0, 1, 0, 0, 1], "float32" if dtype == "bfloat16" else dtype)
    values = np.resize(bits, fw.case.backend.ordinary_shape)
    seen = {}
    with fw.expecting("a variable of this dtype can be made and read"):
        v = fw.via(fw.case.maker, fw.array(values))
        seen = {name: getattr(fw, name)(v).value for name in ("read", "shape", "dtype")}
    if fw.failures:
        raised = f"{last_call(fw).name} raised {fw.last_refusal}"
        return Status.FAILED, f"{raised}; mend that, or take {dtype} out of `dtypes`"
    is_rounded = np.shape(seen["read"]) == values.shape and np.allclose(
        seen["read"], values, atol=0.5
    )
    if is_rounded and fw.case.backend.storage.lossy:
        seen["read"] = values.astype(seen["read"].dtype)
    for name, expected in {"read": values, "shape": values.shape, "dtype": dtype}.items():
        if _show(seen[name]) != _show(expected):
            route = fw.case.routes(name)[0]
            gave = f"{route.id} gave {_show(seen[name])}, for a variable made with"
            is_lossy = name == "read" and is_rounded and not np.array_equal(seen[name], values)
            hint = "; if it rounds on purpose, set `lossy = True`" * is_lossy
            return Status.FAILED, f"{route.location}: {gave} {_show(expected)}{hint}"
    return _FINE


def last_call(fw: Recorder) -> Call:
    return next(event for event in reversed(fw.events) if isinstance(event, Call))


def _show(value: object) -> str:
    return f"{value.dtype} {value.tolist()}" if isinstance(value, np.ndarray) else repr(value)
