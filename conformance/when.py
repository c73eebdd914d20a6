"""The steps that laws of several chapters take."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import Recorder, Ref
from varspec.testing.recorder import Caller

from . import given
from .axes import other_float
from .examples import Sample


def not_recording(fw: Recorder) -> AbstractContextManager[None]:
    """No-grad mode, if there is one."""
    if not fw.has("no_grad"):
        return nullcontext()
    with fw.setup():
        return fw.inside(fw.no_grad())


def source_for(
    fw: Recorder, write: Route, values: Values, dtype: str = "", device: str = ""
) -> Ref:
    """What a route writes from: a variable for `copydata`, and else an array."""
    if write.operation.name == "copydata":
        return given.variable(fw, values, dtype=dtype, device=device, name="source")
    return given.array(fw, values, dtype, device)


def write(fw: Recorder, caller: Caller, route: Route, v: Ref, source: Ref) -> Ref | None:
    """Write by a route of `write` or `copydata`. The caller is `fw` or `fw.attempt`."""
    with not_recording(fw) if route.operation.name == "copydata" else nullcontext():
        written: Ref | None = caller.via(route, v, source)
    return written


def overwrite(fw: Recorder, route: Route, v: Ref, values: Values) -> Ref:
    """A plain write, which has to succeed."""
    written = write(fw, fw, route, v, source_for(fw, route, values))
    assert written is not None
    return written


def step(fw: Recorder, caller: Caller, route: Route, v: Ref, x: Sample) -> Ref | None:
    """Any operation on one variable, with plainly valid arguments."""
    operation = route.operation.name
    if operation in ("write", "copydata"):
        return write(fw, caller, route, v, source_for(fw, route, x.other))
    arguments = {
        "move": [fw.case.devices[-1]],
        "cast": [other_float(fw.case)],
        "initialize": [x.shape],
        "set_requires_grad": [True],
    }
    result: Ref | None = caller.via(route, v, *arguments.get(operation, []))
    return result


def under(fw: Recorder, mode: Route | str | None) -> AbstractContextManager[None]:
    """Inside a route of `ambient` or `no_grad`, if one is given."""
    return fw.inside(fw.via(mode)) if isinstance(mode, Route) else nullcontext()
