"""What a version adds to a law runs after the rest, and changes nothing that was there."""

from dataclasses import dataclass

import numpy as np
import pytest

from varspec.protocol.adapter import since
from varspec.results import Profile
from varspec.testing import EACH, Since, same
from varspec.testing.execute import Executor

ONES, TWOS = np.ones(2, "float32"), np.full(2, 2, "float32")


@dataclass(frozen=True)
class Number:
    label: str
    since: str = "1.0"
    size = 1
    is_extreme = False


class Numbers:
    def __init__(self, *numbers):
        self.fixed = lambda case: numbers

    def strategy(self, case):
        from hypothesis import strategies

        return strategies.just(Number("drawn"))


def stores(fw):
    v = fw.write(fw.variable(fw.array(ONES)), fw.array(TWOS))
    fw.check("stored", same(fw.read(v), TWOS))


def ages(result):
    return {finding.signature: finding.since for finding in result.findings}


def test_an_example(run):
    def fails(fw, x):
        fw.fail("it", "fails", 1, 2)
        fw.choose(x.label)

    [result] = run(fails, options=["new", "old"], x=Numbers(Number("new", "1.1"), Number("old")))
    assert ages(result) == {"it: fails [old]": "1.0", "it: fails [new]": "1.1"}
    assert (result.examples, result.choice, result.since) == (2, "new+old", "1.0")
    assert [(e.before, e.examples, e.choice) for e in result.earlier] == [("1.1", 1, "old")]


def test_a_check_that_stops_the_example_hides_no_older_one(run):
    def law(fw):
        if fw.at_least("1.1"):
            fw.call(int, "no number")
        fw.fail("old", "fails", 1, 2)

    [result] = run(law)
    assert sorted(ages(result).values()) == ["1.0", "1.1"]
    assert result.examples == 1


def test_a_newer_route_that_no_example_calls_costs_no_second_run(run, boxes):
    class Saving(boxes):
        def module(self, parameters): ...
        def save__a(self, module, folder): ...
        def save__b(self, module, folder): ...
        def restore__a(self, module, folder): ...
        def restore__b(self, module, folder): ...
        @since("1.1")
        def restore__c(self, module, folder): ...

    keys = []
    run(lambda fw: keys.append(fw.case.taken), Saving)
    assert len(keys) == 1


def test_a_drawn_finding_is_as_old_as_its_check(run):
    def law(fw, x):
        if x.label == "drawn":
            fw.fail("old", "fails", 1, 2)
            if fw.at_least("1.1"):
                fw.fail("new", "fails", 1, 2)

    [result] = run(law, executor=Executor(Profile.DEEP), x=Numbers(Number("fixed")))
    assert ages(result) == {"old: fails [drawn]": "1.0", "new: fails [drawn]": "1.1"}


def test_a_value_of_an_axis(run):
    results = run(stores, way=[None, Since("1.1", "new"), "old"])
    assert {r.case: r.since for r in results} == {
        "default": "1.0",
        "way=old": "1.0",
        "way=new": "1.1",
    }
    assert all(not result.earlier for result in results)


def test_a_route_has_cases_of_its_own(run, boxes):
    class Gained(boxes):
        write__lossy = since("1.1")(lambda self, v, array: v)

    results = run(stores, Gained, write=EACH)
    assert [(r.since, r.verdict) for r in results] == [("1.0", "pass"), ("1.1", "fail")]
    [unnamed] = run(stores, Gained)
    assert [(finding.example_class, finding.since) for finding in unnamed.findings] == [
        ("ordinary by write.lossy", "1.1")
    ]
    assert [(earlier.before, earlier.verdict) for earlier in unnamed.earlier] == [("1.1", "pass")]


@pytest.mark.parametrize(("needs", "version"), [([], "1.0"), (["clone"], "1.1")])
def test_an_operation_is_kept_from_the_older_suite(run, boxes, needs, version):
    class Gained(boxes):
        clone = since("1.1")(lambda self, v: self.variable(v.values * 0))

    def law(fw):
        v = fw.variable(fw.array(ONES))
        fw.check("kept", same(fw.read(fw.clone(v) if fw.has("clone") else v), ONES))

    [result] = run(law, Gained, needs=needs)
    assert (result.since, list(ages(result).values())) == (version, ["1.1"])
    assert [earlier.verdict for earlier in result.earlier] == ["pass"] * (not needs)
