"""Grouping findings by cause, and ranking them."""

import random

import pytest

from varspec.causes import causes, sightings
from varspec.causes.triggers import BASICS
from varspec.clauses import all_clauses
from varspec.protocol.signatures import OPERATIONS
from varspec.results import Known, Level

from .builders import clause, failure, finding


def seen(id, symptom, case="default", kind="ordinary", level=Level.MUST, **fields):
    """Its values are its own, so that they join it to nothing."""
    return failure(clause(id, level), case, finding(symptom, kind, **{"observed": id, **fields}))


def raising(id, message, route="read"):
    symptom = f"the call succeeds: {route} raises {message.partition(':')[0]}"
    return seen(id, symptom, expected="no exception", observed=message)


def grouped(*results, **options):
    return sorted(sorted(cause.clauses) for cause in causes(sightings(results), **options))


def lost_write(id, route="data"):
    return seen(id, f"{id} holds: values", f"write={route}", routes=("read", f"write.{route}"))


ONE = {
    "an exception, whatever its numbers and its route": (
        raising("a.x", "ValueError: cannot fit shape (2, 3) into 'w'"),
        raising("b.x", "ValueError: cannot fit shape (5,) into 'bias'", route="load"),
    ),
    "a route that fails its plainest use": (lost_write("write.stores"), lost_write("b.x")),
    "one odd kind of array": (
        seen("a.x", "it holds: values", kind="non-contiguous"),
        seen("b.x", "it loads: values", kind="non-contiguous"),
    ),
    "one check of one aspect, by one route": (
        seen("a.x", "it fits: shape", "write=data", routes=("write.data",)),
        seen("b.x", "it fits, other shape: shape", "step=write.data"),
    ),
}
TWO = {
    "exceptions that say different things": (
        raising("a.x", "ValueError: the shapes differ"),
        raising("a.y", "ValueError: there is no such device"),
    ),
    "exceptions that say nothing": (raising("a.x", "KeyError"), raising("b.x", "KeyError")),
    "a broken route and another": (lost_write("write.stores"), lost_write("b.x", "copy")),
    "wrong values in one chapter": (seen("a.x", "it holds: values"), seen("a.y", "it is: values")),
    "different odd arrays": (
        seen("a.x", "it fits: shape", kind="0-d"),
        seen("a.y", "it fits: shape", kind="empty"),
    ),
}


@pytest.mark.parametrize("results", ONE.values(), ids=ONE)
def test_one_cause(results):
    assert len(grouped(*results)) == 1


@pytest.mark.parametrize("results", TWO.values(), ids=TWO)
def test_two_causes(results):
    assert len(grouped(*results)) == len(grouped(*results, are_new=True)) == 2


def test_checks_that_one_example_fails_have_one_cause():
    both = failure(clause("a.x"), "default", finding("it is: dtype"), finding("it lies: device"))
    assert len(grouped(both)) == 1


def test_less_joins_findings_that_came_together():
    results = lost_write("a.x"), lost_write("b.x")
    assert (len(grouped(*results)), len(grouped(*results, are_new=True))) == (2, 1)


@pytest.mark.parametrize(("reach", "number"), [(3, 3), (12, 2)])
def test_a_sweeping_cause_takes_in_what_has_no_cause_of_its_own(reach, number):
    direct = [lost_write("write.stores"), *(lost_write(f"c{n}.x") for n in range(reach))]
    found = grouped(*direct, seen("a.x", "it steps: values"), raising("b.x", "OSError: no room"))
    assert len(found) == number
    assert ["b.x"] in found


def test_a_baseline_s_reason_is_the_cause():
    leak, slip = (Known(status="bug", reason=reason) for reason in ("It leaks", "It slips"))
    results = [
        seen("a.x", "it is: values", "n=1", known=leak),
        seen("b.x", "it lies: device", known=leak),
        seen("a.x", "it is: values", "n=2", known=slip),
        seen("a.x", "it is: values", "n=3"),
    ]
    found = {cause.title: len(cause.members) for cause in causes(sightings(results))}
    assert found == {"It leaks": 2, "It slips": 1, "it is: values": 1}


def test_each_finding_is_in_one_cause_whatever_the_order():
    found = sightings({r: None for results in (*ONE.values(), *TWO.values()) for r in results})
    first = causes(found)
    assert sorted(map(str, found)) == sorted(str(m) for cause in first for m in cause.members)
    for seed in range(5):
        assert causes(random.Random(seed).sample(found, len(found))) == first


def test_the_example_is_the_most_ordinary_however_short_the_others_are():
    plain = seen("a.x", "it is: values", "dtype=float32", reproducer="x\n" * 30)
    odd = [
        seen("a.x", "it is: values", "dtype=float32", "empty"),
        seen("a.x", "it is: values", "dtype=float32", "ordinary by read.second"),
        seen("a.x", "it is: values", "dtype=float32", drawn=True),
        seen("a.x", "it is: values", "dtype=bool"),
        seen("a.x", "it is: values", "other=gpu"),
        seen("a.x", "it is: values", "n=2", routes=("lazy", "clone.pickle")),
    ]
    [cause] = causes(sightings([*odd, plain]))
    assert (cause.result, len(cause.members)) == (plain, 7)


def test_causes_are_ranked_by_level_and_then_by_how_ordinary_they_are():
    ranked = [
        seen("e.x", "the process survives: read crashes", kind="nan"),
        seen("d.x", "d: shape"),
        seen("c.x", "c: dtype", kind="0-d"),
        seen("b.x", "b: device", kind="empty"),
        seen("f.x", "f: class", known=Known(status="by-design", reason="It is documented")),
        seen("a.x", "a: values", level=Level.SHOULD),
    ]
    assert [cause.result for cause in causes(sightings(reversed(ranked)))] == ranked


def test_the_basic_clauses_and_their_operations_exist():
    assert BASICS.keys() <= all_clauses().keys()
    assert {name for names in BASICS.values() for name in names} <= OPERATIONS.keys()
