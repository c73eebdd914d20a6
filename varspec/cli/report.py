"""`varspec report`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from varspec.cli._outputs import PATH, CommandWithOutputs, Outputs
from varspec.errors import SetupError
from varspec.files import is_stream

if TYPE_CHECKING:
    from varspec.results import Report


@click.command(cls=CommandWithOutputs)
@click.argument("runs", metavar="RUN.json...", nargs=-1, required=True, type=PATH)
@click.option("--html", type=PATH, metavar="FILE", help="Write one page that compares the runs.")
@click.option("--markdown", type=PATH, metavar="FILE", help="Write a summary that fits a comment.")
@click.option("--badge", type=PATH, metavar="FILE", help="Write an SVG badge for one run.")
@click.option("--json", type=PATH, metavar="FILE", help="Write one run, joined from its shards.")
def command(runs: tuple[Path, ...], **options: Path | None) -> None:
    """Turn JSON reports into a page, a summary or a badge.

    The shards of a run are joined first. With no option, it prints each run's score and breaches,
    and whether it conforms. The exit status is 0 whatever the runs found.
    """
    outputs = Outputs(options, dict.fromkeys(runs, "a report to read"))
    outputs.delete_stale(runs)
    outputs.check()

    from varspec.report.reading import read_report
    from varspec.report.shards import join

    reports = join((path, read_report(path)) for path in runs)
    for kind in ("badge", "json"):
        if kind in outputs.paths and len(reports) > 1:
            raise SetupError(
                f"--{kind} takes one run or its shards, and these are {len(reports)} runs; "
                "--html and --markdown compare runs"
            )
    if "json" in outputs.paths:
        _protect_saved_run(outputs.paths["json"], reports[0])
    outputs.write(*reports)
    if not outputs.paths:
        _print(reports)


def _protect_saved_run(path: Path, report: Report) -> None:
    """`--json a.json b.json` is more often a forgotten name than a wish to lose a.json."""
    from varspec.report.reading import read_report

    try:
        saved = report if is_stream(path) else read_report(path)
    except SetupError:  # there is no run to lose
        return
    if saved is not report and (saved.run.shard or saved.adapter.name != report.adapter.name):
        raise SetupError(
            f"--json {path} would replace a shard, or a run of another adapter; "
            "name another file, or delete that one"
        )


def _print(reports: Sequence[Report]) -> None:
    from rich.console import Console

    from varspec.report.terminal import print_summary

    console = Console()
    for number, report in enumerate(reports):
        if number:
            console.print()
        print_summary(report, console, whole=True)
