"""Turns a plan into jobs, in the process that imports the framework."""

from __future__ import annotations

import os
import platform
import sys
import time
import zlib
from dataclasses import dataclass
from importlib import metadata

import numpy as np

import varspec
from varspec.clauses import select
from varspec.errors import VarspecError
from varspec.protocol.backend import Backend
from varspec.protocol.loading import load_backend
from varspec.results import Environment, Profile
from varspec.runner.pace import Pace
from varspec.runner.plan import IMPORT_TIMEOUTS, Plan
from varspec.runner.seal import search_last, stop_mining_constants
from varspec.runner.watchdog import Watchdog
from varspec.testing.execute import Job, jobs
from varspec.testing.law import Enumerated
from varspec.testing.suite import all_laws


@dataclass(frozen=True)
class Workload:
    backend: Backend
    jobs: dict[str, Job]
    """By `CLAUSE[CASE]`, in the order in which to run them."""
    pace: Pace


def load(plan: Plan, watchdog: Watchdog) -> Workload:
    os.chdir(plan.folder)
    search_last(plan.folder)
    start = time.monotonic()
    with watchdog.limit(plan.timeout * IMPORT_TIMEOUTS):
        backend = load_backend(plan.adapter, plan.devices, plan.require_kinds)
        if plan.profile is Profile.DEEP:
            stop_mining_constants()
        laws = all_laws()
        chosen = [laws[clause.id] for clause in select(plan.clauses) if clause.id in laws]
        groups = [{_id(job): job for job in _distinct(jobs(law, backend))} for law in chosen]
    mine = shard([list(group) for group in groups], *(plan.shard or (1, 1)))
    chosen_jobs = [(id, job) for group in groups for id, job in group.items() if id in mine]
    in_turn = dict(sorted(chosen_jobs, key=lambda item: _turn(item[1])))
    return Workload(backend, in_turn, Pace(plan, watchdog, time.monotonic() - start))


def _turn(job: Job) -> tuple[bool, str]:
    """Laws that judge the same programs share each run within a process. So their cases go first
    and side by side, where xdist hands them to one worker together."""
    shares = isinstance(job.law.examples, Enumerated)
    return not shares, job.case.id if shares else ""


def shard(groups: list[list[str]], index: int, count: int) -> set[str]:
    """The ids that fall to shard `index` of `count`, when each group is dealt out like cards.

    A group is shuffled first, always in the same way. Dealt in order, all cases on a slow
    device could fall to one shard.
    """
    deck = [id for group in groups for id in sorted(group, key=lambda id: zlib.crc32(id.encode()))]
    return set(deck[index - 1 :: count])


def environment() -> Environment:
    packages = {"varspec": varspec.__version__, "numpy": np.__version__}
    return Environment(
        python=platform.python_version(),
        platform=sys.platform,
        machine=platform.machine(),
        packages=packages | {name: metadata.version(name) for name in ("pytest", "hypothesis")},
    )


def _id(job: Job) -> str:
    return f"{job.law.clause.id}[{job.case.id}]"


def _distinct(group: list[Job]) -> list[Job]:
    if len(set(map(_id, group))) != len(group):
        raise VarspecError(f"two cases of {group[0].law.clause.id} have the same id")
    return group
