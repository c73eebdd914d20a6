"""The pytest plugin that collects and runs the cases, in an xdist worker or in process."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pytest

from varspec.errors import VarspecError
from varspec.redaction import Redactor
from varspec.results import Result
from varspec.runner.call_timer import CallTimer
from varspec.runner.plan import Loaded, Plan, decode, encode
from varspec.runner.processes import crash_on_error, prepare_for_crashes, worker_log
from varspec.runner.run_state import result_report
from varspec.runner.scheduling import schedule
from varspec.runner.watchdog import Watchdog
from varspec.runner.workload import Workload


class _Case(pytest.Item):
    def runtest(self) -> None:
        raise TypeError("Worker.pytest_runtest_protocol runs these items")


class Worker:
    def __init__(self, plan: Plan, tell: Callable[[Loaded | str], None]) -> None:
        """`tell` is given what was loaded, or the reason why nothing was."""
        self._plan, self._tell = plan, tell

    def pytest_collection(self, session: pytest.Session) -> bool:
        session.items = [_Case.from_parent(session, name=id, nodeid=id) for id in self._load()]
        session.testscollected = len(session.items)
        session.config.hook.pytest_collection_finish(session=session)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool:
        """One report a case. Set-up and teardown phases would cost more than most cases do."""
        report = result_report(item.nodeid, encode(self._run(item.nodeid)))
        item.config.hook.pytest_runtest_logreport(report=report)
        return True

    def _load(self) -> list[str]:
        try:
            self._work = Workload(self._plan)
        except VarspecError as error:
            self._tell(Redactor(arguments=[self._plan.adapter])(str(error)))
            return []
        self._tell(self._work.loaded())
        return [job.id for job in schedule(list(self._work.jobs.values()), self._plan)]

    def _run(self, id: str) -> Result:
        result = self._work.run(id)
        del self._work.jobs[id]  # What a case caches would add up to tens of megabytes.
        return result


class IsolatedWorker(Worker):
    """A worker in a process of its own, which it can therefore end when a call hangs."""

    def __init__(self, workerinput: dict[str, Any]) -> None:
        prepare_for_crashes()
        plan, channel = workerinput["varspec"]
        super().__init__(decode(plan, Plan), lambda loaded: channel.send(encode(loaded)))
        self._timer = CallTimer(self._plan, Watchdog(worker_log(workerinput["workerid"])))

    def pytest_sessionfinish(self) -> None:
        self._timer.stop()

    def _load(self) -> list[str]:
        with self._timer.loading():
            return super()._load()

    def _run(self, id: str) -> Result:
        self._work.executor.before_call = self._timer.before_call
        self._timer.begin_case()
        with crash_on_error():  # a crash costs this case, where pytest would stop the whole run
            result = super()._run(id)
        self._timer.end_case()
        return result
