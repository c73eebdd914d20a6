"""A law that is spared its steps by its twin ends as it does alone."""

import numpy as np
import pytest
from msgspec.structs import replace

from varspec.protocol.backend import Backend
from varspec.testing.execute import Executor, jobs
from varspec.testing.suite import all_laws

from .running import Reference

TWINS = {
    "layout.not-refused": "layout.values",
    "compile.transformed-write-allowed": "compile.transformed-write",
}


class Refusing(Reference):
    """It has something for each clause to report, and a substitute for both twins."""

    def write__picky(self, v, array):
        if self.has_layout(v):
            np.zeros(2).sum(axis=5)
        v.assign(array)
        return v

    def transform__picky(self, procedure, variables, array):
        before = [v.numpy().copy() for v in variables]
        result = procedure(*variables, array)
        if any((v.numpy() != was).any() for v, was in zip(variables, before, strict=True)):
            np.zeros(2).sum(axis=5)
        return result

    def parameter__second(self, array):
        return self.parameter(array, requires_grad=True, name=None)


def outcome(asker, *earlier):
    """The results of the clause after these others, and how many calls it made."""
    calls, backend = [], Backend(Refusing(), ["cpu"])
    executor = Executor(before_call=calls.append)
    for clause in (*earlier, asker):
        calls.clear()
        results = [replace(executor.run(j), seconds=0) for j in jobs(all_laws()[clause], backend)]
    return results, len(calls)


@pytest.mark.parametrize("asker", TWINS)
def test_it_has_the_same_results_with_fewer_calls(asker):
    (alone, all_calls), (spared, calls) = outcome(asker), outcome(asker, TWINS[asker])
    assert any(result.findings or result.choice == "refused" for result in alone)
    assert spared == alone
    assert calls < all_calls


def test_these_are_all_the_twins():
    assert {id for id, law in all_laws().items() if law.has_twin} == {*TWINS, *TWINS.values()}
