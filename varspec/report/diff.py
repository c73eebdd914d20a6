"""What there is to say of the changes between two runs of one adapter."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from varspec.causes import Sighting
from varspec.report.text import count
from varspec.results import Change, ChangeKind, Finding, Report, Result, coarse, signature

_Cases = dict[tuple[str, str], Result]


@dataclass(frozen=True)
class Diff:
    old: Report
    new: Report
    changes: list[Change]
    """The red ones are regressions."""

    @cached_property
    def old_cases(self) -> _Cases:
        return {(result.clause, result.case): result for result in self.old.results}

    @cached_property
    def new_cases(self) -> _Cases:
        return {(result.clause, result.case): result for result in self.new.results}

    @property
    def compared(self) -> int:
        """How many cases both runs have."""
        return len(self.old_cases.keys() & self.new_cases.keys())

    def sightings_of(self, change: Change) -> list[Sighting]:
        """The finding that a change is about: the old run's if it is fixed, else the new run's."""
        cases = self.old_cases if change.kind is ChangeKind.FIXED else self.new_cases
        return _named(cases.get((change.clause, change.case)), change.signature)

    def sightings_before(self, change: Change) -> list[Sighting]:
        """What the old run found in a case that has `changed`."""
        result = self.old_cases.get((change.clause, change.case))
        return [sighting for name in change.before for sighting in _named(result, name)]

    @property
    def doubt(self) -> str:
        """Why finding no regression would not mean that there is none."""
        for age, report in (("old", self.old), ("new", self.new)):
            if not report.complete:
                return f"the {age} run is incomplete: {report.incomplete_reason}"
        return "" if self.compared else "the runs have no case in common"

    @property
    def tally(self) -> str:
        """By clauses and capabilities: by cases, one cause would count hundreds of times."""
        regressions = {change.clause or change.message for change in self.changes if change.red}
        fixes, choices = (
            {change.clause for change in self.changes if change.kind is kind}
            for kind in (ChangeKind.FIXED, ChangeKind.CHOICE)
        )
        return (
            f"{count(len(regressions), 'regression')}, {count(len(fixes), 'clause')} with a fix, "
            f"{count(len(choices), 'changed choice')}"
        )

    @property
    def exit_status(self) -> int:
        return 1 if any(change.red for change in self.changes) else 3 if self.doubt else 0


def _named(result: Result | None, name: str) -> list[Sighting]:
    if result is None:
        return []
    exact = [finding for finding in result.breaches if finding.signature == name]
    found = exact or [finding for finding in result.breaches if name in _as_recorded(finding)]
    return [(result, finding) for finding in found]


def _as_recorded(finding: Finding) -> list[str]:
    """A baseline escapes a `|`, and in version 1.0 does not say in what way values are wrong."""
    example_class = finding.example_class.strip().replace("|", "%7C")
    return [signature(name, example_class) for name in (finding.symptom, coarse(finding.symptom))]
