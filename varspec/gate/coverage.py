"""Works out what an adapter covered, and covers no longer.

Cases and examples follow from the adapter's description and the version of the suite. So a
baseline need not list them, and a shard knows what the whole run lacks. The laws are asked for
them only when the description has changed.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import msgspec

from varspec.gate.baseline import Runner
from varspec.gate.patterns import ID, point
from varspec.protocol.backend import Backend
from varspec.results import AdapterInfo
from varspec.testing.execute import Job, jobs
from varspec.testing.suite import all_laws
from varspec.versions import is_newer


@dataclass(frozen=True)
class Losses:
    cases: dict[tuple[str, str], str]
    """By clause and case, what it has lost."""
    first_routes: dict[str, str]
    """For a route that cases took for being the first of its operation, the one that they take."""


def losses(before: Runner, after: Runner) -> Losses:
    return _losses(_description(before), _description(after), before.spec)


def _description(runner: Runner) -> bytes:
    """Encoded, to serve as a key."""
    info = AdapterInfo(
        name="",
        devices=tuple(runner.devices),
        device_kinds={name: device.kind for name, device in runner.devices.items()},
        devices_like={d.kind: d.like for d in runner.devices.values() if d.like},
        dtypes={name: device.dtypes for name, device in runner.devices.items()},
        routes=tuple(runner.routes),
        route_details=dict(runner.routes),
        shapes=runner.shapes,
        storage=runner.storage,
    )
    return msgspec.json.encode(info)


@lru_cache(maxsize=4)
def _losses(before: bytes, after: bytes, version: str) -> Losses:
    old, new = (
        Backend.described(msgspec.json.decode(each, type=AdapterInfo)) for each in (before, after)
    )
    cases: dict[tuple[str, str], str] = {}
    if all(backend.devices and "variable" in backend.routes for backend in (old, new)):
        for clause, law in all_laws().items():
            had, has = (_runnable(jobs(law, backend), version) for backend in (old, new))
            cases |= {(clause, id): loss for id, loss in _lost_cases(had, has, version)}
    return Losses(cases, dict(_displaced_routes(old, new)))


def _runnable(found: list[Job], version: str) -> dict[str, Job]:
    older = (job for job in found if not is_newer(job.case.version, version))
    return {job.case.id: job for job in older if not job.unsupported}


def _lost_cases(
    had: dict[str, Job], has: dict[str, Job], version: str
) -> Iterator[tuple[str, str]]:
    gained = [_axes(id) for id in has.keys() - had.keys()]
    for id, job in had.items():
        if id not in has:
            # A case that has been split along a further axis is still there.
            if not any(_axes(id) <= axes for axes in gained):
                yield id, "the case no longer runs"
        elif job.case.maker.id != has[id].case.maker.id:
            yield id, f"the case no longer makes its variables with {job.case.maker.id}"
        elif _examples(job, version) - _examples(has[id], version):
            yield id, "the case has lost examples"


def _axes(id: str) -> set[tuple[str, str]]:
    return {(axis, value) for axis, value in point(id, {}).items() if axis != ID}


def _examples(job: Job, version: str) -> set[str]:
    fixed = job.law.examples.fixed(job.case) if job.law.examples else ()
    return {str(example) for example in fixed if not is_newer(example.since, version)}


def _displaced_routes(old: Backend, new: Backend) -> Iterator[tuple[str, str]]:
    had, has = _candidates(old), _candidates(new)
    for use, ids in had.items():
        if ids[0] in has.get(use, ())[1:]:
            yield ids[0], has[use][0]


def _candidates(backend: Backend) -> dict[tuple[object, ...], list[str]]:
    """For each way in which a law may ask for an operation, the routes that would do."""
    found: dict[tuple[object, ...], list[str]] = defaultdict(list)
    uses = list(itertools.product((None, "variable", "parameter"), backend.devices))
    for operation, routes in backend.routes.items():
        if routes[0].operation.group == "Housekeeping":  # All of its routes are called.
            continue
        for route, (kind, device) in itertools.product(routes, uses):
            if backend.applies(route, kind, [device]):
                for option in (None, *route.options):
                    found[operation, kind, device, option].append(route.id)
    return dict(found)
