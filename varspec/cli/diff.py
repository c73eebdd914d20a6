"""`varspec diff`."""

from __future__ import annotations

from pathlib import Path

import click

from varspec.cli._outputs import PATH, CommandWithOutputs, Outputs


@click.command(cls=CommandWithOutputs)
@click.argument("old", metavar="OLD.json", type=PATH)
@click.argument("new", metavar="NEW.json", type=PATH)
@click.option("--markdown", type=PATH, metavar="FILE", help="Write a section of release notes.")
@click.option("--html", type=PATH, metavar="FILE", help="Write the same as one page.")
@click.option("--json", type=PATH, metavar="FILE", help="Write the same, and every change.")
@click.pass_context
def command(context: click.Context, /, old: Path, new: Path, **paths: Path | None) -> None:
    """Show what was broken, mended, changed and chosen differently between two runs.

    Exit status: 1 if there is or may be a regression; else 3 if a run is incomplete or they share
    no case; else 0.
    """
    outputs = Outputs(paths, dict.fromkeys((old, new), "a report to read"), of_diff=True)
    outputs.delete_stale()
    outputs.check()

    from rich.console import Console

    from varspec.gate import compare
    from varspec.report.diff import Diff
    from varspec.report.notes.composing import compose
    from varspec.report.notes.wording import summary
    from varspec.report.reading import read_report
    from varspec.report.terminal import print_diff

    runs = read_report(old), read_report(new)
    diff = Diff(*runs, compare(*runs))
    notes = compose(diff)
    print_diff(diff, summary(notes), Console())
    outputs.write_notes(notes)
    context.exit(diff.exit_status)
