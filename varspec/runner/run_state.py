"""The controller's record of a run: what was collected, what came back, and what is missing."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from typing import NoReturn, Protocol

import pytest

from varspec.clauses import all_clauses
from varspec.errors import SetupError, VarspecError
from varspec.files import log_internal_error
from varspec.results import Result, Verdict
from varspec.runner import temp_folder
from varspec.runner.plan import Loaded, decode


class Observer(Protocol):
    """Whoever started the run."""

    @property
    def updates_baseline(self) -> bool:
        """If so, the results are kept for good, and no limit is shortened to save time."""

    def begin(self, loaded: Loaded, cases: int, seeds: range) -> None:
        """A session is about to run; only a sweep has seeds. A `SetupError` calls it off."""

    def advance(self, result: Result) -> None: ...

    def ends_run(self, result: Result, loaded: Loaded) -> bool:
        """Whether this result makes the remaining cases needless."""

    def expects(self, crash: Result, loaded: Loaded) -> bool:
        """Whether this crash or timeout is a known one, and so no reason for a quarantine."""


class RunState:
    """A pytest plugin that outlives its session, since a budget takes several."""

    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self.loaded: Loaded | None = None
        self.cases: Sequence[str] | None = None
        self.totals: dict[str, Result] = {}
        """By case, the result of all sessions together."""
        self.drawn: Counter[str] = Counter()
        """By clause, how many examples the sweeps ran."""
        self.seeds = self._latest_seeds = range(0)
        """Those of all sweeps so far, and those of this one."""
        self.start_seconds = 0.0
        """How long the latest session took to get to its first case."""
        self.collected: Sequence[str] | None = None
        self.reported: set[str] = set()
        """The cases of this session, and those of them that have a result."""
        self._began = time.monotonic()
        self.quarantined: list[str] = []
        self.crashes: Counter[str] = Counter()
        """The new ones, by route."""
        self.unexplained = 0
        """Deaths that no retry repeated."""
        self.stderr_lines: dict[str, str] = {}
        """By case, the last line of stderr before a new crash. It goes into no report."""
        self.refusal = ""
        """Why the run could not begin."""
        self.stopped = ""
        """Why it ended early."""
        self.has_failed_fast = False
        """Whether it ended early on purpose. The cases that ran are then all that it has."""
        self.lost = ""
        """The first gateway that was lost. The other workers go on."""

    def begin_sweep(self, seeds: range) -> None:
        self.seeds, self._latest_seeds = range((self.seeds or seeds).start, seeds.stop), seeds
        self.collected, self.reported = None, set()
        self._began = time.monotonic()

    def record_loading(self, loaded: Loaded | str) -> None:
        """Take what one process has loaded, or the reason why it could not."""
        if isinstance(loaded, str):
            self.refusal = self.refusal or loaded
        elif self.loaded is None:
            self.loaded = loaded
        elif (one := _framework(self.loaded)) != (other := _framework(loaded)):
            self.refusal = f"the workers found {one} and {other}: use one release, on one platform"

    def collect(self, ids: Sequence[str]) -> None:
        """Take one process's list of cases. It may end the session."""
        if self.refusal or self.loaded is None:
            self.refuse(self.refusal)
        elif self.collected is None:
            self._begin(self.loaded, len(ids))
            self.collected = list(ids)
            self.cases = self.cases or self.collected
        elif list(ids) != self.collected:
            self.refuse("the workers found different cases: list devices and dtypes in one order")

    def _begin(self, loaded: Loaded, cases: int) -> None:
        self.start_seconds = time.monotonic() - self._began
        try:
            self.observer.begin(loaded, cases, self._latest_seeds)
        except SetupError as error:
            self.refuse(str(error))

    def record(self, id: str, result: Result) -> None:
        if id in self.reported or self.has_failed_fast:
            return
        if result.verdict is Verdict.ERROR and result.reason.startswith(temp_folder.MESSAGE_START):
            self.stop(result.reason)
        self.totals[id] = self.totals[id].joined(result) if self.seeds else result
        self.reported.add(id)
        if self.seeds and result.examples:
            self.drawn[result.clause] += result.examples
        self.observer.advance(result)
        if self.loaded and not self.all_reported and self.observer.ends_run(result, self.loaded):
            self.has_failed_fast = True
            self.cases = [case for case in self.cases or () if case in self.totals]
            self.stop("the run is red")

    def refuse(self, message: str) -> NoReturn:
        """End the session: as a mistake in the set-up, or as incomplete if cases have run."""
        self.refusal = message
        self.stop(message)

    def stop(self, reason: str) -> NoReturn:
        self.stopped = self.stopped or reason
        pytest.exit(reason)

    @property
    def all_reported(self) -> bool:
        return self.collected is not None and len(self.reported) == len(self.collected)

    @property
    def results(self) -> tuple[Result, ...]:
        """In the order of the specification."""
        rank = {clause: index for index, clause in enumerate(all_clauses())}
        found = (self.totals[id] for id in self.cases or () if id in self.totals)
        return tuple(sorted(found, key=lambda result: rank[result.clause]))

    @property
    def incomplete_reason(self) -> str:
        """Empty if the run is complete."""
        if self.cases is None:
            return self.stopped or "no cases were collected"
        cause = self.stopped or "pytest ended early"
        if missing := sum(id not in self.totals for id in self.cases):
            return f"{cause}; {missing} of {len(self.cases)} cases did not run"
        if self.seeds and (self.stopped or not self.all_reported):
            return f"{cause}, before the budget was spent"
        if self.lost:  # it may have been the one that would have found other devices
            return self.lost
        verdicts = [result.verdict for result in self.totals.values()]
        if errors := verdicts.count(Verdict.ERROR):
            return f"{errors} of {len(verdicts)} cases ended in an error, and were not judged"
        has_judged = any(verdict is Verdict.PASS or verdict.is_breach for verdict in verdicts)
        if not has_judged and not self.has_failed_fast:
            return "nothing ran: no selected case is both supported and possible to set up"
        return ""

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.collect([item.nodeid for item in session.items])

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if text := getattr(report, "varspec", ""):
            self.record(report.nodeid, decode(text, Result))
        if self.stopped:  # the framework swallowed the interrupt
            self.stop(self.stopped)

    def pytest_internalerror(
        self, excrepr: object, excinfo: pytest.ExceptionInfo[BaseException]
    ) -> bool:
        """Also takes our own errors, from a gateway or a retry, which need no traceback."""
        if isinstance(excinfo.value, SetupError):
            self.refusal = self.refusal or str(excinfo.value)
        if isinstance(excinfo.value, VarspecError):
            self.stopped = self.stopped or str(excinfo.value)
        self.stopped = self.stopped or temp_folder.shortage() or log_internal_error(str(excrepr))
        return True


def result_report(id: str, result: str) -> pytest.TestReport:
    """A report that only carries a case's encoded result."""
    return pytest.TestReport(id, (id, None, id), {}, "passed", None, "call", varspec=result)


def _framework(loaded: Loaded) -> str:
    info = loaded.adapter
    name = " ".join(filter(None, [info.name, info.framework_version, info.backend]))
    return f"{name} on {loaded.environment.platform}"
