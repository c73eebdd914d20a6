"""`varspec run`: its options. `_running` does the work, so that `--help` stays light."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import Any

import click

from varspec.cli._outputs import PATH, CommandWithOutputs, Outputs
from varspec.results import DRAWS
from varspec.runner.plan import MAX_CRASHES, TIMEOUT

_LONGEST_TIMEOUT = 86_400


def _shard(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if found is None or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter(f"{text!r} is not K/N with K from 1 to N, as 2/4.")
    return int(found[1]), int(found[2])


def _names(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(name.strip() for text in given for name in text.split(","))
    if "" in names:
        raise click.BadParameter("a name is empty.")
    return names


def _seconds(ctx: click.Context, param: click.Parameter, seconds: float) -> float:
    if math.isnan(seconds) or not (seconds == 0 or 0.001 <= seconds <= _LONGEST_TIMEOUT):
        raise click.BadParameter(f"give 0.001 to {_LONGEST_TIMEOUT} seconds, or 0 for no limit.")
    return seconds


def _budget(ctx: click.Context, param: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise click.BadParameter("give a number of seconds above 0.")
    return seconds


@click.command(cls=CommandWithOutputs, context_settings={"show_default": True})
@click.argument("adapter", default="reference")
@click.option(
    "--clause",
    "clauses",
    metavar="GLOB",
    multiple=True,
    help="Run only these clauses: an id, a prefix or a glob. Repeatable.",
)
@click.option(
    "--profile",
    type=click.Choice(["gate", "deep"]),
    help="gate, the default, replays fixed examples; deep also draws new ones.",
)
@click.option("--seed", metavar="N", default=0, help="Seed of deep's draws.")
@click.option(
    "--draws",
    metavar="N",
    type=click.IntRange(1),
    default=DRAWS,
    help="Examples that deep draws for each case and seed.",
)
@click.option(
    "--budget",
    metavar="SECONDS",
    type=float,
    callback=_budget,
    help="Run deep with one seed after another, for this long in all.",
)
@click.option("--strict", is_flag=True, help="Without a baseline, fail on a SHOULD too.")
@click.option(
    "-n",
    "--workers",
    metavar="N",
    type=click.IntRange(0),
    help="Worker processes; by default, to suit the cores and the work. 0 runs in process.",
)
@click.option(
    "--tx",
    metavar="SPEC",
    multiple=True,
    help="Add workers behind an xdist gateway, as 4*ssh=HOST. Repeatable.",
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    default=TIMEOUT,
    callback=_seconds,
    help="Limit for one call of the framework. 0 is none.",
)
@click.option(
    "--max-crashes",
    metavar="N",
    type=click.IntRange(1),
    default=MAX_CRASHES,
    help="Stop calling a route after this many new crashes or hangs in it.",
)
@click.option("--shard", metavar="K/N", callback=_shard, help="Run the Kth of N equal parts.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first red case.")
@click.option("--rerun", metavar="RUN.json", type=PATH, help="Run only what was red in this run.")
@click.option("--cache-dir", metavar="DIR", type=PATH, help="Keep compiled kernels here.")
@click.option(
    "--devices", metavar="A,B", multiple=True, callback=_names, help="Use only these devices."
)
@click.option(
    "--require-device",
    "require_kinds",
    metavar="KIND",
    multiple=True,
    callback=_names,
    help="Refuse to run without a device of this kind, as cuda. Repeatable.",
)
@click.option(
    "--against",
    metavar="ADAPTER",
    help="Run this parent too, and report only what differs from it.",
)
@click.option("--baseline", metavar="FILE", type=PATH, help="Fail on any change from this file.")
@click.option("--update-baseline", is_flag=True, help="Record this run in the baseline.")
@click.option(
    "--extends",
    metavar="FILE",
    type=PATH,
    help="In an update, leave out what this baseline holds, from now on.",
)
@click.option("--allow-fixed", is_flag=True, help="Only warn of a known finding that is gone.")
@click.option("--repro-dir", metavar="DIR", type=PATH, help="Write a script for each finding.")
@click.option("--json", metavar="FILE", type=PATH, help="Write the full report as JSON.")
@click.option("--junit", metavar="FILE", type=PATH, help="Write JUnit XML.")
@click.option("--markdown", metavar="FILE", type=PATH, help="Write a Markdown report.")
@click.option("--html", metavar="FILE", type=PATH, help="Write an HTML report.")
@click.option("--github", is_flag=True, help="Print annotations for GitHub Actions.")
def command(**options: Any) -> None:
    """Judge a framework by the specification.

    ADAPTER is a name from `varspec adapters` (default: reference), module:Class, or
    path/to/file.py[:Class].
    """
    paths = {kind: options.pop(kind) for kind in ("json", "junit", "markdown", "html")}
    outputs = Outputs(paths, _other_files(options))
    outputs.delete_stale()  # before anything slow, or anything that can fail

    from varspec.cli._options import Options
    from varspec.cli._running import execute

    raise click.exceptions.Exit(execute(Options.of(**options), outputs))


def _other_files(options: dict[str, Any]) -> dict[Path, str]:
    adapter, parent = (re.match(r".+\.py(?=:|$)", options[k] or "") for k in ("adapter", "against"))
    folder = options["repro_dir"]
    files = {
        adapter and Path(adapter[0]): "the adapter",
        options["baseline"]: "the baseline",
        options["rerun"]: "the run of --rerun",
        options["cache_dir"]: "the folder of --cache-dir",
        options["extends"]: "the baseline to extend",
        parent and Path(parent[0]): "the adapter of --against",
        folder: "the folder of --repro-dir",
        folder and folder / "varspec-index.json": "the index of --repro-dir",
    }
    return {path: use for path, use in files.items() if path}
