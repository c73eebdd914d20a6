import io

import pytest
from msgspec.structs import replace
from rich.console import Console

from varspec import gate
from varspec.errors import SetupError
from varspec.report.diff import Diff
from varspec.report.terminal import print_diff
from varspec.results import Known, Profile, Run, Verdict

from .builders import SHAPE, STORES, TIES, failure, finding, report, result

PASS, FAIL = result(STORES, examples=5), failure(STORES)
DRAWN = failure(STORES, "default", finding("it fits: shape", "drawn", drawn=True))
FLAKY = failure(STORES, "default", finding(known=Known(status="flaky", reason="")))
CRASH = failure(STORES, "default", finding("it ends: crash"), verdict=Verdict.CRASH)
BLOCKED = result(STORES, verdict=Verdict.BLOCKED, reason="set-up failed")


def compare(old, new):
    return Diff(old, new, gate.compare(old, new))


PAIRS = {
    "same": (FAIL, FAIL, [], 0),
    "reworded": (FAIL, failure(STORES, "default", finding(message="other", observed="3")), [], 0),
    "regression": (PASS, FAIL, ["new-finding"], 1),
    "of a should": (result(TIES), failure(TIES), ["new-finding"], 1),
    "behind a known one": (
        FAIL,
        failure(STORES, "default", finding(), finding(kind="nan")),
        ["new-finding"],
        1,
    ),
    "fix": (FAIL, PASS, ["fixed"], 0),
    "a crash fixes nothing": (FAIL, CRASH, ["changed"], 1),
    "shown once the crash is fixed": (CRASH, FAIL, ["changed"], 0),
    "shown once unblocked": (BLOCKED, FAIL, ["revealed", "gained"], 0),
    "blocked": (FAIL, BLOCKED, ["blocked"], 1),
    "partly blocked": (PASS, result(STORES, examples=4, reason="set-up failed"), ["blocked"], 1),
    "fewer examples": (PASS, result(STORES, examples=4), ["lost"], 1),
    "unsupported": (PASS, result(STORES, verdict=Verdict.UNSUPPORTED), ["lost"], 1),
    "an error fixes nothing": (FAIL, result(STORES, verdict=Verdict.ERROR), [], 0),
    "choice": (result(SHAPE, choice="refused"), result(SHAPE, choice="adopted"), ["choice"], 0),
    "drawn only now": (PASS, DRAWN, ["revealed"], 0),
    "not drawn again": (DRAWN, PASS, [], 0),
    "flaky": (PASS, FLAKY, ["revealed"], 0),
}


@pytest.mark.parametrize(("old", "new", "kinds", "status"), PAIRS.values(), ids=PAIRS)
def test_a_case_before_and_after(old, new, kinds, status):
    diff = compare(report(old), report(new))
    assert ([change.kind for change in diff.changes], diff.exit_status) == (kinds, status)


def test_a_drawn_finding_is_a_regression_between_deep_runs_of_one_seed():
    deep = Run(started="", profile=Profile.DEEP)
    assert compare(report(PASS, run=deep), report(DRAWN, run=deep)).exit_status == 1


def test_a_case_that_only_the_new_run_has_is_no_regression():
    diff = compare(report(PASS), report(PASS, failure(TIES), result(SHAPE, choice="refused")))
    assert ([c.kind for c in diff.changes], diff.compared) == (["revealed"], 1)
    assert diff.exit_status == 0


@pytest.mark.parametrize(
    ("found", "status"),
    [
        (finding(routes=("variable", "shape")), 1),
        (finding(kind="ordinary by shape", routes=("variable", "shape")), 0),
    ],
)
def test_a_gained_route_excuses_only_the_examples_that_it_adds(found, status):
    old = report(PASS)
    richer = replace(old.adapter, routes=(*old.adapter.routes, "shape"))
    diff = compare(old, report(failure(STORES, "default", found, examples=5), adapter=richer))
    assert ([c.kind for c in diff.changes], diff.exit_status) == (["gained", "revealed"], status)
    console = Console(file=io.StringIO(), width=200)
    print_diff(diff, "", console)
    last = console.file.getvalue().splitlines()[-1]
    assert last.startswith(["PASSED: no regression", "FAILED: 1 possible regression;"][status])


@pytest.mark.parametrize(("old", "status"), [(PASS, 1), (FAIL, 0)])
def test_a_finding_may_be_a_regression_though_its_case_has_been_split(old, status):
    halves = result(STORES, "kind=parameter"), failure(STORES, "kind=variable")
    whole = replace(report().adapter, shapes=())
    diff = compare(report(old, adapter=whole), report(*halves, adapter=whole))
    assert [(c.kind, c.red) for c in diff.changes] == [("revealed", bool(status))]


def test_a_case_that_is_gone_is_a_regression_unless_the_user_left_it_out():
    old = report(PASS, result(TIES, examples=1))
    assert compare(old, report(PASS)).exit_status == 1
    assert compare(old, report(PASS, clauses=(STORES,))).exit_status == 0
    assert compare(old, report(PASS, shard=(1, 2))).exit_status == 0


def test_a_gpu_that_is_gone_is_a_regression_unless_the_user_left_it_out():
    alone = report(PASS)
    both = replace(alone, adapter=replace(alone.adapter, devices=("cpu", "cuda:0")))
    chosen = replace(alone, adapter=replace(alone.adapter, has_chosen_devices=True))
    assert [compare(both, new).exit_status for new in (alone, chosen)] == [1, 0]


def test_what_a_newer_suite_finds_is_no_regression():
    newer = failure(
        STORES, "default", finding("it holds: values rounded"), finding(kind="5-d", since="1.1")
    )
    assert compare(report(FAIL), report(newer, spec_version="1.1")).exit_status == 0
    assert compare(report(newer, spec_version="1.1"), report(FAIL)).changes == []


@pytest.mark.parametrize("loss", [{"routes": ("variable",)}, {"dtypes": {"cpu": ()}}])
def test_a_lost_capability_is_a_regression(loss):
    old = report(PASS, adapter=replace(report().adapter, dtypes={"cpu": ("float16",)}))
    new = replace(old, adapter=replace(old.adapter, **loss))
    assert (compare(old, new).exit_status, compare(new, old).exit_status) == (1, 0)


def test_no_regression_is_not_claimed_without_evidence():
    assert compare(report(PASS), report(PASS, complete=False)).exit_status == 3
    assert compare(report(PASS), report(result(TIES), clauses=(TIES,))).exit_status == 3
    assert compare(report(PASS), report(FAIL, complete=False)).exit_status == 1
    stopped = report(FAIL, run=Run(started="", subset="the cases that ran until it was red"))
    assert compare(report(FAIL, result(TIES)), stopped).exit_status == 3


def test_two_frameworks_are_not_diffed():
    with pytest.raises(SetupError, match="different adapters, toy and other"):
        compare(report(PASS), report(PASS, name="other"))
