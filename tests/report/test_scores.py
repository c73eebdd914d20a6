import pytest

from varspec.report import axes
from varspec.report.breaches import breaches
from varspec.report.scores import Status, outcomes, score
from varspec.results import Level, Verdict

from .builders import FITS, STORES, TIES, failure, finding, report, result


@pytest.mark.parametrize(
    ("verdicts", "status", "holds"),
    [
        ("pass pass", Status.PASS, True),
        ("pass unsupported blocked", Status.PASS, True),
        ("pass fail", Status.FAIL, False),
        ("pass crash", Status.FAIL, False),
        ("pass timeout", Status.FAIL, False),
        ("error fail", Status.FAIL, False),
        ("pass error", Status.ERROR, None),
        ("blocked unsupported", Status.BLOCKED, False),
        ("unsupported", Status.UNSUPPORTED, None),
        ("", Status.NOT_RUN, None),
    ],
)
def test_a_clause_is_judged_over_its_cases(verdicts, status, holds):
    results = [result(STORES, f"n={n}", Verdict(v)) for n, v in enumerate(verdicts.split())]
    [outcome] = outcomes(report(*results, clauses=(STORES,)))
    assert (outcome.status, outcome.holds) == (status, holds)


@pytest.mark.parametrize(
    ("checked", "expected"),
    [
        (Verdict.PASS, "1 of 1 MUST, 1 of 1 applicable"),
        (Verdict.FAIL, "0 of 1 MUST, 1 of 1 applicable"),
        (Verdict.UNSUPPORTED, "0 of 0 MUST, 0 of 1 applicable"),
    ],
)
def test_a_breach_on_a_raw_route_leaves_the_must_to_the_other_routes(checked, expected):
    raw = failure(FITS, "write=data", level=Level.SHOULD)
    judged = outcomes(report(raw, result(FITS, "write=copy", checked), clauses=(FITS,)))
    assert str(score(judged, Level.MUST)) == expected


def test_a_small_adapter_cannot_look_complete():
    judged = outcomes(report(result(STORES), result(FITS, verdict=Verdict.UNSUPPORTED)))
    assert str(score(judged, Level.MUST)) == "1 of 1 MUST, 1 of 2 applicable"


def test_musts_come_first_each_on_its_smallest_example():
    large, small = finding(kind="large", size=9), finding(kind="small", size=1)
    raw = failure(FITS, "write=data", finding(kind="raw", size=0), level=Level.SHOULD)
    results = [failure(TIES), raw, failure(FITS, "write=a", large), failure(FITS, "write=b", small)]
    first, second = breaches(outcomes(report(*results, clauses=(TIES, FITS))))
    assert (first.clause, first.cause.level, second.clause) == (FITS, Level.MUST, TIES)
    assert first.cause.finding == small


GRID = [f"write={w},dtype={d}" for w in "abc" for d in ("f2", "f4")]


@pytest.mark.parametrize(
    ("cases", "among", "expected"),
    [
        (GRID[:2], GRID, "write=a"),
        (GRID[:4], GRID, "write=a|b"),
        (GRID[:1], GRID, "write=a, dtype=f2"),
        (GRID, GRID, ""),
        (["default"], ["default", "write=a"], ""),
        (["shape=(1,2),n=1"], ["shape=(1,2),n=1", "shape=(3,),n=1"], "shape=(1,2)"),
    ],
)
def test_what_cases_share(cases, among, expected):
    assert axes.shared(cases, among) == expected
