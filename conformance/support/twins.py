"""Spares a law that only asks whether some steps are accepted from taking them again.

Its twin has the same cases, comes before it, and takes those very steps. Both say `has_twin`. Only
an acceptance is passed on, so each finding and each refusal still comes from the law's own run.
"""

from __future__ import annotations

from varspec.testing import Recorder


def note_accepted(fw: Recorder, asker: str, x: object = None) -> None:
    """For the twin, once it has called the routes that the asking clause would, and no others."""
    if not fw.raised and not fw.failures:
        fw.memo[_key(fw, asker, x)] = (frozenset(fw.case.called), frozenset(fw.case.later))


def was_accepted(fw: Recorder, asker: str, x: object = None) -> bool:
    """Whether the twin has run this case in this process, and had every call accepted."""
    if (note := fw.memo.pop(_key(fw, asker, x), None)) is None:
        return False
    called, later = note
    fw.case.called.update(called)
    fw.case.later.update(later)
    return True


def _key(fw: Recorder, asker: str, x: object) -> tuple[object, ...]:
    return asker, fw.case.id, fw.case.version, fw.case.substitute, x
