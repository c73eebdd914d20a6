"""The `deep` profile's use of Hypothesis: draw many examples, then shrink what is new."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Set
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase
from hypothesis.errors import HypothesisException
from hypothesis.strategies import SearchStrategy


class OutOfTime(BaseException):
    """Ends a search with what it has. Hypothesis would take an `Exception` for a failure."""


class _FoundError(Exception):
    pass


def first_sightings(
    strategy: SearchStrategy[Any], symptoms: Callable[[Any], Set[str]], seed: int, draws: int
) -> dict[str, Any]:
    """Each symptom that a drawn example shows, with the first example that did."""
    first: dict[str, Any] = {}

    def collect(example: Any) -> None:
        for symptom in symptoms(example):
            first.setdefault(symptom, example)

    # Nothing is raised while drawing, so that one bug cannot end the search for another.
    with contextlib.suppress(OutOfTime):
        _run(collect, strategy, seed, draws, [Phase.generate])
    return first


def shrink(
    symptom: str,
    example: Any,
    strategy: SearchStrategy[Any],
    symptoms: Callable[[Any], Set[str]],
    seed: int,
    draws: int,
) -> Any:
    """The smallest example that shows the symptom, from the same draws."""
    failing = [example]

    def fail_on_symptom(candidate: Any) -> None:
        if symptom in symptoms(candidate):
            failing[0] = candidate
            raise _FoundError

    # Hypothesis replays its smallest example last. It may also call the failure flaky.
    with contextlib.suppress(_FoundError, HypothesisException, OutOfTime):
        _run(fail_on_symptom, strategy, seed, draws, [Phase.generate, Phase.shrink])
    return failing[0]


def _run(
    body: Callable[[Any], None],
    strategy: SearchStrategy[Any],
    seed: int,
    draws: int,
    phases: list[Phase],
) -> None:
    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=draws,
        phases=phases,
        database=None,
        deadline=None,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def run(example: Any) -> None:
        body(example)

    run()
