"""The controller's record of a run: what was collected, what came back, and what is missing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn, Protocol

import pytest

from varspec.clauses import all_clauses
from varspec.errors import SetupError
from varspec.results import Result, Verdict
from varspec.runner.plan import Loaded, NotLoaded, decode


class Observer(Protocol):
    """Whoever started the run."""

    @property
    def records(self) -> bool:
        """Whether the results go into a baseline, where no hasty `timeout` belongs."""

    def begin(self, loaded: Loaded, cases: int) -> None:
        """Called before any case runs. A `SetupError` calls the run off."""

    def advance(self, result: Result) -> None: ...

    def expects(self, crash: Result, loaded: Loaded) -> bool:
        """Whether this crash or timeout is no news, and so no reason for a quarantine."""


class Ledger:
    """A pytest plugin."""

    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self.loaded: Loaded | None = None
        self.collected: Sequence[str] | None = None
        self.reported: dict[str, Result] = {}
        self.quarantined: list[str] = []
        self.refusal = ""
        """Why the run could not begin."""
        self.stopped = ""
        """Why it ended early."""

    def hear(self, news: Loaded | NotLoaded) -> None:
        if isinstance(news, NotLoaded):
            self.refusal = self.refusal or news.message
        else:
            self.loaded = self.loaded or news

    def collect(self, ids: Sequence[str]) -> None:
        """Take one process's list of cases. It may end the session."""
        if self.refusal or self.loaded is None:
            self.refuse(self.refusal)
        elif self.collected is None:
            try:
                self.observer.begin(self.loaded, len(ids))
            except SetupError as error:
                self.refuse(str(error))
            self.collected = list(ids)
        elif list(ids) != self.collected:
            self.refuse("the workers found different cases: list devices and dtypes in one order")

    def record(self, id: str, result: Result) -> None:
        if self.reported.setdefault(id, result) is result:
            self.observer.advance(result)

    def refuse(self, message: str) -> NoReturn:
        """End the session: as a mistake in the set-up, or as incomplete if cases have run."""
        self.refusal = message
        self.stop(message)

    def stop(self, reason: str) -> NoReturn:
        self.stopped = self.stopped or reason
        pytest.exit(reason)

    @property
    def is_full(self) -> bool:
        return self.collected is not None and len(self.reported) == len(self.collected)

    @property
    def results(self) -> tuple[Result, ...]:
        """In the order of the specification."""
        rank = {clause: index for index, clause in enumerate(all_clauses())}
        found = (self.reported[id] for id in self.collected or () if id in self.reported)
        return tuple(sorted(found, key=lambda result: rank[result.clause]))

    @property
    def incomplete_reason(self) -> str:
        """Empty if the run is complete."""
        if self.collected is None:
            return self.stopped or "no cases were collected"
        if missing := sum(id not in self.reported for id in self.collected):
            cause = self.stopped or "pytest ended early"
            return f"{cause}; {missing} of {len(self.collected)} cases did not run"
        verdicts = [result.verdict for result in self.reported.values()]
        if errors := verdicts.count(Verdict.ERROR):
            return f"{errors} of {len(verdicts)} cases ended in an error, and were not judged"
        if not any(verdict is Verdict.PASS or verdict.is_breach for verdict in verdicts):
            return "nothing ran: no selected case is both supported and possible to set up"
        return ""

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.collect([item.nodeid for item in session.items])

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if text := dict(report.user_properties).get("varspec"):
            self.record(report.nodeid, decode(str(text), Result))
        if self.stopped:  # the framework swallowed the interrupt
            self.stop(self.stopped)

    def pytest_internalerror(self, excrepr: object) -> bool:
        self.stopped = self.stopped or f"a bug in varspec: {excrepr}"
        return True
