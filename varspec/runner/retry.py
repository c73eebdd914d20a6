"""The retries of a case whose worker died, and the result that they add up to."""

from __future__ import annotations

import math
from collections.abc import Sequence

from msgspec import Struct, structs

from varspec.results import INTERMITTENT, SURVIVAL, Finding, Result, Verdict, signature
from varspec.runner.plan import Plan
from varspec.runner.watchdog import Death
from varspec.wording import sentence

_SLOWDOWN = 10
"""How many times longer a retry may take, since it writes a reproducer before each call."""
_LONGEST_SEARCH = 300.0
_EXPECTED = "a result or an exception"


class LastCall(Struct, frozen=True, kw_only=True):
    """The call that the process was about to make."""

    route: str
    reproducer: str
    example: str
    example_class: str
    size: int
    seed: int | None
    """That of the search, for an example that is none of the fixed ones."""
    limit: float
    since: str
    examples: str
    """Stands for the examples in which the next retry leaves this call out."""
    is_only_example: bool


class Retry(Struct, frozen=True):
    """How far one retry got. Its process writes this anew before each call."""

    result: Result
    """It says nothing of the death."""
    call: LastCall | None = None
    """What ended the process again. None if the case ran to its end."""
    death: Death | None = None

    @property
    def hides_examples(self) -> bool:
        """Whether a further retry, without the fatal call, has fixed examples to judge."""
        return self.call is not None and self.call.seed is None and not self.call.is_only_example


def outcome(first: Death, retries: Sequence[Retry]) -> Result:
    """The result of a case that ended a worker, from its retries in their order."""
    result = retries[-1].result
    deaths = [(each.call, each.death) for each in retries if each.call and each.death]
    if not deaths:
        return with_death(result, first)
    fatal: dict[str, Finding] = {}
    for finding in (_repeated(call, death) for call, death in deaths):
        fatal.setdefault(finding.signature, finding)
    return _failed(result, deaths[0][1], *fatal.values())


def with_death(result: Result, death: Death) -> Result:
    """For a case that ran to its end, and yet cost a worker."""
    result = structs.replace(result, first_try=str(death))
    if result.verdict is Verdict.ERROR:
        return result
    observed = f"a worker {death}, though the case survives alone in a fresh process"
    finding = _finding(death.last_call or "a worker", INTERMITTENT, death, observed)
    return _failed(result, death, finding)


def narrowed(plan: Plan, id: str) -> Plan:
    """A sweep of this case alone, which goes on to the crash even if the budget is spent."""
    if plan.sweep is None:
        return plan
    seconds = min(plan.sweep.case_seconds * _SLOWDOWN, _LONGEST_SEARCH)
    known = {id: plan.sweep.known[id]}
    sweep = structs.replace(plan.sweep, until=math.inf, case_seconds=seconds, known=known)
    return structs.replace(plan, sweep=sweep)


def _failed(result: Result, death: Death, *findings: Finding) -> Result:
    verdict = Verdict.TIMEOUT if death.hung else Verdict.CRASH
    return structs.replace(result, verdict=verdict, findings=(*result.findings, *findings))


def _repeated(call: LastCall, death: Death) -> Finding:
    limit = round(call.limit, 1) or call.limit
    observed = f"no answer within {limit:g} s" if death.hung else f"the process {death}"
    return structs.replace(
        _finding(call.route, call.example_class, death, observed),
        reproducer=call.reproducer,
        example=call.example,
        size=call.size,
        drawn=call.seed is not None,
        seed=call.seed,
        since=call.since,
    )


def _finding(route: str, example_class: str, death: Death, observed: str) -> Finding:
    symptom = f"{SURVIVAL}: {route} {'hangs' if death.hung else 'crashes'}"
    return Finding(
        signature=signature(symptom, example_class),
        message=f"{sentence(symptom)}. Expected {_EXPECTED}, observed {observed}",
        expected=_EXPECTED,
        observed=observed,
    )
