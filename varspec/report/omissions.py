"""What a run left out, so that the page never shows a part as if it were the whole."""

from __future__ import annotations

from varspec.clauses import all_clauses
from varspec.report.compliance import is_partial
from varspec.report.matrix import Column
from varspec.report.scores import Status
from varspec.results import Level, Report
from varspec.versions import is_newer


def flag(report: Report) -> str:
    """Empty for a whole run."""
    return "incomplete" if not report.complete else "partial" * is_partial(report)


def caveat(report: Report) -> str:
    """As `partial: it leaves out cuda:0`. Empty for a whole run."""
    if not report.complete:
        return f"incomplete: {report.incomplete_reason or 'it did not finish'}"
    run, adapter = report.run, report.adapter
    absent = [device for device in adapter.found_devices if device not in adapter.devices]
    limits = [
        run.clauses and f"has only the clauses “{', '.join(run.clauses)}”",
        run.shard and f"has only the cases of shard {run.shard[0]}/{run.shard[1]}",
        run.subset and f"has only {run.subset}",
        absent and f"leaves out {', '.join(absent)}",
    ]
    told = " and ".join(limit for limit in limits if isinstance(limit, str))
    return told and f"partial: it {told}"


def without_result(column: Column, level: Level) -> int:
    """How many of the selected clauses have no case in the run."""
    return sum(o.status is Status.NOT_RUN and o.clause.level is level for o in column.outcomes)


def unselected(report: Report, level: Level) -> int:
    """How many clauses `--clause` left out. A report lists only the others."""
    if not report.run.clauses:
        return 0
    selected = {clause.id for clause in report.clauses}
    return sum(
        clause.level is level and not is_newer(clause.since, report.spec_version)
        for clause in all_clauses().values()
        if clause.id not in selected
    )
