"""One hermetic run of the suite, from a plan to a report."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path

import pytest
from msgspec import structs

from varspec.clauses import select, spec_version
from varspec.errors import SetupError
from varspec.results import SCHEMA_VERSION, AdapterInfo, Profile, Report, Result, Run
from varspec.runner import kernel_cache
from varspec.runner.budget import sweeps
from varspec.runner.hermetic import hermetic, pytest_arguments
from varspec.runner.plan import Loaded, Plan, environment
from varspec.runner.run_state import RunState
from varspec.runner.supervisor import Supervisor

_NO_LIMIT = 10**9
_SWEEP_CHUNK = 16
"""Cases that a worker takes at once in a sweep. With more, the clauses would not take turns."""


def run(plan: Plan, state: RunState, gateways: Sequence[str], cache: Path | None = None) -> Report:
    """Run the plan, with a worker for each of the gateways or else in this process.

    `cache` is the archive of kernels. A `SetupError` means that no case ran.
    """
    started, clock = datetime.now(timezone.utc), time.perf_counter()
    signals = _interruptible(state, repeatedly=not gateways)
    with suppress(KeyboardInterrupt), signals, hermetic(plan.folder) as scratch:
        if cache:
            kernel_cache.restore(cache, scratch / "kernels")
        for part in _sessions(plan, state):
            os.chdir(scratch)
            if gateways:
                _run_in_workers(part, state, gateways)
            else:
                _run_here(part, state)
            state.stopped = state.stopped or state.lost
        # A worker that was ended, or died, may have left half an entry.
        if cache and not state.stopped and not any(map(_has_died, state.totals.values())):
            kernel_cache.keep(cache, scratch / "kernels")
    if state.refusal and not state.totals:
        raise SetupError(state.refusal)
    loaded = state.loaded or Loaded(AdapterInfo(name=plan.adapter), environment())
    return Report(
        schema_version=SCHEMA_VERSION,
        spec_version=spec_version(),
        complete=not state.incomplete_reason,
        incomplete_reason=state.incomplete_reason,
        adapter=loaded.adapter,
        environment=loaded.environment,
        run=Run(
            started=started.isoformat(timespec="seconds"),
            seconds=round(time.perf_counter() - clock, 2),
            profile=plan.profile,
            seed=plan.seed,
            draws=plan.draws,
            budget=plan.budget,
            strict=plan.strict,
            clauses=plan.clauses,
            shard=plan.shard,
            subset=_subset(plan, state),
        ),
        clauses=tuple(select(plan.clauses)),
        results=state.results,
    )


def _has_died(result: Result) -> bool:
    return any(finding.is_fatal for finding in result.findings)


def _subset(plan: Plan, state: RunState) -> str:
    if state.has_failed_fast:
        return "the cases that ran until it was red"
    return "the cases that were red before" if plan.cases else ""


def _sessions(plan: Plan, state: RunState) -> Iterator[Plan]:
    """Under a budget the fixed examples come first, all of them, however long they take."""
    if plan.budget is None:
        yield plan
    else:
        until = time.time() + plan.budget
        yield structs.replace(plan, profile=Profile.GATE)
        yield from sweeps(plan, state, until)


def _run_in_workers(plan: Plan, state: RunState, gateways: Sequence[str]) -> None:
    supervisor = Supervisor(plan, state, gateways)
    # Of xdist's modes, `load` gives up just the case that crashed. The supervisor, and not
    # xdist's limit, which drops the remaining cases silently, bounds the restarts.
    xdist = [f"-n{len(gateways)}", "--dist=load", f"--max-worker-restart={_NO_LIMIT}"]
    if plan.sweep is not None:
        xdist.append(f"--maxschedchunk={_SWEEP_CHUNK}")
    try:
        arguments = [*pytest_arguments(), "-pxdist.plugin", *xdist, "-pvarspec.runner.xdist_plugin"]
        pytest.main(arguments, plugins=[state, supervisor])
    finally:
        supervisor.end_workers()


def _run_here(plan: Plan, state: RunState) -> None:
    from varspec.runner.quiet import quiet
    from varspec.runner.worker import Worker  # with NumPy, which a mere controller does without

    with quiet():
        pytest.main(pytest_arguments(), plugins=[state, Worker(plan, state.record_loading)])


@contextmanager
def _interruptible(state: RunState, *, repeatedly: bool) -> Iterator[None]:
    """Treat SIGTERM, which is how CI cancels a job, as Ctrl-C.

    CI follows one signal with another, which must not cut short the ending of the workers or the
    writing of the reports. Only a framework in this process may need to be told `repeatedly`.
    """
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        state.stopped = f"interrupted by {signal.Signals(number).name}"
        received.append(number)
        if repeatedly or len(received) == 1:
            raise KeyboardInterrupt

    before = {n: signal.signal(n, interrupt) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_IGN if received else handler)
