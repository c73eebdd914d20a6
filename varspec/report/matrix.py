"""Lays runs side by side: a row for each clause, a column for each run."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from varspec.causes import sightings
from varspec.report.scores import Outcome, Status, outcomes
from varspec.results import Clause, Level, Report, Verdict


@dataclass(frozen=True)
class Column:
    report: Report
    outcomes: list[Outcome]
    name: str
    """Tells the run from the others: the adapter's name, and as much more as that takes."""
    slug: str
    """The name as a part of a link."""

    @property
    def release(self) -> str:
        """The version, and the commit of a checkout."""
        return f"{self.report.adapter.framework_version} {self.report.adapter.revision}".strip()

    @property
    def subtitle(self) -> str:
        """The release and backend, unless the name has them."""
        words = (*self.release.split(), self.report.adapter.backend)
        return " ".join(word for word in words if word and word not in self.name.split())


@dataclass(frozen=True)
class Cell:
    outcome: Outcome

    @property
    def kind(self) -> str:
        """The status, with a breached SHOULD and an observed CHOICE told apart."""
        status, level = self.outcome.status, self.outcome.clause.level
        if status is Status.FAIL and level is Level.SHOULD:
            return "differs"
        if status is Status.PASS and self.outcome.choices:
            return "choice"
        return status.name.lower().replace("_", "-")

    @property
    def options(self) -> list[str]:
        """Those taken, in the order of the specification."""
        taken = {option for choice in self.outcome.choices for option in choice.split("+")}
        listed = [option.name for option in self.outcome.clause.options if option.name in taken]
        return listed + sorted(taken.difference(listed))

    @property
    def word(self) -> str:
        verdicts = {result.verdict for result in self.outcome.breaches}
        if self.kind == "choice":
            return ", ".join(self.options)
        for verdict in (Verdict.CRASH, Verdict.TIMEOUT):
            if verdict in verdicts:
                return str(verdict)
        return _WORDS.get(self.kind, self.kind)

    @property
    def note(self) -> str:
        """How many cases breach, and what a baseline says; or how many could not run."""
        outcome = self.outcome
        notes = []
        if outcome.breaches:
            known = {f.known.status if f.known else "" for _, f in sightings(outcome.breaches)}
            notes.append(f"in {len(outcome.breaches)}/{len(outcome.ran)}")
            notes.append("by design" if known == {"by-design"} else "known" * ("" not in known))
        for verdict in (Verdict.ERROR, Verdict.BLOCKED):
            number = sum(result.verdict is verdict for result in outcome.results)
            if number and self.kind != verdict:
                notes.append(f"{number} {verdict}")
        return ", ".join(filter(None, notes))

    @property
    def summary(self) -> str:
        return f"{self.word} {self.note}".strip()

    @property
    def answer(self) -> str:
        """Equal where two frameworks agree; empty where this one gave no answer."""
        if self.kind == "choice":
            return self.word
        return self.kind if self.outcome.status in (Status.PASS, Status.FAIL, Status.RAW) else ""


_WORDS = {"raw": "raw only", "unsupported": "n/a", "not-run": "not run"}


@dataclass(frozen=True)
class Row:
    clause: Clause
    """As the newest specification among the runs words it."""
    cells: list[Cell]


@dataclass(frozen=True)
class Matrix:
    columns: list[Column]
    rows: list[Row]

    @classmethod
    def of(cls, reports: Sequence[Report]) -> Matrix:
        reports = _releases_in_order(reports)
        names = _names(reports)
        slugs = _numbered(
            [re.sub(r"[^a-z0-9.]+", "-", n.lower()).strip("-") or "run" for n in names], "-"
        )
        columns = [
            Column(report, outcomes(report), name, slug)
            for report, name, slug in zip(reports, names, slugs, strict=True)
        ]
        by_id = [{outcome.clause.id: outcome for outcome in c.outcomes} for c in columns]
        rows = [
            Row(clause, [Cell(known.get(clause.id, Outcome(clause, ()))) for known in by_id])
            for clause in _clauses(reports)
        ]
        return cls(columns, rows)


def _releases_in_order(reports: Sequence[Report]) -> list[Report]:
    """Each framework's runs together, the oldest first. Where versions cannot tell, as given."""
    frameworks = defaultdict(list)
    for report in reports:
        frameworks[report.adapter.name, report.adapter.backend].append(report)
    for runs in frameworks.values():
        with suppress(InvalidVersion):
            # What follows a `+` names a build or a commit, and has no order.
            runs[:] = sorted(runs, key=lambda r: Version(r.adapter.framework_version.split("+")[0]))
    return [report for runs in frameworks.values() for report in runs]


def _clauses(reports: Sequence[Report]) -> list[Clause]:
    clauses: dict[str, Clause] = {}
    fullest_first = sorted(reports, key=lambda r: (_numbers(r.spec_version), len(r.clauses)))[::-1]
    for report in fullest_first:
        for clause in report.clauses:
            clauses.setdefault(clause.id, clause)
    return sorted(clauses.values(), key=lambda clause: _numbers(clause.chapter)[:1])


def _numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"[0-9]{1,9}", text)]


def _names(reports: Sequence[Report]) -> list[str]:
    def traits(report: Report) -> list[str]:
        adapter = report.adapter
        kinds = dict.fromkeys(adapter.device_kinds.get(name, name) for name in adapter.devices)
        where = ["+".join(kinds), "+".join(adapter.devices), report.environment.platform]
        release = [adapter.framework_version, adapter.revision]
        return [adapter.backend, *release, *where, str(report.run.profile)]

    names = []
    for report in reports:
        rivals = [traits(other) for other in reports if other.adapter.name == report.adapter.name]
        words = [report.adapter.name]
        for number, trait in enumerate(traits(report)):
            if any(rival[number] != trait for rival in rivals):
                words.append(trait)
                rivals = [rival for rival in rivals if rival[number] == trait]
        names.append(" ".join(filter(None, words)))
    return _numbered(names, " ")


def _numbered(names: Sequence[str], separator: str) -> list[str]:
    unique: list[str] = []
    for name in names:
        number, candidate = 1, name
        while candidate in unique:
            number += 1
            candidate = f"{name}{separator}{number}"
        unique.append(candidate)
    return unique
