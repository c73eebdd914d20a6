"""Groups a run's many findings into the few things that are wrong, and puts the worst first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from varspec.results import BY, Finding, Known, Level, Result, Verdict

Sighting = tuple[Result, Finding]

# A CHOICE is breached when none of its options is taken, which fails a run as a MUST does.
_GRAVITY = {Level.MUST: 0, Level.CHOICE: 1, Level.SHOULD: 2}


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
        return (self.known and self.known.reason) or sentence(self.finding)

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


def causes(found: Iterable[Sighting]) -> list[Cause]:
    """Each finding is in exactly one. The gravest come first, and of those the most ordinary."""
    groups: dict[object, list[Sighting]] = defaultdict(list)
    for result, finding in sorted(found, key=rank):
        reason = finding.known and finding.known.reason
        groups[reason or (result.clause, finding.symptom)].append((result, finding))
    return [Cause(tuple(members)) for members in groups.values()]


def sentence(finding: Finding) -> str:
    """What went wrong, without the values. An older report has only the check's label for it."""
    return finding.symptom or finding.signature


def rank(sighting: Sighting) -> tuple[object, ...]:
    """Sorts the gravest first, and then the most ordinary, whatever order the cases ran in."""
    result, finding = sighting
    survived = result.verdict is Verdict.FAIL
    script = finding.reproducer
    oddity = (BY in finding.example_class, finding.example_class != "ordinary", finding.size)
    simplicity = (not script, script.count("\n"))
    place = (result.clause, result.case, finding.signature)
    return (_GRAVITY[result.level], survived, *oddity, *simplicity, *place)
