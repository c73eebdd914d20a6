"""Has an adapter examined in another process, and starts a new one after each crash."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from varspec.errors import SetupError
from varspec.kit import notes
from varspec.kit.notes import Calling, LateError, Lateness, Outcome, Reach, Status, Usage
from varspec.results import AdapterInfo
from varspec.runner import temp_folder
from varspec.runner.hermetic import hermetic
from varspec.runner.processes import start_main
from varspec.runner.watchdog import Death

MOST_CRASHES = 10
"""Each costs another import of the framework."""


@dataclass(frozen=True)
class Diagnosis:
    adapter: AdapterInfo
    outcomes: tuple[Outcome, ...]
    """One for each probe."""
    reach: Reach
    uncalled: tuple[str, ...] | None
    """The routes that no case calls. None if the examination did not get so far."""
    crashed_cases: tuple[str, ...]
    late_error: LateError | None
    inherited: tuple[str, ...]
    """The routes that it has from a bundled adapter. Nobody asks whether a case calls them."""

    @property
    def exit_status(self) -> int:
        if any(outcome.status not in (Status.OK, Status.NOT_RUN) for outcome in self.outcomes):
            return 1
        return 3 if self.uncalled is None else 0


@temp_folder.required()
def diagnose(adapter: str, timeout: float) -> Diagnosis:
    """Raises `SetupError` if the adapter does not load."""
    order = notes.Order(adapter, os.getcwd(), timeout)
    crashed: list[str] = []
    with _interrupted_by_sigterm(), hermetic(order.folder) as scratch:
        journal = notes.Journal(scratch / "journal")
        journal.add(order)
        for number in range(MOST_CRASHES):
            log = scratch / f"{number}.log"
            process = start_main("varspec.kit.examination", [str(journal.path), str(log)], log)
            death = process.finish()
            match journal.notes()[-1]:
                case notes.Order():
                    raise SetupError(f"cannot load {adapter}: the process that imports it {death}")
                case notes.Refused(message):
                    raise SetupError(message)
                case Calling() as call:
                    journal.add(_crash(call, death, timeout))
                case Lateness(is_over=False):  # An invalid call crashed, which a run will report.
                    journal.add(Lateness(is_over=True))
                case Usage(running=case) if case and case not in crashed:
                    crashed.append(case)
                case _:
                    break
        (planned,), outcomes = journal.of(notes.Planned), journal.of(Outcome)
        uncalled = next((usage.uncalled for usage in journal.of(Usage) if not usage.running), None)
        late = next((each.found for each in journal.of(Lateness) if each.found), None)
    why = f"the examination was given up when its last process {death}"
    outcomes += [Outcome(probe, Status.NOT_RUN, why) for probe in planned.probes[len(outcomes) :]]
    return Diagnosis(
        planned.adapter,
        tuple(outcomes),
        planned.reach,
        uncalled,
        tuple(crashed),
        late,
        planned.inherited,
    )


@contextmanager
def _interrupted_by_sigterm() -> Iterator[None]:
    """As by Ctrl-C, so that the examining process does not outlive this one."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _crash(call: Calling, death: Death, timeout: float) -> Outcome:
    fate = f"gave no answer within {timeout:g} s" if death.hung else str(death)
    message = f"{call.location}: {call.route} {fate}"
    return Outcome(call.probe, Status.CRASHED, message, is_fatal=call.route == call.probe.subject)
