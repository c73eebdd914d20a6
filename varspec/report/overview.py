"""What every output says about a run as a whole, in the same words."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from varspec.causes import Cause
from varspec.report.changes import fold
from varspec.report.scores import Outcome, Status, by_chapter, score
from varspec.report.text import count
from varspec.results import ChangeKind, Level, Report, Result, Verdict

TABLE_HEAD = ("Chapter", "MUST", "SHOULD", "CHOICE", "Not judged")
ERROR_READINGS = (
    "An error on the adapter's line has two readings. If the adapter worked before, the framework "
    "removed or changed what that line uses: restore it, or adapt the line. Otherwise the adapter "
    "has a mistake."
)


def title(report: Report) -> str:
    return report.adapter.title


def settings(report: Report) -> str:
    run = report.run
    seed = f" with seed {run.seed}" if run.profile == "deep" else ""
    if run.budget is not None:
        seed = f" for {run.budget:g} s from seed {run.seed}"
    parts = [f"specification {report.spec_version}", f"{run.profile} profile{seed}"]
    return ", ".join(filter(None, [*parts, "strict" * run.strict, part(report)]))


def part(report: Report) -> str:
    """Which part of the suite a run was asked for; empty for the whole."""
    run = report.run
    clauses = f"only {run.subset or ' '.join(run.clauses)}" if run.subset or run.clauses else ""
    shard = f"shard {run.shard[0]}/{run.shard[1]}" if run.shard else ""
    return ", ".join(filter(None, [clauses, shard]))


def standing(cause: Cause) -> str:
    """What a gate makes of a cause that has not changed."""
    return "by design" if cause.known and cause.known.status == "by-design" else "known"


def deaths(report: Report) -> str:
    """What to say of workers that died in a case which then survived, whatever claims them."""
    retried = [result for result in report.results if result.first_try]
    if not retried:
        return ""
    first = retried[0]
    return (
        f"{count(len(retried), 'case')} ended a worker, then survived alone. "
        f"In {first.clause} [{first.case}] it {first.first_try}"
    )


def tally(report: Report) -> str:
    """As `120 cases: 110 pass, 10 fail`."""
    verdicts = Counter(result.verdict for result in report.results)
    counts = ", ".join(f"{verdicts[v]:,} {v}" for v in Verdict if verdicts[v])
    return count(len(report.results), "case") + (f": {counts}" if counts else "")


def conclusion(report: Report, outcomes: Sequence[Outcome]) -> tuple[str, str]:
    """A word that matches the exit status, and why."""
    if not report.complete:
        return "INCOMPLETE", report.incomplete_reason or "the run did not finish"
    word = "FAILED" if report.exit_status else "PASSED"
    if report.gate is None:
        blocked = sum(map(len, blockages(report).values()))
        also = f", and {count(blocked, 'case')} could not be set up" * bool(blocked)
        return word, _breach_count(report, outcomes) + also
    changes = report.gate.changes
    if report.gate.is_parent:
        worse = {change.clause for change in changes if change.red}
        unjudged = {c.clause for c in changes if c.kind in (ChangeKind.LOST, ChangeKind.BLOCKED)}
        harmless = {change.clause for change in changes} - worse - unjudged
        verdict = f"worse in {count(len(worse), 'clause')}" if worse else "nowhere worse"
        parts = [f"{verdict} than {report.gate.baseline}"]
        parts += [f"it differs harmlessly in {count(len(harmless), 'clause')}"] * bool(harmless)
        if unjudged := unjudged - worse:
            parts.append(f"{count(len(unjudged), 'clause')} could not be judged whole")
        return word, "; ".join(parts)
    folded = fold(changes, outcomes)
    red, mild = folded.number(red=True), folded.number(red=False)
    cases = {(change.clause, change.case) for change in changes if change.red and change.case}
    what = count(red, "change") if red else "no change"
    what += f" in {count(len(cases), 'case')}" * (len(cases) > red)
    warnings = f", {count(mild, 'warning')}" * bool(mild)
    return word, f"{what} against {report.gate.baseline}{warnings}"


def how_to_accept(report: Report) -> str:
    lead = accepting_lead(report)
    return f"{lead} {report.gate.accept}" if lead and report.gate else ""


def accepting_lead(report: Report) -> str:
    """Empty if there is nothing to accept, or the run is one that no baseline would record."""
    gate = report.gate
    if not (report.complete and gate and gate.changes and gate.accept):
        return ""
    if report.exit_status:
        return "If this is intended, accept it with:"
    return "To put what only warns under the gate, adopt it with:"


def chapter_rows(outcomes: Sequence[Outcome]) -> list[tuple[str, ...]]:
    """The rows under `TABLE_HEAD`: clauses that hold of those judged, and why the rest were not."""
    rows = []
    for chapter, members in by_chapter(outcomes).items():
        scores = [score(members, level) for level in Level]
        cells = [f"{s.held}/{s.judged}" if s.judged else "-" for s in scores]
        unjudged = Counter(
            o.status.value for o in members if o.holds is None or o.status is Status.BLOCKED
        )
        why = ", ".join(f"{number} {status}" for status, number in sorted(unjudged.items()))
        rows.append((chapter, *cells, why))
    return rows


def errors(report: Report) -> dict[str, list[Result]]:
    """The cases that ended in `error`, by their reason, the commonest first. A route has one."""
    erring = [result for result in report.results if result.verdict is Verdict.ERROR]
    reasons = {
        route: f"The route {route} does not work: {result.reason}"
        for result in erring
        if (route := result.erring_route)
    }
    return _by_reason(replace(r, reason=reasons.get(r.erring_route, r.reason)) for r in erring)


def blockages(report: Report) -> dict[str, list[Result]]:
    """The blocked cases that turn a run without a baseline red, as `errors` gives its cases."""
    blocked = (result for result in report.results if not result.verdict.is_breach)
    strict = report.run.strict
    return _by_reason(r for r in blocked if report.gate is None and r.fails_run(strict=strict))


def _by_reason(results: Iterable[Result]) -> dict[str, list[Result]]:
    grouped = defaultdict(list)
    for result in sorted(results, key=lambda result: (result.clause, result.case)):
        grouped[result.reason].append(result)
    return dict(sorted(grouped.items(), key=lambda item: -len(item[1])))


def _breach_count(report: Report, outcomes: Sequence[Outcome]) -> str:
    found = [outcome for outcome in outcomes if outcome.breaches]
    if not found:
        return "no clause is breached"
    levels: Counter[str] = Counter()
    for level in (Level.MUST, Level.CHOICE, Level.SHOULD):
        levels.update(str(level) for o in found if o.clause.level is level and not _is_raw(o))
    levels.update("on raw routes" for outcome in found if _is_raw(outcome))
    counts = ", ".join(f"{number} {level}" for level, number in levels.items())
    lenient = "" if report.exit_status else "; a SHOULD fails the run only under --strict"
    return f"{count(len(found), 'clause')} breached ({counts}){lenient}"


def _is_raw(outcome: Outcome) -> bool:
    """Whether it is breached only on routes where it demands less."""
    return all(result.level is not outcome.clause.level for result in outcome.breaches)
