"""Which runs form a history, and what counts as a change in one."""

import pytest
from msgspec.structs import replace

from varspec.report.history import histories
from varspec.report.matrix import Matrix
from varspec.results import Verdict

from .builders import SHAPE, STORES, failure, finding, report, result


def release(version, *results, **traits):
    run = report(*results, version=version)
    return replace(run, adapter=replace(run.adapter, **traits))


def series(*runs):
    return {h.name: [c.release for c in h.releases] for h in histories(Matrix.of(runs))}


def steps(*runs):
    [history] = histories(Matrix.of(runs))
    return [str(step) for step in history.steps.values()]


def test_releases_are_in_the_order_of_their_versions_and_else_as_given():
    versions = ["0.10.0", "0.10.0rc1", "0.9.1+cpu"]
    assert series(*map(release, versions)) == {"toy": versions[::-1]}
    assert series(release("nightly"), release("2"), release("1")) == {"toy": ["nightly", "2", "1"]}
    assert series(release("1", commit="b"), release("1", commit="a")) == {"toy": ["1 b", "1 a"]}


def test_backends_and_devices_are_no_releases():
    assert not series(release("1", backend="a"), release("2", backend="b"))
    assert not series(release("1"), release("1", devices=("gpu",)))
    found = series(release("1"), release("1", devices=("gpu",)), release("2"))
    assert found == {"toy (cpu, linux, gate)": ["1", "2"]}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ([result(STORES)], [failure(STORES)], "broken in 1 case"),
        ([failure(STORES)], [result(STORES)], "mended in 1 case"),
        ([failure(STORES)], [failure(STORES)], None),
        (
            [failure(STORES)],
            [failure(STORES, "default", finding("it exists: missing"))],
            "fails differently in 1 case",
        ),
        (
            [failure(STORES, "n=1"), result(STORES, "n=2")],
            [result(STORES, "n=1"), failure(STORES, "n=2")],
            "broken in 1 case, partly mended in 1 case",
        ),
        (
            [result(STORES), failure(STORES, "write=gone")],
            [result(STORES)],
            "tested differently",
        ),
        (
            [failure(STORES)],
            [result(STORES, verdict=Verdict.BLOCKED)],
            "tested differently in 1 case",
        ),
        (
            [failure(STORES)],
            [result(STORES, left_out=("ordinary",))],
            "tested differently in 1 case",
        ),
        (
            [result(SHAPE, choice="refused")],
            [result(SHAPE, choice="adopted")],
            "chosen differently in 1 case",
        ),
    ],
)
def test_only_a_case_that_both_releases_ran_is_broken_or_mended(old, new, said):
    assert steps(release("1", *old), release("2", *new)) == [said] * bool(said)


def test_a_finding_that_the_older_run_did_not_look_for_breaks_nothing():
    drawn = failure(STORES, "default", finding(drawn=True))
    [said] = steps(release("1", result(STORES)), release("2", drawn))
    assert said.startswith("tested differently")


def test_a_release_names_the_routes_that_it_lost():
    runs = release("1", result(STORES)), release("2", result(STORES), routes=("variable",))
    [history] = histories(Matrix.of(runs))
    [lost] = history.offers["toy-2"]
    assert "write.data" in lost


def test_a_release_that_left_the_clause_out_is_passed_over():
    runs = release("1", result(STORES)), release("2"), release("3", failure(STORES))
    [history] = histories(Matrix.of(runs))
    [((_, slug), step)] = history.steps.items()
    assert (step.since.release, slug) == ("1", "toy-3")
