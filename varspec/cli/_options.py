"""The options of `varspec run`, and what can be checked and derived from them alone."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from varspec.cli.run import MAX_CRASHES
from varspec.errors import SetupError
from varspec.files import check_writable
from varspec.report.outputs import Kind
from varspec.results import Profile
from varspec.runner.plan import Plan


@dataclass(frozen=True)
class Options:
    adapter: str
    clauses: tuple[str, ...]
    profile: str
    seed: int
    strict: bool
    workers: int | None
    timeout: float
    max_crashes: int
    shard: tuple[int, int] | None
    devices: tuple[str, ...]
    require_kinds: tuple[str, ...]
    baseline: Path | None
    update_baseline: bool
    allow_fixed: bool
    repro_dir: Path | None
    json: Path | None
    junit: Path | None
    markdown: Path | None
    html: Path | None
    github: bool

    @property
    def outputs(self) -> dict[Kind, Path]:
        kinds: tuple[Kind, ...] = ("json", "junit", "markdown", "html")
        return {kind: path for kind in kinds if (path := getattr(self, kind))}

    def check(self) -> None:
        """Raise now the `SetupError` that would otherwise come after the run."""
        if self.baseline is None and (self.update_baseline or self.allow_fixed):
            flag = "--update-baseline" if self.update_baseline else "--allow-fixed"
            raise SetupError(f"{flag} needs a baseline: add --baseline FILE")
        named = [*self.outputs.values(), *filter(None, [self.baseline, self.repro_dir])]
        places = [os.path.realpath(path) for path in named]
        for path, place in zip(named, places, strict=True):
            if places.count(place) > 1:
                raise SetupError(f"{path} is given twice: name a file of its own for each option")
        for path in self.outputs.values():
            check_writable(path)
        if self.baseline and self.update_baseline:
            check_writable(self.baseline)
        if self.repro_dir:
            check_writable(self.repro_dir / "reproducer.py")

    def plan(self) -> Plan:
        return Plan(
            adapter=self.adapter,
            folder=os.getcwd(),
            clauses=self.clauses,
            devices=self.devices,
            require_kinds=self.require_kinds,
            profile=Profile(self.profile),
            seed=self.seed,
            shard=self.shard,
            timeout=self.timeout,
        )

    def accepting_command(self) -> str:
        """The command that runs the same cases again, and records them in the baseline."""
        words = ["varspec", "run", self.adapter]
        for pattern in self.clauses:
            words += ["--clause", pattern]
        if self.devices:
            words += ["--devices", ",".join(self.devices)]
        if self.profile != Profile.GATE:
            words += ["--profile", self.profile, "--seed", str(self.seed)]
        if self.shard:
            words += ["--shard", "{}/{}".format(*self.shard)]
        if self.timeout != Plan(adapter="", folder="").timeout:
            words += ["--timeout", f"{self.timeout:g}"]
        if self.max_crashes != MAX_CRASHES:
            words += ["--max-crashes", str(self.max_crashes)]
        return shlex.join([*words, "--baseline", str(self.baseline), "--update-baseline"])
