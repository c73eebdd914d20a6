"""On lossy storage, rounding breaches nothing, and no tolerance hides a lost write."""

import numpy as np
import pytest

from varspec.adapters.reference import Reference
from varspec.protocol.backend import Backend
from varspec.results import Verdict
from varspec.testing.execute import Executor, jobs
from varspec.testing.suite import all_laws

from .running import describe, failure_of


def quantised(values, levels=7.5):
    """As in symmetric schemes, no array is a fixed point: each pass shrinks the largest value."""
    if values.dtype.kind != "f":
        return values
    scale = np.abs(values).max() / levels or 1
    steps = np.clip(np.round(values / scale), -levels, int(levels))
    return np.asarray(steps * scale, values.dtype)


class Rounding(Reference):
    devices = ("cpu", "strict:1")
    dtypes = ("float32",)
    lossy = True

    def array(self, values, device):
        return super().array(quantised(values), device)


class Undeclared(Rounding):
    lossy = False


class LosingWrites(Rounding):
    def write__assign(self, v, array):
        return v


class RoundingTwice(Rounding):
    def write__assign(self, v, array):
        return v.assign(self.array(self.to_numpy(array), self.device(v)))


class DriftingCopies(Rounding):
    def clone__deepcopy(self, v):
        return super().clone__deepcopy(v).assign(self.array(self.read(v), self.device(v)))


class DriftingMoves(Rounding):
    def move__move(self, v, device):
        return super().move__move(v, device).assign(self.array(self.read(v), device))


class DriftingParameters(Rounding):
    def parameter(self, array, requires_grad, name):
        again = self.array(self.to_numpy(array), self.array_device(array))
        return super().parameter(again, requires_grad, name)


class RoundingOnlyAtFirst(Rounding):
    def array(self, values, device):
        return Reference.array(self, values, device)

    def variable(self, array, requires_grad, name):
        rounded = super().array(self.to_numpy(array), self.array_device(array))
        return super().variable(rounded, requires_grad, name)


class LosingUpdates(Rounding):
    def add_to(self, v, array):
        return v


class HoldingNothing(Rounding):
    def array(self, values, device):
        return super().array(values * 0, device)


class SubtractingForAdding(Rounding):
    def array(self, values, device):
        return Reference.array(self, quantised(values, 127.5), device)

    def add_to(self, v, array):
        return self.subtract_from(v, array)


def results(adapter, clause):
    executor = Executor()
    return (executor.run(job) for job in jobs(all_laws()[clause], Backend(adapter())))


@pytest.mark.parametrize(
    "clause", ["create.exact", "write.own-value", "move.keeps", "clone.independent"]
)
def test_rounding_breaches_nothing_once_it_is_declared(clause):
    assert any(result.findings for result in results(Undeclared, clause))
    for result in results(Rounding, clause):
        assert result.verdict is Verdict.PASS, describe(result)


@pytest.mark.parametrize(
    ("adapter", "clause"),
    [
        (LosingWrites, "write.stores"),
        (RoundingTwice, "write.stores"),
        (RoundingOnlyAtFirst, "write.stores"),
        (LosingUpdates, "update.result"),
        (DriftingCopies, "clone.keeps"),
        (DriftingMoves, "move.keeps"),
        (DriftingParameters, "create.exact"),
        (HoldingNothing, "create.exact"),
        (SubtractingForAdding, "update.result"),
    ],
)
def test_a_fault_is_found_however_small_and_its_reproducer_shows_it(adapter, clause):
    finding = next(f for result in results(adapter, clause) for f in result.findings)
    assert isinstance(failure_of(finding.reproducer), AssertionError)


def test_a_lost_write_is_told_from_other_wrong_values():
    finding = next(f for result in results(LosingWrites, "write.stores") for f in result.findings)
    assert finding.symptom.endswith("values unchanged")
