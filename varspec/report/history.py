"""Follows each clause through several releases of one framework, as `varspec diff` judges them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from itertools import pairwise

from varspec.gate import compare
from varspec.report.matrix import Column, Matrix
from varspec.report.scores import Status
from varspec.report.text import count
from varspec.results import Change, ChangeKind, Report


class Turn(Enum):
    """How a clause can change from one release to the next. The most telling comes first."""

    BROKEN = "broken"
    MENDED = "mended"
    PARTLY_MENDED = "partly mended"
    CHANGED = "fails differently"
    CHOSEN = "chosen differently"
    COVERAGE = "tested differently"


_TURNS = {
    ChangeKind.NEW_FINDING: Turn.BROKEN,
    ChangeKind.FIXED: Turn.MENDED,
    ChangeKind.CHANGED: Turn.CHANGED,
    ChangeKind.CHOICE: Turn.CHOSEN,
}


@dataclass(frozen=True)
class Step:
    """How one clause differs from what an earlier release made of it."""

    since: Column
    cases: dict[Turn, set[str]]

    @property
    def turns(self) -> list[Turn]:
        """With no case that changed, the two cells differ because other cases ran."""
        return [turn for turn in Turn if turn in self.cases] or [Turn.COVERAGE]

    def __str__(self) -> str:
        return ", ".join(
            turn.value + (f" in {count(len(self.cases[turn]), 'case')}" if self.cases else "")
            for turn in self.turns
        )


@dataclass(frozen=True)
class History:
    """Runs that differ in the framework's release, and as far as they tell in nothing else."""

    name: str
    releases: list[Column]
    """The oldest comes first."""
    steps: dict[tuple[str, str], Step]
    """By the clause's id and the release's slug."""
    offers: dict[str, list[str]]
    """By the release's slug, the routes, devices and dtypes that it lost or gained."""

    def tally(self, release: Column) -> dict[Turn, int]:
        """How many clauses took each turn in this release."""
        own = (step for (_, slug), step in self.steps.items() if slug == release.slug)
        turns = Counter(turn for step in own for turn in step.turns)
        return {turn: turns[turn] for turn in Turn if turn in turns}


def histories(matrix: Matrix) -> list[History]:
    series = _series([column.report for column in matrix.columns])
    return [_history(name, matrix, places) for name, places in series.items()]


def _history(name: str, matrix: Matrix, places: Sequence[int]) -> History:
    columns = matrix.columns

    @cache
    def changes(old: int, new: int) -> dict[str, list[Change]]:
        by_clause = defaultdict(list)
        for change in compare(columns[old].report, columns[new].report):
            by_clause[change.clause].append(change)
        return by_clause

    steps = {}
    for row in matrix.rows:
        # A release that left the clause out, or erred on it, is no evidence and is passed over.
        silent = (Status.NOT_RUN, Status.ERROR)
        judged = [place for place in places if row.cells[place].outcome.status not in silent]
        for old, new in pairwise(judged):
            cases = _cases_by_turn(changes(old, new)[row.clause.id])
            if Turn.MENDED in cases and row.cells[new].outcome.breaches:
                cases[Turn.PARTLY_MENDED] = cases.pop(Turn.MENDED)
            if cases or row.cells[old].answer != row.cells[new].answer:
                steps[row.clause.id, columns[new].slug] = Step(columns[old], cases)
    offers = {
        columns[new].slug: [change.message for change in changes(old, new)[""]]
        for old, new in pairwise(places)
    }
    return History(name, [columns[place] for place in places], steps, offers)


def _cases_by_turn(changes: Iterable[Change]) -> dict[Turn, set[str]]:
    cases = defaultdict(set)
    for change in changes:
        is_excused = change.kind is ChangeKind.NEW_FINDING and not change.red
        turn = Turn.COVERAGE if is_excused else _TURNS.get(change.kind, Turn.COVERAGE)
        cases[turn].add(change.case)
    return dict(cases)


def _series(reports: Sequence[Report]) -> dict[str, list[int]]:
    """The places of each framework's releases. If one ran twice, each setting is a series."""
    frameworks = defaultdict(list)
    for place, report in enumerate(reports):
        frameworks[f"{report.adapter.name} {report.adapter.backend}".strip()].append(place)
    series = defaultdict(list)
    for name, places in frameworks.items():
        has_repeats = len({_release(reports[place]) for place in places}) < len(places)
        for place in places:
            series[f"{name} ({_setting(reports[place])})" if has_repeats else name].append(place)
    return {
        name: places
        for name, places in series.items()
        if len({_release(reports[place]) for place in places}) > 1
    }


def _release(report: Report) -> tuple[str, str]:
    return report.adapter.framework_version, report.adapter.revision


def _setting(report: Report) -> str:
    devices = "+".join(report.adapter.devices)
    return f"{devices}, {report.environment.platform}, {report.run.profile}"
