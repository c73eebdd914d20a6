"""Sets a run's causes among its clauses, and says of each what every output shows."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from varspec.causes import Cause, Sighting, causes, rank, sightings
from varspec.report import axes
from varspec.report.scores import Outcome
from varspec.report.text import count
from varspec.results import BY, Clause, Finding, Result

Facts = Sequence[tuple[str, str]]
"""Texts, each after its label."""

_FEW = 3


@dataclass(frozen=True)
class Symptom:
    """Findings of one clause that differ only in case and example. The best to show is first."""

    sightings: tuple[Sighting, ...]

    @property
    def result(self) -> Result:
        return self.sightings[0][0]

    @property
    def finding(self) -> Finding:
        return self.sightings[0][1]

    @property
    def name(self) -> str:
        return _name(self.finding)

    @property
    def cases(self) -> list[str]:
        return sorted({result.case for result, _ in self.sightings})


@dataclass(frozen=True)
class Breach:
    """A cause, with the outcome of each clause by its id."""

    cause: Cause
    outcomes: Mapping[str, Outcome]

    @property
    def clause(self) -> Clause:
        """The one that its example breaches."""
        return self.outcomes[self.cause.result.clause].clause

    @property
    def extent(self) -> str:
        """As `4 of 12 cases, with write=data`, or `9 cases of 2 clauses: a.b (8), a.c (1)`."""
        cause = self.cause
        raw = f" (raw routes; elsewhere a {self.clause.level})" * (cause.level != self.clause.level)
        if len(cause.clauses) == 1:
            return self._share + self._needs + raw
        cases = Counter(clause for clause, _ in cause.cases)
        each = ", ".join(f"{clause} ({number:,})" for clause, number in cases.most_common())
        return (
            f"{count(len(cause.cases), 'case')} of {len(cases)} clauses{self._needs}{raw}: {each}"
        )

    @property
    def _needs(self) -> str:
        """What all its findings have in common. Within one clause, the axes say most of that."""
        trigger, needs = self.cause.trigger, []
        if len(self.cause.clauses) > 1:
            needs += [f"all calling {' and '.join(sorted(trigger.routes))}"] * bool(trigger.routes)
            needs += [f"only for {_either(trigger.dtypes)}"] * (0 < len(trigger.dtypes) <= _FEW)
        needs += [f"only on {_either(trigger.arrays)} arrays"] * (0 < len(trigger.arrays) <= _FEW)
        return "".join(f", {need}" for need in needs)

    @property
    def _share(self) -> str:
        cases = [case for _, case in self.cause.cases]
        ran = [result.case for result in self.outcomes[self.clause.id].ran]
        routes = sorted({f.example_class.partition(BY)[2] for _, f in self.cause.members})
        # Only some cases try substitutes, so their axes say nothing of the cause.
        where = f"the route {' or '.join(routes)}" if all(routes) else axes.shared(cases, ran)
        return f"{len(cases):,} of {count(len(ran), 'case')}" + f", with {where}" * bool(where)

    @property
    def details(self) -> Facts:
        """Its example, how far it reaches, and the commonest other ways in which it shows."""
        cause = self.cause
        told = Counter(finding.summary for _, finding in cause.members)
        others = [text for text, _ in told.most_common() if text != cause.title]
        if len(others) > _FEW:
            others[_FEW - 1 :] = [f"and {len(others) - _FEW + 1:,} other symptoms"]
        also = [("" if number else "also", text) for number, text in enumerate(others)]
        return [*evidence(cause.result, cause.finding), ("covers", self.extent), *also]

    def fails_run(self, *, strict: bool) -> bool:
        return any(result.fails_run(strict=strict) for result, _ in self.cause.members)


def breaches(
    outcomes: Sequence[Outcome], found: Iterable[Sighting] | None = None, *, are_new: bool = False
) -> list[Breach]:
    """The causes of the findings, by default of all. The one that matters most is first."""
    if found is None:
        found = sightings(result for outcome in outcomes for result in outcome.breaches)
    by_id = {outcome.clause.id: outcome for outcome in outcomes}
    return [Breach(cause, by_id) for cause in causes(found, are_new=are_new)]


def symptoms(sightings: Iterable[Sighting]) -> tuple[Symptom, ...]:
    grouped = defaultdict(list)
    for result, finding in sorted(sightings, key=rank):
        grouped[_name(finding)].append((result, finding))
    return tuple(Symptom(tuple(group)) for group in grouped.values())


def evidence(result: Result, finding: Finding) -> Facts:
    """Where a finding was seen, and what was seen there."""
    where = place(result, finding)
    return [("on", where)] * bool(where) + facts(finding)


def facts(finding: Finding) -> list[tuple[str, str]]:
    """What was expected and observed, each with its label; else the message, if it says more."""
    if finding.expected or finding.observed:
        return [("expected", finding.expected), ("observed", finding.observed)]
    return [("observed", finding.message)] if finding.message != finding.summary else []


def place(result: Result, finding: Finding) -> str:
    """The case and the example, as far as there is more than one of either."""
    case = result.case if result.case != "default" else ""
    return "; ".join(filter(None, [case, finding.example, origin(finding)]))


def origin(finding: Finding) -> str:
    """Empty for a fixed example."""
    if finding.seed is None:
        return "a drawn example" * finding.drawn
    return f"drawn with seed {finding.seed}"


def _either(names: Iterable[str]) -> str:
    return " or ".join(sorted(names))


def _name(finding: Finding) -> str:
    return finding.symptom or finding.signature
