"""The Tripy adapter, as far as it goes without a GPU. None of this is a score for Tripy."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pytest

from varspec.protocol.backend import Backend
from varspec.results import Verdict
from varspec.testing.execute import Executor, jobs
from varspec.testing.suite import all_laws

from . import stubs

pytestmark = pytest.mark.skipif(
    find_spec("nvtripy") is None, reason="nvtripy is not installed: run `tox -e tripy`"
)

HOST = "cpu:0"
VALUES = np.arange(6, dtype="float32").reshape(2, 3)


@pytest.fixture(scope="module")
def tripy():
    stubs.install()
    return import_module("varspec.adapters.tripy").Tripy()


def results(tripy, clause):
    executor = Executor()
    return [executor.run(job) for job in jobs(all_laws()[clause], Backend(tripy, [HOST]))]


@pytest.mark.parametrize(
    "clause",
    [
        "create.exact",
        "load.fills-slot",
        "load.keeps-parameter",
        "load.loses-nothing",
        "load.open-slot",
        "load.round-trip",
        "load.stores",
        "load.ties",
        "sequence.value",
        "write.metadata-fits",
        "write.refusal-is-harmless",
        "write.stores",
    ],
)
def test_a_clause_that_needs_no_computation_runs_and_holds(tripy, clause):
    assert {result.verdict for result in results(tripy, clause)} == {Verdict.PASS}


@pytest.mark.parametrize(
    ("clause", "options"),
    [
        ("load.keys", {"refused", "reported"}),
        ("load.open-slot-again", {"fixed"}),
        ("load.other-dtype", {"refused"}),
        ("load.other-shape", {"refused"}),
        ("write.references", {"stale"}),
    ],
)
def test_the_choices_of_modules_are_seen(tripy, clause, options):
    assert {result.choice for result in results(tripy, clause)} == options


def test_a_load_that_stops_halfway_is_found(tripy):
    failed = [r.case for r in results(tripy, "load.all-or-nothing") if r.findings]
    assert failed == ["load=strict,fault=shape", "load=lenient,fault=shape"]


def test_a_result_reports_its_dtype_and_device_before_it_is_computed(tripy):
    v = tripy.defer(tripy.array(VALUES, HOST))
    result = tripy.compute(lambda a, b: a < b, [v, v])
    assert (tripy.dtype(result), tripy.device(result)) == ("bool", "gpu:0")


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(lambda tripy, v: tripy.evaluate(v + v), id="evaluate"),
        pytest.param(lambda tripy, v: tripy.read(v + v), id="read"),
        pytest.param(lambda tripy, v: tripy.move(v, "gpu:0"), id="move"),
        pytest.param(lambda tripy, v: tripy.array_beside(v), id="array_beside"),
    ],
)
def test_a_call_that_needs_a_gpu_gets_as_far_as_the_runtime(tripy, call):
    with pytest.raises(stubs.NeedsGpuError):
        call(tripy, tripy.array(VALUES, HOST))
