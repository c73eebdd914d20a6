"""`varspec accept`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from varspec.clauses import spec_version
from varspec.cli._outputs import PATH
from varspec.cli._streams import say
from varspec.errors import SetupError
from varspec.files import check_writable
from varspec.results import Report


@click.command()
@click.argument("runs", metavar="RUN.json...", nargs=-1, required=True, type=PATH)
@click.option(
    "--baseline", metavar="FILE", type=PATH, required=True, help="The file to update or create."
)
@click.option(
    "--extends", metavar="FILE", type=PATH, help="Leave out what this baseline holds, from now on."
)
def command(runs: tuple[Path, ...], baseline: Path, extends: Path | None) -> None:
    """Record saved runs in a baseline, with no framework installed.

    The runs may be shards, or come from several machines, backends or Pythons. If one of them is
    refused, the file stays as it was.
    """
    from varspec.gate import obstacle_to_recording, record_runs
    from varspec.report.reading import read_report

    check_writable(baseline)
    saved = [(path, read_report(path)) for path in runs]
    for path, report in saved:
        if obstacle := obstacle_to_recording(report):
            raise SetupError(f"{baseline} was not updated, since in {path} {obstacle}")
        if report.spec_version != spec_version():
            raise SetupError(
                f"{baseline} was not updated, since {path} is of specification "
                f"{report.spec_version}, and this varspec has {spec_version()}: "
                "accept it with the varspec that made it"
            )
    say(record_runs(baseline, list(_joined(saved)), extends))


def _joined(saved: Sequence[tuple[Path, Report]]) -> Iterator[Report]:
    """All the shards of a run make a whole one. Fewer speak only for their own cases."""
    from varspec.report.shards import join

    shards = defaultdict(list)
    for path, report in saved:
        if report.run.shard is None:
            yield report
        else:
            where = (report.environment.platform, report.environment.python.split(".")[:2])
            what = (report.adapter.title, report.adapter.devices, report.run.clauses)
            shards[str((where, what)), report.run.shard[1]].append((path, report))
    for (_, total), group in shards.items():
        yield from join(group) if len(group) >= total else (report for _, report in group)
