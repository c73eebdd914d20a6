"""Decides which breaches a program's last step answers for, and runs each program only once.

A trial run tries every invariant and is remembered. Only a clause that it found breached runs the
program again, on the record, with nothing in the trace that the other invariants need.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from varspec.protocol.routes import Route
from varspec.testing import Case, Condition, Recorder
from varspec.trace import Mode

from . import invariants
from .invariants import Invariant
from .programs import PROGRAMS, Program, Step
from .runs import Run

_ALL: tuple[Invariant, ...] = (
    invariants.metadata_fits,
    invariants.gradient_fits,
    invariants.refusal_is_harmless,
    invariants.value_follows,
    invariants.flag_follows,
    invariants.bystanders_untouched,
    invariants.still_trains,
    invariants.reads_change_nothing,
)
_OF_THE_END = (invariants.still_trains, invariants.reads_change_nothing)
"""These look at how a program ends, so a step's damage shows again after each later one."""
_LONGEST_SHARED = 3
"""A longer program was drawn for one clause, and no other will ask about it."""


class _Breach(NamedTuple):
    invariant: Invariant
    label: str
    difference: str
    argument: str
    state: str


class _Trial(NamedTuple):
    breaches: frozenset[_Breach]
    undecided: dict[Invariant, str]
    """Why rounding leaves an invariant open, where it does."""
    refused: bool
    later: tuple[str, ...]
    """The versions in which it would go otherwise, which each case that shares it must hear of."""
    called: frozenset[Route]


def judge(fw: Recorder, program: Program, invariant: Invariant) -> None:
    """Record how the last step of the program breaks the invariant."""
    trial = _trial(fw, program, invariant)
    fw.undecided = trial.undecided.get(invariant, "")
    if trial.refused:  # which counts for nothing if the route refuses everything
        fw.raised.append((program.steps[-1].route, Mode.ATTEMPT))
    own = {
        breach
        for breach in trial.breaches
        if breach.invariant is invariant
        and not _is_inherited(fw, program, breach)
        and not _needs_no_second_device(fw, program, breach)
    }
    if own:
        run = Run(fw, program)
        for breach, condition in _breaches(run, invariant):
            if breach in own:
                fw.example_class = breach.state
                argument = f", {breach.argument}" if breach.argument else ""
                fw.check(breach.label + argument, condition)
        run.ignore_the_rest()
    fw.case.called = set(trial.called)  # whether or not this process had to run the trial


def _breaches(run: Run, invariant: Invariant) -> Iterator[tuple[_Breach, Condition]]:
    if run.prepared is not None:
        argument, state = run.prepared.step.argument, run.before[run.prepared.subject].state
        for label, demanded in invariant(run, run.prepared):
            if (condition := run.fw.as_stored(demanded)) is not None and not condition.holds:
                yield _Breach(invariant, label, condition.difference, argument, state), condition


def _trial(
    fw: Recorder, program: Program, invariant: Invariant, case: Case | None = None
) -> _Trial:
    case = case or fw.case
    tried = _ALL if program.size <= _LONGEST_SHARED else (invariant,)
    key = (program, case.devices, case.version, case.taken)
    trial: _Trial | None = fw.memo.get(key)
    if trial is None:
        case.called.clear()
        run = Run(fw.aside(case), program)
        found: set[_Breach] = set()
        undecided: dict[Invariant, str] = {}
        for each in tried:
            found.update(breach for breach, _ in _breaches(run, each))
            if run.fw.undecided:
                undecided[each], run.fw.undecided = run.fw.undecided, ""
        refused = run.prepared is not None and run.result is None
        trial = _Trial(
            frozenset(found), undecided, refused, tuple(case.later), frozenset(case.called)
        )
        if tried is _ALL:
            fw.memo[key] = trial
    fw.case.later.update(trial.later)
    return trial


def _is_inherited(fw: Recorder, program: Program, breach: _Breach) -> bool:
    """Whether the program would have broken the invariant had it stopped earlier."""
    if breach.invariant not in _OF_THE_END:
        return False
    read = fw.case.route("read")
    assert read is not None
    shorter = [(Step(read),), *(program.steps[:n] for n in range(1, program.size))]
    return any(
        earlier.invariant is breach.invariant
        for steps in shorter
        if steps != program.steps
        for earlier in _trial(fw, Program(program.start, steps), breach.invariant).breaches
    )


def _needs_no_second_device(fw: Recorder, program: Program, breach: _Breach) -> bool:
    """Whether the breach belongs to the case of this route that stays on one device."""
    if "other" not in fw.case.axes or program.steps[-1].crosses_devices:
        return False
    if not program.crosses_devices:
        return True
    case = Case(fw.case.backend, {"step": fw.case.axes["step"]})
    # As in any case, `deep` adds a symptom and never a further class of example.
    compared = len(breach) if program in PROGRAMS.fixed(fw.case) else -1
    return any(
        known[:compared] == breach[:compared] and not _is_inherited(fw.aside(case), pair, known)
        for pair in PROGRAMS.fixed(case)
        for known in _trial(fw, pair, breach.invariant, case).breaches
    )
