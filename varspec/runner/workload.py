"""Turns a plan into jobs, in the process that imports the framework."""

from __future__ import annotations

import math
import os
from functools import cache
from importlib import metadata

import numpy as np

import varspec
from varspec.clauses import select
from varspec.errors import SetupError
from varspec.protocol.loading import load_backend
from varspec.protocol.searching import search_last
from varspec.report.cleaning import Cleaner
from varspec.results import Profile, Result, Verdict
from varspec.runner import temp_folder
from varspec.runner.garbage import Survivors, long_lived
from varspec.runner.internals import stop_mining_constants
from varspec.runner.plan import Loaded, Plan, environment
from varspec.testing.execute import Executor, jobs
from varspec.testing.suite import all_laws

_load_once = cache(load_backend)
"""Under `-n 0` each sweep has a new workload, and not every framework can start twice."""


class Workload:
    """The cases of a plan by `CLAUSE[CASE]`, and what runs them."""

    def __init__(self, plan: Plan) -> None:
        os.chdir(plan.folder)
        search_last(plan.folder)
        with long_lived():
            backend = _load_once(plan.adapter, plan.devices, plan.require_kinds)
            if plan.mirror is not None:
                backend = backend.narrowed_to(plan.mirror)
            if plan.profile is Profile.DEEP:
                stop_mining_constants()
            laws = all_laws()
            chosen = [laws[clause.id] for clause in select(plan.clauses) if clause.id in laws]
            self.jobs = {job.id: job for law in chosen for job in jobs(law, backend)}
        if missing := [id for id in plan.cases if id not in self.jobs]:
            raise SetupError(f"{plan.adapter} has no case {missing[0]}: run without --rerun")
        self.jobs = {id: self.jobs[id] for id in plan.cases} or self.jobs
        self._sweep, quarantined = plan.sweep, frozenset(plan.quarantined)
        until = plan.sweep.until if plan.sweep else math.inf
        self.executor = Executor(plan.profile, plan.seed, plan.draws, until, quarantined)
        # The controller cannot recognise the variables or the home folder of another machine.
        self.clean = Cleaner(backend.info(), [plan.adapter], public=laws)
        self._backend, self._survivors = backend, Survivors()

    def loaded(self) -> Loaded:
        versions = {name: metadata.version(name) for name in ("pytest", "hypothesis")}
        here = environment(varspec=varspec.__version__, numpy=np.__version__, **versions)
        return Loaded(self.clean(self._backend.info()), here)

    def run(self, id: str) -> Result:
        job, sweep = self.jobs[id], self._sweep
        if sweep is None:
            result = self.executor.run(job)
        else:
            result = self.executor.search(job, sweep.seeds, sweep.known[id], sweep.case_seconds)
        if shortage := temp_folder.shortage_during(result):
            result = job.result(Verdict.ERROR, reason=shortage)
        self._survivors.freeze_if_due()
        return self.clean(result)
