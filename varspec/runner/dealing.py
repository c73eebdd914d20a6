"""Which cases a shard takes, and the order in which xdist hands them out."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Sequence

from varspec.testing.execute import Job


def in_turn(jobs: Sequence[Job]) -> list[Job]:
    """Slow cases first. Then those that share their runs, side by side for one worker to get."""
    return sorted(jobs, key=lambda job: (not job.law.slow, not _shared(job), _shared(job)))


def in_rounds(jobs: Sequence[Job], seed: int) -> list[Job]:
    """One case of each clause, then a second: whenever time is up, all have had their turns.

    The seed shuffles each clause's cases, so that a short search is not always of the same ones.
    """
    clauses: dict[str, list[Job]] = defaultdict(list)
    for job in sorted(jobs, key=lambda job: _scrambled(f"{job.case.id} {seed}")):
        clauses[job.law.clause.id].append(job)
    rounds = {job.id: n for cases in clauses.values() for n, job in enumerate(cases)}
    return sorted(jobs, key=lambda job: rounds[job.id])


def shard(jobs: Sequence[Job], index: int, count: int) -> list[Job]:
    """The jobs that fall to shard `index` of `count`."""
    bundles: dict[str, list[str]] = defaultdict(list)
    clauses: dict[str, list[str]] = defaultdict(list)
    for job in jobs:
        (bundles[_shared(job)] if _shared(job) else clauses[job.law.clause.id]).append(job.id)
    hands = deal(list(bundles.values()), list(clauses.values()), count)
    return [job for job in jobs if index <= len(hands) and job.id in hands[index - 1]]


def deal(bundles: list[list[str]], groups: list[list[str]], count: int) -> list[set[str]]:
    """Hands that differ in size by at most one. Bundles stay whole as far as that allows.

    A group is dealt like cards, and shuffled first, always in the same way. Dealt in order, all
    cases on a slow device could fall to one hand.
    """
    total = sum(map(len, (*bundles, *groups)))
    size = total // count
    hands: list[set[str]] = [set() for _ in range(min(count, total))]
    loose = [id for group in groups for id in sorted(group, key=_scrambled)]
    for bundle in bundles:
        hand = min(hands, key=len)
        (hand.update if len(hand) + len(bundle) <= size else loose.extend)(bundle)
    for id in loose:
        min(hands, key=len).add(id)
    return hands


def _shared(job: Job) -> str:
    """Laws that judge the same programs share each run within a process. This names those runs."""
    return job.case.id if job.law.is_enumerated else ""


def _scrambled(text: str) -> int:
    return zlib.crc32(text.encode())
