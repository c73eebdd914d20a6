"""What there is to say of the changes between two runs of one adapter."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from varspec.results import Change, Report, Result

_Cases = dict[tuple[str, str], Result]


@dataclass(frozen=True)
class Diff:
    old: Report
    new: Report
    changes: list[Change]
    """The red ones are regressions, or may be if they are `revealed`."""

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

    @property
    def doubt(self) -> str:
        """Why finding no regression would not mean that there is none."""
        for age, report in (("old", self.old), ("new", self.new)):
            if not report.complete:
                return f"the {age} run is incomplete: {report.incomplete_reason}"
            if report.run.subset:
                return f"the {age} run has only {report.run.subset}"
        return "" if self.compared else "the runs have no case in common"

    @property
    def exit_status(self) -> int:
        return 1 if any(change.red for change in self.changes) else 3 if self.doubt else 0
