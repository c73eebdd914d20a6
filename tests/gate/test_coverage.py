"""Whatever a baseline covered and a run does not judge is red. These use the real suite."""

import functools
import inspect
import random

import pytest

from varspec import only, raw
from varspec.adapters.reference import Reference
from varspec.clauses import all_clauses, spec_version
from varspec.gate import compare, judge, load_baseline, update_baseline
from varspec.protocol.backend import Backend
from varspec.protocol.signatures import OPERATIONS
from varspec.results import Environment, Report, Run, Verdict
from varspec.testing.execute import jobs
from varspec.testing.suite import all_laws

# The product looks at every law. The test's own oracle needs only enough to notice each loss.
WATCHED = ["write.stores", "move.keeps", "lazy.first-call", "create.exact", "sequence.value"]


class Whole(Reference):
    name = "whole"
    devices = ("cpu", "strict:1")
    dtypes = ("float32", "float64", "int64")
    shapes = ((), (0, 2), (3,))


def report_of(adapter, devices=(), **asked):
    """As if every case had passed."""
    backend = Backend(adapter(), devices)
    found = jobs(all_laws()["write.stores"], backend)
    return Report(
        schema_version=1,
        spec_version=spec_version(),
        complete=True,
        adapter=backend.info(),
        environment=Environment(python="3.12", platform="linux", machine="x86_64"),
        run=Run(started="2030-01-01", **asked),
        clauses=tuple(all_clauses().values()),
        results=tuple(job.result(Verdict.PASS, examples=1) for job in found),
    )


@functools.cache
def covered(adapter):
    """Each case with its device, its examples, and what each operation means in it."""
    backend, facts = Backend(adapter()), set()
    for clause in WATCHED:
        law = all_laws()[clause]
        for case in (job.case for job in jobs(law, backend) if not job.unsupported):
            where = (clause, case.id, case.device)
            facts.update(
                (*where, str(x)) for x in (law.examples.fixed(case) if law.examples else [0])
            )
            for route in filter(None, map(case.route, OPERATIONS)):
                facts.update((*where, route.id, route.raw, o) for o in (None, *route.options))
    return facts


def copy_of(method):
    return functools.wraps(method)(lambda *args, **options: method(*args, **options))


def one_loss(adapter, rng):
    """The members of a subclass that covers less."""
    routes = [r for routes in Backend(adapter()).routes.values() for r in routes]
    route = rng.choice([r for r in routes if not r.operation.required])
    name = route.id.replace(".", "__")
    method = copy_of(getattr(adapter, name))
    with_options = rng.choice([r for r in routes if r.options and r.id != "array"])
    fewer = copy_of(getattr(adapter, with_options.id.replace(".", "__")))
    signature, dropped = inspect.signature(fewer), rng.choice(sorted(with_options.options))
    kept = [parameter for key, parameter in signature.parameters.items() if key != dropped]
    fewer.__signature__ = signature.replace(parameters=kept)
    return rng.choice(
        [
            lambda: {name: None},
            lambda: {name: only(kind=rng.choice(["variable", "parameter"]))(method)},
            lambda: {name: only(devices=[rng.choice(["cpu", "strict"])])(method)},
            lambda: {name: raw(method)},
            lambda: {with_options.id.replace(".", "__"): fewer},
            lambda: {"shapes": tuple(rng.sample(adapter.shapes, max(len(adapter.shapes) - 1, 1)))},
            lambda: {"dtypes": ("float32", rng.choice(["float64", "int64"]))},
            lambda: {"devices": rng.choice([("cpu",), ("strict:1",), ("strict:1", "cpu")])},
            lambda: {"devices": ("strict:2", *adapter.devices)},
        ]
    )()


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    path = tmp_path_factory.mktemp("coverage") / "whole.toml"
    update_baseline(path, report_of(Whole))
    return load_baseline(path)


def losses(report, baseline):
    changes = judge(report, baseline, allow_fixed=True, accept="").gate.changes
    return [change.message for change in changes if change.red]


@pytest.mark.parametrize("seed", range(20))
def test_coverage_that_is_removed_at_random_is_red(baseline, seed):
    rng, adapter = random.Random(seed), Whole
    while covered(adapter) >= covered(Whole):
        adapter = type("Less", (adapter,), one_loss(adapter, rng))
    report = report_of(adapter, shard=rng.choice([None, (1, 2)]))
    assert losses(report, baseline)
    assert any(change.red for change in compare(report_of(Whole), report))


def test_the_users_own_narrowing_and_a_gain_at_the_end_are_not(baseline):
    class More(Whole):
        devices = (*Whole.devices, "strict:2")
        dtypes = (*Whole.dtypes, "bool")
        shapes = ()
        write__another = Whole.write__assign

    assert losses(report_of(Whole, ["cpu"]), baseline) == []
    assert losses(report_of(More), baseline) == []


def test_a_new_route_of_housekeeping_displaces_none(tmp_path):
    def tidy(*names):
        return type("Tidy", (Whole,), {"reset": None, **dict.fromkeys(names, lambda self: None)})

    update_baseline(tmp_path / "a.toml", report_of(tidy("reset__modes")))
    tidier = report_of(tidy("reset__seeds", "reset__modes"))
    assert losses(tidier, load_baseline(tmp_path / "a.toml")) == []


def test_cases_that_a_gain_displaces_are_named(tmp_path):
    """With stored gradients, the sequences no longer take functional ones."""
    routes = Backend(Whole()).routes["backward"]
    functional = type("Functional", (Whole,), {r.id.replace(".", "__"): None for r in routes})
    update_baseline(tmp_path / "a.toml", report_of(functional))
    assert "the case no longer runs" in losses(report_of(Whole), load_baseline(tmp_path / "a.toml"))
