"""Joins the shards of a run into the report that one unsharded run would have written."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from varspec.errors import SetupError
from varspec.report.text import one_line
from varspec.results import Gate, Report

_MUST_AGREE: dict[str, Callable[[Report], object]] = {
    "number of shards": lambda report: report.run.shard and report.run.shard[1],
    "specification version": lambda report: report.spec_version,
    "commit": lambda report: report.adapter.commit or None,
    "profile": lambda report: report.run.profile,
    "seed": lambda report: report.run.seed,
    "--draws": lambda report: report.run.draws,
    "--budget": lambda report: report.run.budget,
    "--strict": lambda report: report.run.strict,
    "--clause": lambda report: report.run.clauses,
    "devices": lambda report: report.adapter.devices,
    "platform": lambda report: report.environment.platform,
    "use of --against": lambda report: bool(report.gate and report.gate.is_parent),
    "use of a baseline": lambda report: report.gate is not None,
}


@dataclass(frozen=True)
class _Shard:
    path: Path
    report: Report
    number: int
    total: int


def join(files: Iterable[tuple[Path, Report]]) -> list[Report]:
    """One report for each run, in the order given. Raises `SetupError` unless shards add up."""
    runs: dict[object, Report] = {}
    shards = defaultdict(list)
    for position, (path, report) in enumerate(files):
        if report.run.shard is None:
            runs[position] = report
        else:
            # Shards of two commits are one group, so that the refusal can name the difference.
            title = one_line(replace(report.adapter, commit="").title)
            runs.setdefault(title, report)
            shards[title].append(_Shard(path, report, *report.run.shard))
    for title, group in shards.items():
        group.sort(key=lambda shard: shard.number)
        _check_agreement(group)
        _check_numbers(title, group)
        _check_disjoint(group)
        runs[title] = _merge(group)
    return list(runs.values())


def _check_agreement(shards: Sequence[_Shard]) -> None:
    first = shards[0]
    for shard, (name, value) in itertools.product(shards, _MUST_AGREE.items()):
        if value(shard.report) != value(first.report):
            values = one_line(f"{value(first.report)} and {value(shard.report)}")
            raise SetupError(
                f"{first.path} and {shard.path} are no shards of one run: "
                f"they differ in {name} ({values})"
            )


def _check_numbers(title: str, shards: Sequence[_Shard]) -> None:
    total = shards[0].total
    for one, other in itertools.pairwise(shards):
        if one.number == other.number:
            raise SetupError(
                f"shard {one.number}/{total} of {title} is given twice, "
                f"as {one.path} and {other.path}; leave one out"
            )
    if absent := total - len(shards):
        given = {shard.number for shard in shards}
        missing = (f"{number}/{total}" for number in range(1, total + 1) if number not in given)
        names = ", ".join(itertools.islice(missing, 10)) + ", ..." * (absent > 10)
        subject = (
            f"shard {names} of {title} is" if absent == 1 else f"shards {names} of {title} are"
        )
        raise SetupError(f"{subject} missing; name the reports of all {total} shards")


def _check_disjoint(shards: Sequence[_Shard]) -> None:
    homes: dict[str, Path] = {}
    for shard in shards:
        for result in shard.report.results:
            case = f"{result.clause} [{result.case}]"
            if homes.setdefault(case, shard.path) != shard.path:
                raise SetupError(
                    f"{homes[case]} and {shard.path} both hold {one_line(case)}; "
                    "run every shard with one version of varspec and of the adapter"
                )


def _merge(shards: Sequence[_Shard]) -> Report:
    reports = [shard.report for shard in shards]
    clauses = {clause.id: clause for report in reports for clause in report.clauses}
    order = {id: position for position, id in enumerate(clauses)}
    results = [result for report in reports for result in report.results]
    unfinished = [
        f"shard {shard.number}/{shard.total}: {shard.report.incomplete_reason}"
        for shard in shards
        if not shard.report.complete
    ]
    run = replace(
        reports[0].run,
        shard=None,
        cut_short=max(report.run.cut_short for report in reports),
        subset=max(report.run.subset for report in reports),
        started=min(report.run.started for report in reports),
        seconds=round(sum(report.run.seconds for report in reports), 3),
    )
    return replace(
        reports[0],
        complete=not unfinished,
        incomplete_reason="; ".join(unfinished),
        adapter=replace(reports[0].adapter, is_dirty=any(r.adapter.is_dirty for r in reports)),
        run=run,
        clauses=tuple(clauses.values()),
        results=tuple(sorted(results, key=lambda result: (order[result.clause], result.case))),
        gate=_merge_gates([report.gate for report in reports if report.gate]),
    )


def _merge_gates(gates: Sequence[Gate]) -> Gate | None:
    if not gates:
        return None
    # Every shard reports a lost capability, so equal changes count once.
    changes = dict.fromkeys(change for gate in gates for change in gate.changes)
    commands = dict.fromkeys(gate.accept for gate in gates if gate.changes and gate.accept)
    return replace(gates[0], changes=tuple(changes), accept=" && ".join(commands))
