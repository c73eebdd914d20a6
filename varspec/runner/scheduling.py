"""Which cases a shard takes, and the order in which xdist hands them out."""

from __future__ import annotations

import math
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

from varspec.runner.plan import Plan
from varspec.testing.execute import Job


def schedule(jobs: Sequence[Job], plan: Plan) -> list[Job]:
    if plan.sweep is not None:
        searched = [job for job in jobs if job.id in plan.sweep.known and job.law.examples]
        return round_robin(searched, plan.sweep.first)
    jobs = _shard(jobs, *plan.shard) if plan.shard else jobs
    # Slow cases first. Then those that share their runs, side by side for one worker to get.
    return sorted(jobs, key=lambda job: (not job.law.slow, not _shared(job), _shared(job)))


def round_robin(jobs: Sequence[Job], seed: int) -> list[Job]:
    """One case of each clause, then a second: whenever time is up, all have had their turns.

    The seed shuffles each clause's cases, so that a short search is not always of the same ones.
    """
    clauses: dict[str, list[Job]] = defaultdict(list)
    for job in sorted(jobs, key=lambda job: _stable_hash(f"{job.case.id} {seed}")):
        clauses[job.law.clause.id].append(job)
    rounds = {job.id: n for cases in clauses.values() for n, job in enumerate(cases)}
    return sorted(jobs, key=lambda job: rounds[job.id])


def _shard(jobs: Sequence[Job], index: int, count: int) -> list[Job]:
    """The jobs that fall to shard `index` of `count`."""
    groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for job in jobs:
        groups["" if _shared(job) else job.law.clause.id][job.case.id].append(job.id)
    mine = partition(groups, index, count)
    return [job for job in jobs if job.id in mine]


def partition(
    groups: Mapping[str, Mapping[str, Sequence[str]]], index: int, count: int
) -> set[str]:
    """The ids in part `index` of `count`. Each group has bundles of ids that should stay together.

    The bundles of each group are spread evenly over the interval from 0 to 1, which is then cut
    into parts with equally many ids. So every part has its share of every group, and a case that
    comes or goes moves few others. A group is shuffled, always in the same way: in order, all
    cases on a slow device could fall to one part.
    """
    places = []
    for name, bundles in groups.items():
        offset = _stable_hash(name) / 2**32
        for n, key in enumerate(sorted(bundles, key=_stable_hash)):
            places += [((n + offset) / len(bundles), id) for id in bundles[key]]
    places.sort()
    start, stop = (math.ceil(len(places) * n / count) for n in (index - 1, index))
    return {id for _, id in places[start:stop]}


def _shared(job: Job) -> str:
    """Laws that judge the same steps share each run within a process. This names those runs."""
    return job.case.id if job.law.is_enumerated or job.law.has_twin else ""


def _stable_hash(text: str) -> int:
    return zlib.crc32(text.encode())
