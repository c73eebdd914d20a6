"""Finds the routes that no case calls, by running cases until none is left."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from varspec.kit.notes import Journal, Outcome, Usage, fatal_routes
from varspec.kit.probes import plain_cases
from varspec.protocol.backend import Backend
from varspec.protocol.operations.variables import Housekeeping
from varspec.runner.plan import IMPORT_TIMEOUTS
from varspec.runner.watchdog import Watchdog
from varspec.testing.cases import Case
from varspec.testing.execute import Executor, Job, jobs
from varspec.testing.law import Example
from varspec.testing.suite import all_laws
from varspec.trace import Cost


class UsageSearch:
    """Writes a note before each case, from which another process can go on after a crash."""

    def __init__(
        self, backend: Backend, journal: Journal, watchdog: Watchdog, timeout: float
    ) -> None:
        self._backend, self._journal = backend, journal
        self._watchdog, self._timeout = watchdog, timeout
        offered = (route for routes in backend.routes.values() for route in routes)
        own = (route for route in offered if not route.is_inherited)
        self._uncalled = [r for r in own if r.operation.name not in vars(Housekeeping)]
        for usage in journal.of(Usage)[-1:]:
            self._uncalled = [route for route in self._uncalled if route.id in usage.uncalled]
        self._case, self._running = Case(backend), ""

    def run(self) -> None:
        executor = Executor(before_example=self._before_example, before_call=self._before_call)
        outcomes, begun = self._journal.of(Outcome), {u.running for u in self._journal.of(Usage)}
        ruled_out = {route for route in self._uncalled if not plain_cases(self._backend, route)}
        for job in self._likeliest_first() if self._uncalled else ():
            if ruled_out.issuperset(self._uncalled):
                break
            if job.id not in begun:
                begun.add(job.id)
                self._note(job.id)
                executor.quarantined = fatal_routes(outcomes, job.case.devices)
                executor.run(job)
        self._note("")

    def _likeliest_first(self) -> Iterator[Job]:
        """Cases that name a route that is left, those that take every route, and all others."""
        laws = sorted(all_laws().values(), key=lambda law: law.slow)
        every = [job for law in laws for job in jobs(law, self._backend) if not job.unsupported]
        yield from (job for job in every if set(job.case.named_routes).intersection(self._uncalled))
        yield from (job for job in every if job.substitutes)
        yield from every

    def _before_example(self, case: Case, example: Example | None) -> None:
        self._case = case
        self._watchdog.arm(self._timeout)

    def _before_call(self, events: Sequence[Any]) -> None:
        if events[-1].cost is not Cost.ORDINARY:
            self._watchdog.arm(self._timeout * IMPORT_TIMEOUTS)
        # This has the routes within a function too, and none that only a control calls.
        called = self._case.called
        if not called.isdisjoint(self._uncalled):
            self._uncalled = [route for route in self._uncalled if route not in called]
            self._note(self._running)

    def _note(self, running: str) -> None:
        self._running = running
        self._journal.add(Usage(tuple(route.id for route in self._uncalled), running))
