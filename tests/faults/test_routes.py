"""However an adapter's routes are named, each is judged, and a broken one is never green."""

import pickle
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cache, wraps
from pathlib import Path

import numpy as np
import pytest

import varref
from varspec import only
from varspec.protocol.backend import Backend
from varspec.testing import Unsupported
from varspec.testing.execute import Executor, jobs
from varspec.testing.pairing import fits, relatives
from varspec.testing.suite import all_laws
from varspec.trace import Call

from .running import DEVICES, Reference, describe, results

ROUTES = Backend(Reference(), DEVICES).routes


def method_name(route):
    return route.id.replace(".", "__")


def test_every_case_has_an_id_of_its_own_when_each_operation_has_a_default_route():
    members = {}
    for operation, routes in ROUTES.items():
        if all(route.name != "default" for route in routes):
            name = method_name(routes[-1])
            members |= {operation: getattr(Reference, name), name: None}
    backend = Backend(type("Renamed", (Reference,), members)(), DEVICES)
    ids = []
    for clause, law in all_laws().items():
        with suppress(Unsupported):
            ids += [(clause, case.id) for case in law.cases(backend)]
    assert len(set(ids)) == len(ids) > 1000


def with_routes(**methods):
    return type("Second", (Reference,), methods)


@cache
def callers():
    """For each operation, the clauses that call it or have it as an axis, cheapest first."""
    found, cost, backend = defaultdict(set), Counter(), Backend(Reference(), DEVICES)
    for clause, law in all_laws().items():

        def note(events, clause=clause):
            cost[clause] += 1
            found[events[-1].name.partition(".")[0]].add(clause)

        every = jobs(law, backend)
        for job in (every[0], every[-1]):
            Executor(before_call=note).run(replace(job, substitutes=False))
        for route in {route for job in every for route in job.case.named_routes}:
            found[route.operation.name].add(clause)
    return {name: sorted(ids, key=lambda id: (cost[id], id)) for name, ids in found.items()}


def first_red(adapter, operation, *, strict=True):
    """The first case that fails the run. Clauses that call the operation go first."""
    order = dict.fromkeys([*callers().get(operation, ()), *all_laws()])
    return next((r for r in results(order, adapter) if r.fails_run(strict=strict)), None)


def compute_zeros(self, function, variables):
    return function(*variables) * 0


BROKEN = {
    "compute": {"compute__second": compute_zeros},
    "state": {"state__second": lambda self, module: {}},
    "module": {"module__second": lambda self, parameters: varref.Module()},
    "array": {
        "array__second": lambda self, values, device: varref.device(device).asarray(values * 0)
    },
    "read": {"read__second": lambda self, v: v.numpy() * 0},
    "save": {
        "save__second": lambda self, module, folder: None,
        "restore__second": lambda self, module, folder: None,
    },
}


@pytest.mark.parametrize("operation", BROKEN)
def test_a_second_route_with_wrong_results_is_red_and_named(operation):
    red = first_red(with_routes(**BROKEN[operation]), operation)
    named = "|".join(name.removesuffix("__second") for name in BROKEN[operation])
    assert re.search(rf"({named})[.=]second", describe(red))  # As a substitute, or as a case.


def like(route, body):
    """A method with the route's signature and marks."""
    return wraps(route.method.__func__)(lambda *arguments, **options: body(*arguments, **options))


def fall_over(*arguments, **options):
    np.zeros(2).sum(axis=5)


@pytest.mark.parametrize("operation", ROUTES)
def test_a_second_route_of_any_operation_that_always_raises_is_red(operation):
    broken = with_routes(**{f"{operation}__second": like(ROUTES[operation][0], fall_over)})
    assert "second" in describe(first_red(broken, operation))


@pytest.mark.parametrize("operation", ["set_requires_grad", "clone", "ambient", "shallow_copy"])
def test_an_operation_that_always_raises_is_red_without_strict(operation):
    broken = with_routes(**{method_name(r): like(r, fall_over) for r in ROUTES[operation]})
    assert first_red(broken, operation, strict=False) is not None


def do_nothing(operation):
    results = {"None": lambda first: None}
    results |= dict.fromkeys(("list[str]", "list[int]"), lambda first: [])
    return lambda self, first, *rest: results.get(operation.returns, lambda first: first)(first)


WRONG_ANSWERS = {
    "Values": lambda values: values * 0 + 77,
    "DeclaredShape": lambda shape: (7,),
    "bool": lambda answer: not answer,
    "float": lambda number: 77.0,
    "list[str]": lambda names: [],
}


def misreport(route):
    spoil = WRONG_ANSWERS[route.operation.returns.removesuffix(" | None")]
    return lambda *arguments: spoil(route.method.__func__(*arguments))


SILENT = {
    name: do_nothing(route.operation) if route.operation.changes else misreport(route)
    for name, (route, *_) in ROUTES.items()
    if route.operation.changes or route.operation.returns.removesuffix(" | None") in WRONG_ANSWERS
}


@pytest.mark.parametrize("operation", SILENT)
def test_a_second_route_that_does_nothing_or_misreports_is_red(operation):
    broken = with_routes(**{f"{operation}__second": like(ROUTES[operation][0], SILENT[operation])})
    red = first_red(broken, operation)
    assert red is not None
    assert "second" in describe(red)


class TwoFormats(Reference):
    """Each `restore` fails on the other's file, and they are not defined in the same order."""

    def restore__pickle(self, module, folder):
        module.load_state_dict(pickle.loads(Path(folder, "model.pickle").read_bytes()))

    def save__pickle(self, module, folder):
        Path(folder, "model.pickle").write_bytes(pickle.dumps(module.state_dict()))

    def restore__again(self, module, folder):
        self.restore(module, folder)


def test_routes_of_one_name_go_together_and_one_without_a_namesake_goes_with_the_first():
    pairs = set()

    def note(events):
        names = [event.name for event in events if isinstance(event, Call)]
        if names[-1].startswith("restore"):
            pairs.add((next(name for name in names if name.startswith("save")), names[-1]))

    executor = Executor(before_call=note)
    found = map(executor.run, jobs(all_laws()["load.round-trip"], Backend(TwoFormats(), DEVICES)))
    assert {(result.verdict, result.reason) for result in found} == {("pass", "")}
    assert pairs == {
        ("save", "restore"),
        ("save.pickle", "restore.pickle"),
        ("save", "restore.again"),
    }


def test_a_route_without_a_namesake_goes_with_a_first_route_that_has_no_name():
    backend = Backend(TwoFormats(), DEVICES)
    again = next(route for route in backend.routes["restore"] if route.name == "again")
    assert [route.id for route in backend.routes["save"] if fits(backend, route, again)][:1] == [
        "save"
    ]


def test_the_cost_is_the_sum_of_the_routes_and_not_their_product():
    def examples(*operations):
        twins = {f"{name}__second": ROUTES[name][0].method.__func__ for name in operations}
        return sum(result.examples for result in results(["write.stores"], with_routes(**twins)))

    plain, array, read = examples(), examples("array"), examples("read")
    assert array > plain < read
    assert examples("array", "read") - plain == (array - plain) + (read - plain)


def test_a_substitute_that_takes_no_device_is_not_blamed_on_another():
    on_host = with_routes(array__host=lambda self, values: values)
    assert {(r.verdict, r.reason) for r in results(["create.exact", "move.keeps"], on_host)} == {
        ("pass", "")
    }


def test_a_substitute_meets_every_dtype_and_example():
    class Narrowing(TwoFormats):
        def restore__pickle(self, module, folder):
            state = pickle.loads(Path(folder, "model.pickle").read_bytes())
            is_spoilt = {k: a.ndim == 0 and "float64" in str(a.dtype) for k, a in state.items()}
            module.load_state_dict({k: a * 0 if is_spoilt[k] else a for k, a in state.items()})

    findings = [f for result in results(["load.round-trip"], Narrowing) for f in result.findings]
    assert {finding.example_class for finding in findings} == {"0-d by save.pickle"}


def test_a_bug_of_the_first_route_does_not_hide_the_same_in_a_second():
    def classes(**routes):
        lost = with_routes(restore=lambda self, module, folder: None, **routes)
        found = results(["load.round-trip"], lost)
        return {finding.example_class for result in found for finding in result.findings}

    assert "ordinary by restore.b" not in classes(restore__b=Reference.restore)
    assert "ordinary by restore.b" in classes(restore__b=lambda self, module, folder: None)


def test_a_paired_route_that_an_axis_names_gets_its_partner():
    paired = with_routes(
        forward__pair=lambda self, function, variables: (function(*variables), "more"),
        backward__pair=lambda self, result: result[0].sum().backward(),
    )
    found = results(["grad.second-backward", "sequence.still-trains"], paired)
    assert {result.verdict for result in found} == {"pass"}


def test_a_second_kind_of_module_is_given_only_to_its_own_routes():
    def boxed(operation):
        route = ROUTES[operation][0]

        def on_the_content(self, box, *rest):
            result = route.method.__func__(self, box["content"], *rest)
            return {"content": result} if route.operation.returns == "Module" else result

        return like(route, on_the_content)

    routes = {f"{name}__box": boxed(name) for name in relatives("module") if name in ROUTES}
    boxes = with_routes(
        module__box=lambda self, parameters: {"content": self.module(parameters)}, **routes
    )
    clauses = [
        id for id in all_laws() if id.startswith(("load.", "identity.", "move.ties", "lazy.first"))
    ]
    assert [
        describe(r) for r in results(clauses, boxes) if r.verdict not in ("pass", "unsupported")
    ] == []


def test_a_substitute_for_parameters_is_not_blamed_on_a_plain_variable():
    @only(kind="parameter")
    def set_flag(self, v, flag):
        return self.set_requires_grad(v, flag) if isinstance(v, varref.Parameter) else v

    found = results(["sequence.still-trains"], with_routes(set_requires_grad__some=set_flag))
    assert {result.verdict for result in found} == {"pass"}
