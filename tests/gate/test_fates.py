"""Neither the gate nor a diff says "fixed" or "new" of what it has not seen on both sides."""

import pytest

from varspec.gate import compare, update_baseline
from varspec.results import RouteInfo

from .runs import ROUTES, SHAPE, VALUES, VALUES_0D, case, edit, finding, judged, red, run

A = "write=data"
ABSENT = "it is stored: absent [ordinary]"
OTHER = "the flag stays: flag [ordinary]"
RAISES = "the call succeeds: read raises ValueError [ordinary]"
SUBSTITUTE = "it is stored: values [0-d by write.copy]"
NO_0D = {"reason": "set-up failed", "blocked": ("0-d",), "left_out": ("0-d",)}
SOME_0D = {"reason": "set-up failed", "blocked": ("0-d",)}
WITH_FLAG = {"routes": (*ROUTES, "requires_grad")}
BY_FLAG = finding(OTHER, routes=("variable", "requires_grad"))
WITH_OPTION = {"details": {"variable": RouteInfo(options=("requires_grad",))}}


def one(*findings, adapter=None, **more):
    return run(case(A, *findings, **more), **adapter or {})


STEPS = {
    "a fix": (one(VALUES), one(), ["fixed"]),
    "a fix beside another check": (one(VALUES, OTHER), one(OTHER), ["fixed"]),
    "a regression beside another check": (one(OTHER), one(VALUES, OTHER), ["new-finding"]),
    "a wrong value becomes none": (one(VALUES), one(ABSENT), ["changed"]),
    "an exception comes first": (one(VALUES, VALUES_0D), one(RAISES), ["changed"]),
    "an exception goes": (one(RAISES), one(VALUES), ["changed"]),
    "an exception may now come earlier": (one(VALUES, RAISES), one(RAISES), ["changed"]),
    "an exception may now come later": (one(RAISES), one(VALUES, RAISES), ["changed"]),
    "an exception on other examples": (one(VALUES_0D, RAISES), one(RAISES), ["fixed"]),
    "the check still fails": (one(VALUES, SHAPE), one(SHAPE), ["changed"]),
    "a case runs again, and fails": (one(verdict="blocked"), one(VALUES), ["revealed", "gained"]),
    "examples run again, and fail": (one(**NO_0D), one(VALUES_0D), ["revealed", "gained"]),
    "other examples fail": (one(**NO_0D), one(VALUES, **NO_0D), ["new-finding"]),
    "its examples are blocked": (one(VALUES_0D), one(**NO_0D), ["blocked"]),
    "they may be blocked": (one(VALUES_0D, **SOME_0D), one(**SOME_0D), ["changed"]),
    "a substitute is never reached": (one(SUBSTITUTE), one(left_out=("0-d",)), []),
    "a substitute is lost": (one(SUBSTITUTE), one(adapter={"routes": ROUTES[:-1]}), ["lost"]),
    "a route on its way is lost": (one(BY_FLAG, adapter=WITH_FLAG), one(), ["lost", "lost"]),
    "a route on its way is gained": (
        one(),
        one(BY_FLAG, adapter=WITH_FLAG),
        ["gained", "revealed"],
    ),
    "another route is gained": (one(), one(VALUES, adapter=WITH_FLAG), ["gained", "new-finding"]),
    "its set-up lost an option": (one(VALUES, adapter=WITH_OPTION), one(), ["lost", "lost"]),
}


@pytest.mark.parametrize(("old", "new", "kinds"), STEPS.values(), ids=STEPS)
def test_what_became_of_a_finding(path, old, new, kinds):
    update_baseline(path, old)
    assert [change.kind for change in judged(new, path).gate.changes] == kinds
    assert [change.kind for change in compare(old, new)] == kinds
    update_baseline(path, new)
    assert red(new, path) == []


def test_a_changed_case_is_one_item_with_before_and_after(path):
    update_baseline(path, one(VALUES))
    [change] = judged(one(ABSENT), path).gate.changes
    assert (change.before, change.signature) == ((VALUES,), ABSENT)
    assert 'was "it is stored: values", and is now "it is stored: absent"' in change.message


def test_a_fix_of_some_examples_names_them(path):
    update_baseline(path, one(VALUES, VALUES_0D))
    [change] = judged(one(VALUES), path).gate.changes
    assert change.message == "no longer seen on 0-d: it is stored: values"


def test_a_change_says_what_went_wrong_and_not_what_was_checked(path):
    update_baseline(path, one("it holds what was written: values unchanged [ordinary]"))
    wrong = "The variable does not hold what was written to it: the old values stay"
    [fixed], [changed] = (judged(new, path).gate.changes for new in (one(), one(VALUES)))
    assert fixed.message == f"no longer seen: {wrong}"
    assert changed.message.startswith(f'still fails: it was "{wrong}", and is now')


def test_allow_fixed_excuses_a_changed_case_only_if_nothing_is_added(path):
    update_baseline(path, one(VALUES, RAISES))
    assert red(one(RAISES), path, allow_fixed=True) == []
    assert red(one(OTHER, RAISES), path, allow_fixed=True) == ["changed"]


def test_a_saved_run_knows_that_a_lost_route_had_no_part_in_a_finding(path):
    old = one(finding(VALUES, routes=("variable", "write.data")), adapter=WITH_FLAG)
    assert [change.kind for change in compare(old, one())] == ["lost", "fixed"]


@pytest.mark.parametrize(
    ("old", "new", "is_regression"),
    [([RAISES], [VALUES], False), ([VALUES], [RAISES], True), ([RAISES], [VALUES, RAISES], True)],
)
def test_to_get_past_an_exception_is_no_regression(path, old, new, is_regression):
    assert [change.red for change in compare(one(*old), one(*new))] == [is_regression]


@pytest.mark.parametrize("gap", [{"verdict": "blocked", "reason": "set-up failed"}, NO_0D])
def test_a_pattern_that_spans_a_case_which_did_not_run_is_not_fixed_there(path, gap):
    others = [case("write=copy", VALUES_0D), case("write=assign", VALUES_0D)]
    update_baseline(path, run(case(A, **gap), *others))
    edit(path, 'cases = "write=assign|copy"', 'cases = "*"')
    changes = judged(run(case(A), *others), path).gate.changes
    assert [change.signature for change in changes if change.red] == [""]
