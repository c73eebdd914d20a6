"""What must hold after the last step of a program. Each function gives the breaches of one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from varspec.protocol.declaration import FREEZE, LATE, MISMATCHES, UNFREEZE, Gives
from varspec.protocol.operations import Values
from varspec.testing import Condition, Lambda, Recorder, Ref, close, either, equal, present, same

from ..support import given
from ..support.updates import ROW, updated
from ..support.values import carrier
from .interpreter import Prepared
from .programs import Step
from .runs import Run
from .snapshots import Snapshot, differences

Breaches: TypeAlias = Iterator[tuple[str, Condition]]
Invariant: TypeAlias = Callable[[Run, Prepared], Breaches]

# No step leaves a gradient of fives, so a backward pass that does nothing is noticed.
_PROBE, _SLOPE = Lambda("lambda a: a * 5"), 5.0


def metadata_fits(run: Run, prepared: Prepared) -> Breaches:
    before, after = _ends(run, prepared)
    for condition in _new(before.metadata_misfits, after.metadata_misfits):
        # A framework may cache an answer once it is asked, so a reproducer has to ask too.
        run.keep(before.seen.get(condition.difference))
        yield "what it reports fits what it stores", condition


def gradient_fits(run: Run, prepared: Prepared) -> Breaches:
    before, after = _ends(run, prepared)
    is_excused = run.after_raw_mismatch or _follows_a_conversion(run, prepared.step)
    if not is_excused or prepared.step.operation.name != "backward":
        for condition in _new(before.gradient_misfits, after.gradient_misfits):
            yield "the gradient fits the value", condition


def _follows_a_conversion(run: Run, step: Step) -> bool:
    """Whether its graph may be older than the variable's dtype or device."""
    converts = (each.crosses_dtypes or each.crosses_devices for each in run.program.steps)
    return step.argument == LATE and any(converts)


def refusal_is_harmless(run: Run, prepared: Prepared) -> Breaches:
    before, after = _ends(run, prepared)
    if run.result is None and not _is_broken(run, before) and not _was_forced(before, after):
        yield from _unchanged("a refused step changes nothing", before, after, run.comparable)


def value_follows(run: Run, prepared: Prepared) -> Breaches:
    before, after = _ends(run, prepared)
    operation = prepared.step.operation
    if run.result is None or operation.changes == "shape":
        return
    if before.has_value and not after.has_value:
        # Chapter 5 judges a copy from nothing, and chapter 7 an executor that takes a value over.
        from_nothing = prepared.source is not None and not run.before[prepared.source].has_value
        if not from_nothing and operation.name != "gradients":
            yield from _unchanged("it still has a value", before, after, ["read"])
    elif prepared.step.is_update:
        if before.has_value and not run.holds_garbage and not before.metadata_misfits:
            yield "it ends as in NumPy", _follows_numpy(before, after, prepared)
    elif operation.changes == "value":
        if after.has_value and (written := _plainly_written(run, prepared)) is not None:
            # A variable with no value may have a dtype in mind that it does not report.
            compare = same if before.has_value else close
            yield "it holds what was written", compare(after.seen["read"], written)
    elif before.has_value and not run.holds_garbage:
        if operation.changes == "dtype":
            converted = before["read"].astype(carrier(prepared.layout.dtype))
            yield "a cast converts the value", close(after.seen["read"], converted)
        else:
            yield from _unchanged("the value stays", before, after, ["read"])


def _follows_numpy(before: Snapshot, after: Snapshot, prepared: Prepared) -> Condition:
    assert prepared.values is not None
    index = ROW.index if prepared.step.is_partial else ...
    expected = updated(before["read"], prepared.step.route, index, prepared.values)
    if prepared.layout.dtype == "bfloat16":  # NumPy has added in float32.
        return close(after.seen["read"], expected, 2.0**-7)
    return same(after.seen["read"], expected)


def _plainly_written(run: Run, prepared: Prepared) -> Values | None:
    """The values of a write whose source fits, if they are the same on every run."""
    if prepared.step.argument in MISMATCHES or run.before[prepared.subject].metadata_misfits:
        return None
    if prepared.values is not None or run.holds_garbage:
        return prepared.values
    values: Values | None = run.before[prepared.subject]["read"]
    return values


def flag_follows(run: Run, prepared: Prepared) -> Breaches:
    before, after = _ends(run, prepared)
    operation = prepared.step.operation
    if run.result is None or operation.gives is Gives.DETACHED or "requires_grad" not in after.seen:
        return
    if operation.changes == "flag":
        asked = prepared.step.argument == UNFREEZE
        yield "the flag is as it was set", equal(after.seen["requires_grad"], asked)
    elif prepared.source is None or run.fw.has("no_grad"):
        yield from _unchanged("the flag stays", before, after, ["requires_grad"])


def bystanders_untouched(run: Run, prepared: Prepared) -> Breaches:
    for variable, before in run.before.items():
        after = run.after[variable]
        if variable is prepared.target:
            if run.result not in (None, variable) and not _was_forced(before, after):
                yield from _unchanged("the source stays", before, after, run.comparable)
        elif variable is prepared.source:
            if before.has_value:  # `copydata.from-empty` lets a copy fill its source.
                yield from _unchanged("the source stays", before, after, run.comparable)
        elif variable.family is not prepared.target.family:
            yield from _unchanged("other variables stay", before, after, run.comparable)


def still_trains(run: Run, prepared: Prepared) -> Breaches:
    before, after = _ends(run, prepared)
    fw, variable = run.fw, run.result or prepared.target
    if variable.maybe_recorded:
        return  # It would pass its gradient on, through a graph that may be gone by now.
    if not after.has_value or _is_broken(run, before) or _is_broken(run, after):
        return
    if (v := _live(run, variable.handle, after)) is None:
        return
    if fw.has(*given.STORED):
        yield "backward works", _stored_gradient(fw, v, after)
    elif fw.has("gradients", "to_numpy"):
        yield "backward works", _functional_gradient(fw, v, after)


def reads_change_nothing(run: Run, prepared: Prepared) -> Breaches:
    after = _ends(run, prepared)[1]
    if any(snapshot.forced for snapshot in run.snapshots) or (unread := run.replay()) is None:
        return
    # Reading a deferred value settles whether it sees a later write to its input.
    names = [name for name in run.comparable if name != "read" or not run.wrote_to_relative]
    # A framework may number its variables, and the replay makes new ones.
    names = [name for name in names if name != "name_of"]
    for breach in _unchanged("it ends as it does unread", unread, after, names):
        run.keep(*(seen for snapshot in run.snapshots for seen in snapshot.seen.values()))
        yield breach


def _ends(run: Run, prepared: Prepared) -> tuple[Snapshot, Snapshot]:
    """The step's target before it, and its result afterwards."""
    return run.before[prepared.target], run.after[run.result or prepared.target]


def _new(before: dict[str, Condition], after: dict[str, Condition]) -> list[Condition]:
    return [condition for aspect, condition in after.items() if aspect not in before]


def _unchanged(label: str, before: Snapshot, after: Snapshot, names: list[str]) -> Breaches:
    for name, condition in differences(before, after, names):
        yield f"{label} (gradient)" if name == "grad" else label, condition


def _is_broken(run: Run, snapshot: Snapshot) -> bool:
    return bool(run.after_raw_mismatch or snapshot.metadata_misfits or snapshot.gradient_misfits)


def _was_forced(before: Snapshot, after: Snapshot) -> bool:
    """Any use may give its value to a lazy variable that knows its shape."""
    return not before.has_value and after.has_value and before["shape"] == after["shape"]


def _live(run: Run, v: Ref, snapshot: Snapshot) -> Ref | None:
    """The variable, unfrozen if need be: damage to a frozen one belongs to the step that did it."""
    if "requires_grad" not in snapshot.seen:
        steps, start = run.program.steps, run.program.start
        may_be_frozen = any(
            s.operation.gives is Gives.DETACHED or s.argument == FREEZE for s in steps
        )
        return None if may_be_frozen or start.state == "frozen" else v
    if snapshot["requires_grad"]:
        return v
    return run.fw.attempt.set_requires_grad(v, True) if run.fw.has("set_requires_grad") else None


def _stored_gradient(fw: Recorder, v: Ref, snapshot: Snapshot) -> Condition:
    slope, old = np.full(snapshot["read"].shape, _SLOPE), snapshot["gradient"]
    if old is not None and np.isnan(old).any():
        v, old = given.cleared(fw, v), None
    result = fw.attempt.forward(_PROBE, [v])
    if result is None or fw.attempt.backward(result) is None:
        return _refused(fw)
    grad = fw.grad(v)
    if grad.value is None:
        return present(grad)
    values = fw.to_numpy(grad)
    if old is None:
        return close(values, slope)
    accumulated = close(values, old + slope)
    return accumulated if accumulated.holds else either(close(values, slope), accumulated)


def _functional_gradient(fw: Recorder, v: Ref, snapshot: Snapshot) -> Condition:
    found = fw.attempt.gradients(_PROBE, [v], [v])
    if found is None:
        return _refused(fw)
    grad = fw.call(_first, found)
    if grad.value is None:
        return present(grad)
    return close(fw.to_numpy(grad), np.full(snapshot["read"].shape, _SLOPE))


def _first(arrays: list[object]) -> object:
    return arrays[0]


def _refused(fw: Recorder) -> Condition:
    return Condition(False, "False", (), "refused", "no exception", fw.last_refusal)
