"""Follows each clause through several releases of one framework."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise

from varspec.report.matrix import Cell, Column, Matrix
from varspec.report.scores import Status
from varspec.report.text import count
from varspec.results import Report, Result
from varspec.versions import is_newer, oldest


class Turn(Enum):
    """How a clause can change from one release to the next. The gravest comes first."""

    BROKEN = "broken"
    MENDED = "mended"
    CHANGED = "fails differently"
    CHOSEN = "chosen differently"
    COVERAGE = "tested differently"


@dataclass(frozen=True)
class Step:
    """How one clause differs from what an earlier release made of it."""

    since: Column
    cases: Counter[Turn]

    @property
    def turns(self) -> list[Turn]:
        return [turn for turn in Turn if turn in self.cases]

    def __str__(self) -> str:
        turns = (f"{turn.value} in {count(self.cases[turn], 'case')}" for turn in self.turns)
        return ", ".join(turns)


@dataclass(frozen=True)
class History:
    """Runs that differ in the framework's release, and as far as they tell in nothing else."""

    name: str
    releases: list[Column]
    """The oldest comes first."""
    steps: dict[tuple[str, str], Step]
    """By the clause's id and the release's slug."""

    def tally(self, release: Column) -> dict[Turn, int]:
        """How many clauses took each turn in this release."""
        own = (step for (_, slug), step in self.steps.items() if slug == release.slug)
        turns = Counter(turn for step in own for turn in step.turns)
        return {turn: turns[turn] for turn in Turn if turn in turns}


def histories(matrix: Matrix) -> list[History]:
    found = []
    for name, places in _series([column.report for column in matrix.columns]).items():
        releases = [matrix.columns[place] for place in places]
        steps = {
            (row.clause.id, release.slug): step
            for row in matrix.rows
            for release, step in _steps(releases, [row.cells[place] for place in places])
        }
        found.append(History(name, releases, steps))
    return found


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


def _steps(releases: Sequence[Column], cells: Sequence[Cell]) -> Iterator[tuple[Column, Step]]:
    """A release that left the clause out, or erred on it, is no evidence and is passed over."""
    judged = [
        (release, cell)
        for release, cell in zip(releases, cells, strict=True)
        if cell.outcome.status not in (Status.NOT_RUN, Status.ERROR)
    ]
    for (earlier, old), (later, new) in pairwise(judged):
        version = oldest(release.report.spec_version for release in (earlier, later))
        before, after = ({r.case: r for r in cell.outcome.ran} for cell in (old, new))
        turns = (_turn(before[case], after[case], version) for case in before.keys() & after.keys())
        cases = Counter(filter(None, turns))
        if not cases and old.answer != new.answer:
            cases[Turn.COVERAGE] = len(before.keys() ^ after.keys()) or len(after)
        if cases:
            yield later, Step(earlier, cases)


def _turn(old: Result, new: Result, version: str) -> Turn | None:
    before, after = _comparable(old, new, version), _comparable(new, old, version)
    if after and not before:
        return Turn.BROKEN
    if before and not new.breaches:
        return Turn.MENDED
    if before != after:
        return Turn.CHANGED
    same_examples = not any(is_newer(e.before, version) for e in old.earlier + new.earlier)
    if old.choice and new.choice and old.choice != new.choice and same_examples:
        return Turn.CHOSEN
    return None


def _comparable(result: Result, other: Result, version: str) -> set[str]:
    """The signatures of those findings that the other run looked for too."""
    return {
        finding.signature
        for finding in result.breaches
        if not (finding.drawn or is_newer(finding.since, version))
        and not (finding.known and finding.known.status == "flaky")
        and finding.example_class not in other.left_out + other.blocked
    }
