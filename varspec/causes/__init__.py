"""Groups a run's many findings into the few things that are wrong, and puts the worst first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from varspec.causes.kinship import families
from varspec.causes.triggers import GRAVITY, Sighting, Trigger, axes_of, oddity, rank
from varspec.results import Finding, Known, Level, Result

__all__ = [
    "GRAVITY",
    "Cause",
    "Key",
    "Sighting",
    "Trigger",
    "axes_of",
    "causes",
    "key_of",
    "rank",
    "sightings",
]

Key = tuple[str, str, str]
"""A finding's clause, case and signature."""


@dataclass(frozen=True)
class Cause:
    """Findings that one thing explains, as far as the results can tell."""

    members: tuple[Sighting, ...]
    """The best to show comes first: of the gravest, that with the most ordinary trigger."""

    @property
    def result(self) -> Result:
        return self.members[0][0]

    @property
    def finding(self) -> Finding:
        return self.members[0][1]

    @property
    def level(self) -> Level:
        """The gravest level at which it breaches a clause."""
        return self.result.level

    @property
    def known(self) -> Known | None:
        return self.finding.known

    @property
    def title(self) -> str:
        """The baseline's reason, or else what went wrong in the example."""
        return (self.known and self.known.reason) or self.finding.summary

    @property
    def trigger(self) -> Trigger:
        return Trigger.of(self.members)

    @property
    def clauses(self) -> tuple[str, ...]:
        """Their ids. The example's comes first."""
        return tuple(dict.fromkeys(result.clause for result, _ in self.members))

    @property
    def cases(self) -> tuple[tuple[str, str], ...]:
        """Each as its clause and its own id."""
        return tuple(dict.fromkeys((result.clause, result.case) for result, _ in self.members))


def sightings(results: Iterable[Result]) -> list[Sighting]:
    return [(result, finding) for result in results for finding in result.breaches]


def key_of(sighting: Sighting) -> Key:
    result, finding = sighting
    return result.clause, result.case, finding.signature


def causes(found: Iterable[Sighting], *, are_new: bool = False) -> list[Cause]:
    """Each finding is in exactly one, and the one that matters most is first.

    A baseline's reason is the cause of the findings that it explains. That of the rest is inferred.
    Findings that `are_new` came with one change to the framework, so less evidence joins them.
    """
    explained, rest = defaultdict(list), []
    for result, finding in found:
        if finding.known and finding.known.reason:
            explained[finding.known.reason].append((result, finding))
        else:
            rest.append((result, finding))
    groups = [*explained.values(), *families(rest, are_new=are_new)]
    return sorted((Cause(tuple(sorted(group, key=rank))) for group in groups), key=_weightiest)


def _weightiest(cause: Cause) -> tuple[object, ...]:
    """By level, bugs before designs, crashes first, then the most ordinary, then the widest."""
    example = cause.members[0]
    is_design = cause.known is not None and cause.known.status == "by-design"
    urgency = (GRAVITY[cause.level], is_design, not cause.finding.is_fatal, oddity(example))
    return urgency, -len(cause.clauses), -len(cause.cases), rank(example)
