"""Turns a recorded failure into a finding that a person can read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from varspec.protocol.routes import Route
from varspec.repro import reproducer
from varspec.results import BY, Finding, signature
from varspec.testing.cases import Case
from varspec.testing.law import Example, Law
from varspec.testing.recorder import Failure, Recorder
from varspec.trace import Call, Event
from varspec.versions import newest
from varspec.wording import sentence

_SHOWN_ELEMENTS = 8


def class_of(case: Case, example: Example | None, label: str | None = None) -> str:
    """The class of an example in signatures, as `empty` or `empty by read.second`."""
    label = label or (example.label if example else "ordinary")
    return f"{label}{BY}{case.substitute.id}" if case.substitute else label


def describe(case: Case, example: Example | None) -> str:
    substitute = f"by the route {case.substitute.id}" if case.substitute else ""
    return ", ".join(filter(None, [str(example or ""), substitute]))


def signature_of(failure: Failure, case: Case, example: Example | None) -> str:
    return signature(failure.symptom, class_of(case, example, failure.example_class))


def make_finding(
    law: Law, fw: Recorder, failure: Failure, example: Example | None, seed: int | None = None
) -> Finding:
    """`seed` is that of the search, for an example that is none of the fixed ones."""
    expected, observed = _show(failure.expected), _show(failure.observed)
    route = f" (by {fw.case.substitute.id})" if fw.case.substitute else ""
    wrong = f"{sentence(failure.symptom)}{route}"
    title = f"{law.clause.id} [{fw.case.id}]: {wrong}"
    called = _called(fw.case, fw.events[: failure.end])
    return Finding(
        signature=signature_of(failure, fw.case, example),
        message=f"{wrong}. Expected {expected}, observed {observed}",
        reproducer=reproducer(
            fw.events[: failure.end], fw.case.backend, title, fw.events[failure.end :]
        ),
        expected=expected,
        observed=observed,
        example=describe(fw.case, example),
        size=example.size if example else 0,
        drawn=seed is not None,
        seed=seed,
        since=_newest(fw.case, called),
        routes=tuple(route.id for route in called),
    )


def version_of(case: Case, events: Sequence[Event]) -> str:
    """The first version of the suite that could have made these calls in this case."""
    return _newest(case, _called(case, events))


def _newest(case: Case, routes: Sequence[Route]) -> str:
    return newest([case.version, *(route.since for route in routes)])


def _called(case: Case, events: Sequence[Event]) -> list[Route]:
    names = {event.name for event in events if isinstance(event, Call)}
    return [r for routes in case.backend.every_route.values() for r in routes if r.id in names]


def _show(value: Any) -> str:
    if isinstance(value, np.ndarray):
        flat = value.reshape(-1)
        elements = ", ".join(map(str, flat[:_SHOWN_ELEMENTS]))
        more = ", ..." if flat.size > _SHOWN_ELEMENTS else ""
        return f"[{elements}{more}] ({value.dtype}, shape {value.shape})"
    return " ".join(str(value).split())[:300]
