"""`varspec report`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from varspec.errors import SetupError
from varspec.files import check_writable, write_atomically

if TYPE_CHECKING:
    from varspec.results import Report

# Not `dir_okay` or `exists`: reading and writing name the cause and the fix themselves.
_PATH = click.Path(path_type=Path, readable=False)


@click.command()
@click.argument("runs", metavar="RUN.json...", nargs=-1, required=True, type=_PATH)
@click.option("--html", type=_PATH, metavar="FILE", help="Write one page that compares the runs.")
@click.option("--markdown", type=_PATH, metavar="FILE", help="Write a summary that fits a comment.")
@click.option("--badge", type=_PATH, metavar="FILE", help="Write an SVG badge for one run.")
@click.option("--json", type=_PATH, metavar="FILE", help="Write one run, joined from its shards.")
def command(runs: tuple[Path, ...], **options: Path | None) -> None:
    """Turn JSON reports into a page, a summary or a badge.

    The shards of a run are joined first. With no option, each run's summary is printed. The exit
    status is 0 whatever the runs found.
    """
    from varspec.report.reading import read_report
    from varspec.report.shards import join

    outputs = {kind: path for kind, path in options.items() if path is not None}
    _check_outputs(outputs, runs)
    reports = join((path, read_report(path)) for path in runs)
    rendered = {path: _render(kind, reports) for kind, path in outputs.items()}
    for path, content in rendered.items():
        write_atomically(path, content)
    if not outputs:
        _print(reports)


def _check_outputs(outputs: dict[str, Path], runs: Sequence[Path]) -> None:
    taken = {run.resolve(): "a report to read" for run in runs}
    for kind, path in outputs.items():
        check_writable(path)
        if use := taken.get(path.resolve()):
            raise SetupError(f"--{kind} {path} is also {use}; name another file")
        taken[path.resolve()] = f"the file of --{kind}"


def _render(kind: str, reports: Sequence[Report]) -> str | bytes:
    from varspec.report import badge, html, json, markdown

    if kind == "html":
        return html.render(*reports)
    first, *others = reports
    if kind == "markdown":
        return markdown.render_matrix(reports) if others else markdown.render(first)
    if others:
        raise SetupError(
            f"--{kind} takes one run or its shards, and these are {len(reports)} runs; "
            "--html and --markdown compare runs"
        )
    return badge.render(first) if kind == "badge" else json.render(first)


def _print(reports: Sequence[Report]) -> None:
    from rich.console import Console

    from varspec.report.terminal import print_summary

    console = Console()
    for number, report in enumerate(reports):
        if number:
            console.print()
        print_summary(report, console)
