"""Turns a recorded failure into a finding that a person can read."""

from __future__ import annotations

from typing import Any

import numpy as np

from varspec.repro import reproducer
from varspec.results import Finding, signature
from varspec.testing.law import Example, Law
from varspec.testing.recorder import Failure, Recorder

_SHOWN_ELEMENTS = 8


def signature_of(failure: Failure, example: Example | None) -> str:
    label = failure.example_class or (example.label if example else "ordinary")
    return signature(failure.symptom, label)


def make_finding(
    law: Law, fw: Recorder, failure: Failure, example: Example | None, seed: int | None = None
) -> Finding:
    """`seed` is that of the search, for an example that is none of the fixed ones."""
    expected, observed = _show(failure.expected), _show(failure.observed)
    title = f"{law.clause.id} [{fw.case.id}]: {failure.symptom}"
    return Finding(
        signature=signature_of(failure, example),
        message=f"{failure.symptom}: expected {expected}, observed {observed}",
        reproducer=reproducer(
            fw.events[: failure.end], fw.case.backend, title, fw.events[failure.end :]
        ),
        expected=expected,
        observed=observed,
        example=str(example or ""),
        size=example.size if example else 0,
        drawn=seed is not None,
        seed=seed,
    )


def _show(value: Any) -> str:
    if isinstance(value, np.ndarray):
        flat = value.reshape(-1)
        elements = ", ".join(map(str, flat[:_SHOWN_ELEMENTS]))
        more = ", ..." if flat.size > _SHOWN_ELEMENTS else ""
        return f"[{elements}{more}] ({value.dtype}, shape {value.shape})"
    return " ".join(str(value).split())[:300]
