"""The fresh process that retries one case, and notes each call before it makes it."""

from __future__ import annotations

import os
import traceback
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from varspec.repro import reproducer
from varspec.results import Result, Verdict
from varspec.runner import workload
from varspec.runner.pace import Pace
from varspec.runner.plan import Plan, decode, encode
from varspec.runner.processes import prepare_for_crashes
from varspec.runner.retry import Entry, LastCall
from varspec.runner.watchdog import Watchdog
from varspec.testing.execute import Job
from varspec.testing.law import Example
from varspec.trace import Call, Event


def main(plan_text: str, id: str, log: str, file: str) -> None:
    plan = decode(plan_text, Plan)
    prepare_for_crashes()
    watchdog = Watchdog(Path(log))
    try:
        work = workload.load(plan, watchdog)
        _Journal(plan, work.jobs[id], work.pace, Path(file)).run()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)  # the result is in; a framework that hangs on exit changes nothing


class _Journal:
    def __init__(self, plan: Plan, job: Job, pace: Pace, file: Path) -> None:
        self._plan, self._job, self._pace, self._file = plan, job, pace, file
        self._entry = Entry(job.result(Verdict.CRASH))
        self._example: Example | None = None
        self._seed: int | None = None

    def run(self) -> None:
        executor = workload.executor(self._plan)
        executor.before_draws = self._before_draws
        executor.before_example = self._before_example
        executor.before_call = self._before_call
        self._pace.start()
        result = workload.perform(self._job, executor, self._plan)
        self._pace.stop()
        self._write(Entry(result))

    def _before_draws(self, result: Result, seed: int) -> None:
        """What earlier examples showed is kept, if a drawn one then ends the process."""
        self._entry, self._seed = Entry(result), seed

    def _before_example(self, example: Example | None) -> None:
        self._example = example

    def _before_call(self, events: Sequence[Event]) -> None:
        self._pace.stop()  # the journal's own time does not count
        self._write(structs.replace(self._entry, call=self._describe(events)))
        self._pace.before_call(events)

    def _describe(self, events: Sequence[Event]) -> LastCall:
        call, example, job = events[-1], self._example, self._job
        assert isinstance(call, Call)
        title = f"{job.law.clause.id} [{job.case.id}]: the process survives {call.name}"
        return LastCall(
            route=call.name,
            reproducer=reproducer(events, job.case.backend, title),
            example=str(example or ""),
            example_class=example.label if example else "ordinary",
            size=example.size if example else 0,
            seed=self._seed,
            limit=self._pace.limit(call),
        )

    def _write(self, entry: Entry) -> None:
        draft = self._file.with_suffix(".draft")
        draft.write_text(encode(entry))
        draft.replace(self._file)
