"""Traces a change, which has only signatures, back to the findings in the two runs."""

from __future__ import annotations

from varspec.causes import Sighting
from varspec.gate.baseline import Sign
from varspec.report.diff import Diff
from varspec.results import Change, ChangeKind
from varspec.versions import oldest


def sightings_of(diff: Diff, change: Change) -> list[Sighting]:
    """What the change is about: in the old run if it is a fix, and else in the new one."""
    if change.kind is ChangeKind.FIXED:
        return _recorded_as(diff, change, (change.signature,))
    result = diff.new_cases.get((change.clause, change.case))
    if result is None:
        return []
    return [(result, f) for f in result.breaches if f.signature == change.signature]


def sightings_before(diff: Diff, change: Change) -> list[Sighting]:
    """What the old run found in a case that has `changed`."""
    return _recorded_as(diff, change, change.before)


def _recorded_as(diff: Diff, change: Change, signs: tuple[str, ...]) -> list[Sighting]:
    """The old run's findings are named as a baseline would name them."""
    result = diff.old_cases.get((change.clause, change.case))
    if result is None:
        return []
    pin = oldest([diff.old.spec_version, diff.new.spec_version])
    return [(result, f) for f in result.breaches if str(Sign.of(f, pin)) in signs]
