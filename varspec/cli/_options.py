"""The options of `varspec run`, and what can be checked and derived from them alone."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from varspec.cli._quoting import relative_if_private, shell_line
from varspec.errors import SetupError
from varspec.files import check_writable
from varspec.report.reproducers import INDEX, check_folder
from varspec.results import DRAWS, Clause, Profile
from varspec.runner.gateway_specs import LOCAL, expand, shown
from varspec.runner.kernel_cache import archive_of
from varspec.runner.plan import MAX_CRASHES, TIMEOUT, Plan, default_workers


@dataclass(frozen=True)
class Options:
    plan: Plan
    workers: int | None
    tx: tuple[str, ...]
    baseline: Path | None
    update_baseline: bool
    extends: Path | None
    against: str | None
    allow_fixed: bool
    repro_dir: Path | None
    github: bool
    fail_fast: bool
    rerun: Path | None
    cache_dir: Path | None

    @classmethod
    def of(cls, profile: str | None, **given: Any) -> Options:
        """From click's values. Those that say what to run have the names of `Plan`'s fields."""
        planned = {name: given.pop(name) for name in Plan.__struct_fields__ if name in given}
        chosen = Profile(profile or (Profile.DEEP if planned["budget"] else Profile.GATE))
        return cls(Plan(folder=os.getcwd(), profile=chosen, **planned), **given)

    @property
    def arguments(self) -> tuple[str, ...]:
        """Those that a report may quote, for `Redactor`."""
        return (self.plan.adapter, str(self.baseline or ""), self.against or "", *self.tx)

    @property
    def cache(self) -> Path | None:
        """The archive of compiled kernels."""
        return self.cache_dir and archive_of(self.cache_dir, self.plan.adapter)

    def check(self) -> None:
        """Raise now the `SetupError` that would otherwise come after the run."""
        if self.baseline is None and (self.update_baseline or self.allow_fixed):
            flag = "--update-baseline" if self.update_baseline else "--allow-fixed"
            raise SetupError(f"{flag} needs a baseline: add --baseline FILE")
        if self.extends and not self.update_baseline:
            raise SetupError("--extends is recorded in a baseline: add --update-baseline")
        if self.against and self.baseline:
            raise SetupError(
                "--against and --baseline each judge the run: drop one. To keep the parent's "
                "findings out of a baseline, use --extends"
            )
        if self.plan.budget is not None and self.plan.profile is Profile.GATE:
            raise SetupError("--budget is for the deep profile: drop --profile gate")
        if self.plan.draws != DRAWS and self.plan.profile is Profile.GATE:
            raise SetupError("--draws is for the deep profile: add --profile deep")
        self._check_subset()
        if self.cache:
            check_writable(self.cache)
        if self.baseline and self.update_baseline:
            check_writable(self.baseline)
        if self.repro_dir:
            check_folder(self.repro_dir)
            ours = {os.path.realpath(path) for path in (self.repro_dir, self.repro_dir / INDEX)}
            if self.baseline and os.path.realpath(self.baseline) in ours:
                raise SetupError(f"--repro-dir needs {self.baseline} too; name another baseline")

    def _check_subset(self) -> None:
        plan = self.plan
        rivals: dict[str, object] = {
            "--update-baseline": self.update_baseline,
            "--against": self.against,
            "--budget": plan.budget,
            "--clause": self.rerun and plan.clauses,
            "--shard": self.rerun and plan.shard,
            "the deep profile": self.rerun and plan.profile is Profile.DEEP,
        }
        flag = "--rerun" if self.rerun else "--fail-fast" if self.fail_fast else ""
        if flag and (rival := next((name for name, given in rivals.items() if given), "")):
            raise SetupError(f"{flag} does not go with {rival}: drop one")

    def gateways(self, clauses: Sequence[Clause]) -> list[str]:
        """One for each worker."""
        local = self.workers
        if local is None:
            local = 0 if self.tx else default_workers(clauses, self.plan.profile)
        return [LOCAL] * local + expand(self.tx)

    def command(self, plan: Plan, *, accepting: bool = False) -> str:
        """The command that runs a plan's cases again, and may record them in the baseline.

        Of a run under a budget it repeats the fixed examples alone.
        """
        words = ["varspec", "run", relative_if_private(plan.adapter)]
        for pattern in plan.clauses:
            words += ["--clause", pattern]
        if plan.devices:
            words += ["--devices", ",".join(plan.devices)]
        if plan.profile is Profile.DEEP and plan.budget is None:
            words += ["--profile", "deep", "--seed", str(plan.seed)]
            words += ["--draws", str(plan.draws)] if plan.draws != DRAWS else []
        if plan.shard:
            words += ["--shard", "{}/{}".format(*plan.shard)]
        for spec in self.tx:  # the framework may be installed nowhere else
            words += ["--tx", shown(spec)]
        if plan.timeout != TIMEOUT:
            words += ["--timeout", f"{plan.timeout:g}"]
        if plan.max_crashes != MAX_CRASHES:
            words += ["--max-crashes", str(plan.max_crashes)]
        if accepting:
            words += ["--baseline", relative_if_private(str(self.baseline)), "--update-baseline"]
        return shell_line(words)
