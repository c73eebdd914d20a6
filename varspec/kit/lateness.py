"""Finds out whether a framework raises the error of one call in a later one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

import numpy as np

from varspec.errors import AdapterError
from varspec.kit.notes import LateError, Outcome, Status
from varspec.kit.probes import last_call
from varspec.protocol import arguments as plain
from varspec.protocol.backend import Backend
from varspec.protocol.routes import Route
from varspec.testing import Blocked, Lambda, Recorder, Unsupported

Arguments = Callable[[Recorder], Sequence[object]]

_MISFIT = np.ones((5, 7), "float32")
"""It neither has a plain variable's shape, nor broadcasts with it."""
_PRODUCT = Lambda("lambda a, b: a * b")


def suspects(backend: Backend, outcomes: Sequence[Outcome]) -> Iterator[tuple[Route, Arguments]]:
    """Calls that may go wrong without raising: controls that trouble followed, and invalid ones."""
    routes = {route.id: route for each in backend.routes.values() for route in each}
    for outcome, following in pairwise(outcomes):
        is_suspect = {outcome.status, following.status} != {Status.OK}
        if is_suspect and (route := routes.get(outcome.probe.subject)):
            yield route, route.operation.valid_arguments
    for route in routes.values():
        if route.operation.types == ("Function", "list[Variable]"):
            yield route, _misfit_operands
        elif route.operation.types == ("Variable", "Array") and route.operation.changes == "value":
            yield route, _misfit_array


def late_error(route: Route, arguments: Arguments, fw: Recorder) -> LateError | None:
    """What a valid call raises after this one has returned, if it does not when it is repeated.

    An error that comes again may be the later call's own, or that of a lazy value.
    """
    with suppress(Blocked, Unsupported, AdapterError):  # the probes have reported those
        with fw.setup():
            given = arguments(fw)
        if fw.attempt.via(route, *given) is None:
            return None
        reads = [partial(_read, fw, None)]
        if route.operation.types[:1] == ("Variable",):
            reads.append(partial(_read, fw, given[0]))
        for read in reads:
            if (raised := read()) and not read():
                return LateError(route.id, route.location, *raised)
    return None


def _read(fw: Recorder, v: object) -> tuple[str, str] | None:
    """The route that raises when this variable or else a new one is read, and its error."""
    try:
        with fw.setup():
            fw.read(v or plain.variable(fw))
    except Blocked:
        return last_call(fw).name, fw.last_refusal
    return None


def _misfit_operands(fw: Recorder) -> list[object]:
    return [_PRODUCT, [plain.variable(fw), fw.via(fw.case.maker, fw.array(_MISFIT))]]


def _misfit_array(fw: Recorder) -> list[object]:
    return [plain.variable(fw), fw.array(_MISFIT)]
