"""Whether a run shows that its framework conforms, as `spec/README.md` defines that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from varspec.report.scores import Outcome, Status, outcomes, score
from varspec.report.text import count
from varspec.results import Level, Report


class Standing(Enum):
    CONFORMS = "conforms"
    DOES_NOT_CONFORM = "does not conform"
    NOT_SHOWN = "is not shown to conform"


@dataclass(frozen=True)
class Compliance:
    standing: Standing
    subject: str
    """The framework with its version and commit. It is a framework's text: escape it."""
    claim: str
    """The rest of the sentence, which has only our own words and numbers."""

    @property
    def sentence(self) -> str:
        return f"{self.subject} {self.claim}"


def compliance(report: Report) -> Compliance:
    """A baseline has no say: a known bug is still a breach."""
    standing, why = _judge(report, outcomes(report))
    claim = f"{standing.value} to specification {report.spec_version}: {why}."
    return Compliance(standing, report.adapter.title, claim)


def is_partial(report: Report) -> bool:
    """Whether an option such as `--clause` or `--devices` left out cases that could have run."""
    left_out = set(report.adapter.found_devices) - set(report.adapter.devices)
    return bool(report.run.clauses or not report.run.has_every_case or left_out)


def _judge(report: Report, judged: Sequence[Outcome]) -> tuple[Standing, str]:
    if not report.complete:
        return Standing.NOT_SHOWN, "the run is incomplete"
    must = score(judged, Level.MUST)
    if is_partial(report):
        scope = f"the {count(must.judged, 'MUST')} that this partial run judged"
    else:
        verb = "applies" if must.judged == 1 else "apply"
        scope = f"the {count(must.judged, 'MUST')} that {verb} to it, of {must.total} in all"

    failed = [o for o in judged if any(r.fails_run(strict=False) for r in o.breaches)]
    musts = sum(o.clause.level is Level.MUST and o.status is Status.FAIL for o in failed)
    if failed:
        others = f", and fails {count(len(failed) - musts, 'other clause')}"
        breached = f"it breaches {musts or 'none'} of {scope}"
        return Standing.DOES_NOT_CONFORM, breached + others * (len(failed) > musts)

    no_breach = f"it breaches none of {scope}"
    # A clause of which a shard has no case is another shard's.
    if unjudged := sum(_is_unjudged(o) for o in judged if o.results or report.run.has_every_case):
        return Standing.NOT_SHOWN, f"{no_breach}, but {count(unjudged, 'clause')} went unjudged"
    if not must.judged:
        return Standing.NOT_SHOWN, "no MUST was judged"
    if is_partial(report):
        return Standing.NOT_SHOWN, no_breach
    return Standing.CONFORMS, f"it meets {scope}"


def _is_unjudged(outcome: Outcome) -> bool:
    """Whether a case of it may hide what would keep the framework from conforming."""
    if outcome.clause.level is Level.MUST and outcome.status in (Status.ERROR, Status.NOT_RUN):
        return True
    return any(result.fails_run(strict=False) for result in outcome.results)
