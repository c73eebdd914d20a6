"""The process that imports the framework for `varspec doctor`, and notes all that it does."""

from __future__ import annotations

import inspect
import os
import traceback
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path

from varspec.clauses import all_clauses
from varspec.errors import SetupError
from varspec.kit import lateness, notes, probes
from varspec.kit.notes import (
    Calling,
    Journal,
    LateError,
    Lateness,
    Order,
    Outcome,
    Planned,
    Probe,
    Refused,
    Status,
)
from varspec.kit.reach import reach
from varspec.kit.usage import UsageSearch
from varspec.protocol.backend import Backend
from varspec.protocol.filters import as_given
from varspec.protocol.loading import load_backend
from varspec.protocol.routes import location
from varspec.protocol.searching import search_last
from varspec.runner.plan import IMPORT_TIMEOUTS
from varspec.runner.processes import prepare_for_crashes
from varspec.runner.watchdog import Watchdog
from varspec.testing import Recorder
from varspec.testing.suite import all_laws
from varspec.trace import Call, Event


def main(journal: str, log: str) -> None:
    prepare_for_crashes()
    try:
        _examine(Journal(Path(journal)), Watchdog(Path(log)))
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)  # the notes are in; a framework that hangs on exit changes nothing


def _examine(journal: Journal, watchdog: Watchdog) -> None:
    (order,), outcomes = journal.of(Order), journal.of(Outcome)
    os.chdir(order.folder)
    search_last(order.folder)
    try:
        with watchdog.limit(order.timeout * IMPORT_TIMEOUTS):
            backend = load_backend(order.adapter)
    except SetupError as error:
        journal.add(Refused(str(error)))
        return
    planned = probes.plan(backend)
    if not outcomes:
        laws = all_laws()
        advice = reach(backend, [laws[id] for id in all_clauses() if id in laws])
        inherited = tuple(r.id for each in backend.routes.values() for r in each if r.is_inherited)
        journal.add(Planned(backend.info(), tuple(planned), advice, inherited))
    for probe, (case, trial) in list(planned.items())[len(outcomes) :]:
        fatal = notes.fatal_routes(outcomes, [probe.device])
        with watchdog.limit(order.timeout), as_given():
            fw = Recorder(case, fatal, partial(_announce, journal, probe))
            outcomes.append(Outcome(probe, *probes.run(trial, fw)))
            _reset(backend, journal, probe)
        journal.add(outcomes[-1])
    if not journal.of(Lateness):
        journal.add(Lateness())
        found = _late_error(backend, outcomes, partial(watchdog.limit, order.timeout))
        journal.add(Lateness(is_over=True, found=found))
    # A mistake ends each case that meets it, so what the cases call would say nothing yet.
    if all(outcome.status is not Status.MISTAKE for outcome in outcomes):
        UsageSearch(backend, journal, watchdog, order.timeout).run()


def _late_error(
    backend: Backend, outcomes: Sequence[Outcome], limit: Callable[[], AbstractContextManager[None]]
) -> LateError | None:
    fatal = notes.fatal_routes(outcomes, backend.devices)
    for route, arguments in lateness.suspects(backend, outcomes):
        for case in probes.plain_cases(backend, route):
            with limit(), as_given():
                if found := lateness.late_error(route, arguments, Recorder(case, fatal)):
                    return found
    return None


def _announce(journal: Journal, probe: Probe, events: Sequence[Event]) -> None:
    call = events[-1]
    # A class or a builtin has no place in the source.
    if isinstance(call, Call) and hasattr(inspect.unwrap(call.function), "__code__"):
        journal.add(Calling(probe, call.name, location(call.function)))


def _reset(backend: Backend, journal: Journal, probe: Probe) -> None:
    for route in backend.routes.get("reset", ()):
        journal.add(Calling(probe, route.id, route.location))
        with suppress(Exception):  # its own control reports that, once
            route.method()
