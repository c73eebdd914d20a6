"""Upgrading varspec turns no unchanged framework red, and an old baseline catches what it did."""

import pytest

from varspec.errors import SetupError
from varspec.gate import load_baseline, update_baseline
from varspec.results import Earlier, RouteInfo, Verdict

from .runs import CRASH, ROUTES, SHAPE, VALUES, VALUES_0D, case, edit, finding, judged, red, run

A, B = "write=data", "write=copy"
NEWER = finding("it is stored: values [5-d]", since="1.1")
ROUNDED = "it is stored: values rounded [ordinary]"
SECOND_CRASH = "the process survives: write crashes [nan]"
CHOICE, CORRECTED = {"clause": "write.dtype"}, {"clause": "move.corrected"}


def before(verdict="pass", **fields):
    examples = int(verdict in ("pass", "fail"))
    return (Earlier(before="1.1", verdict=Verdict(verdict), examples=examples, **fields),)


UPGRADES = {
    "a new example fails": (case(A), case(A, NEWER, earlier=before())),
    "a new axis value fails": (case(A), case(B, VALUES, since="1.1")),
    "a new example is blocked": (case(A), case(A, reason="no", blocked=("5-d",), earlier=before())),
    "a substitute is blocked": (
        case(A),
        case(A, reason="no", blocked=("0-d by read.second", "nan by read.b"), earlier=before()),
    ),
    "a substitute fails": (
        case(A),
        case(A, finding("it is stored: values [0-d by read.b]", since="1.1"), earlier=before()),
    ),
    "a new example runs": (case(A, verdict="blocked"), case(A, earlier=before("blocked"))),
    "a new example disagrees": (
        case(A, choice="cast", **CHOICE),
        case(A, choice="cast+refused", earlier=before(choice="cast"), **CHOICE),
    ),
    "a new example crashes": (
        case(A, VALUES),
        case(A, VALUES, finding(CRASH, since="1.1"), verdict="crash", earlier=before("fail")),
    ),
    "a symptom is finer": (case(A, VALUES), case(A, ROUNDED)),
    "a crash hides less": (
        case(A, CRASH, verdict="crash"),
        case(A, VALUES_0D, CRASH, SECOND_CRASH, verdict="crash", examples=3),
    ),
    "blocked examples are named": (case(A, reason="no"), case(A, reason="no", blocked=("nan",))),
    "a clause is corrected": (case(A, VALUES, **CORRECTED), case(A, choice="cast", **CORRECTED)),
}


@pytest.mark.parametrize(("old", "new"), UPGRADES.values(), ids=UPGRADES)
def test_what_is_newer_only_reports_until_a_whole_run_adopts_it(path, old, new):
    update_baseline(path, run(old, spec="1.0"))
    assert red(run(new), path) == []
    assert "Not adopted" in update_baseline(path, run(new, clauses=("*",)))
    assert red(run(new), path) == []
    assert "specification 1.1" in update_baseline(path, run(new))
    assert judged(run(new), path).gate.changes == ()


@pytest.mark.parametrize(
    ("old", "new", "kinds"),
    [
        (case(A), case(A, VALUES, NEWER, earlier=before("fail")), ["new-finding"]),
        (case(A, VALUES), case(A, NEWER, earlier=before()), ["fixed"]),
        (case(A), case(A, ROUNDED), ["new-finding"]),
        (case(A), case(A, earlier=before("blocked")), ["blocked"]),
        (case(A), case(A, VALUES, CRASH, verdict="crash", examples=2), ["new-finding"]),
        (case(A, VALUES, **CORRECTED), case(A, SHAPE, **CORRECTED), ["changed"]),
        (case(A, choice="cast", **CORRECTED), case(A, choice="refused", **CORRECTED), ["choice"]),
    ],
)
def test_an_old_baseline_catches_what_it_caught(path, old, new, kinds):
    update_baseline(path, run(old, spec="1.0"))
    assert red(run(new), path) == kinds


def test_adopting_finer_symptoms_keeps_what_people_wrote(path):
    update_baseline(path, run(case(A, VALUES), spec="1.0"))
    edit(path, '"bug"', '"by-design"')
    update_baseline(path, run(case(A, ROUNDED)))
    (entry,) = load_baseline(path).entries
    assert (entry.known.status, [str(sign) for sign in entry.claims[0].signs]) == (
        "by-design",
        [ROUNDED],
    )


def test_a_route_that_a_bundled_adapter_gained_only_reports_and_ones_own_is_judged(path):
    update_baseline(path, run(case(A), spec="1.0"))
    routes = (*ROUTES[:2], "write.new", *ROUTES[2:])
    marked = {"write.new": RouteInfo(since="1.1")}
    bundled = run(case("write=new", VALUES, since="1.1"), routes=routes, details=marked)
    assert red(bundled, path) == []
    own = run(case("write=new", VALUES), routes=(*ROUTES, "write.new"))
    assert red(own, path) == ["revealed"]


def test_a_record_without_shapes_still_misses_the_examples_of_its_bugs(path):
    update_baseline(path, run(case(A, VALUES_0D), spec="1.0", shapes=None))
    fewer = run(case(A, left_out=("0-d",)), shapes=((3,),))
    assert red(fewer, path, allow_fixed=True) == ["lost"]


@pytest.mark.parametrize(
    ("devices", "found", "kinds"),
    [(("cpu",), None, ["fixed"]), (("cpu:1",), ("cpu", "cpu:1"), []), (("gpu",), None, [])],
)
def test_a_correction_off_the_default_device_excuses_nothing_on_it(path, devices, found, kinds):
    where = {"devices": devices, "found": found}
    update_baseline(path, run(case(A, VALUES, clause="move.keeps"), spec="1.0", **where))
    assert red(run(case(A, clause="move.keeps"), **where), path) == kinds


@pytest.mark.parametrize("outcome", ["revealed", "blocked"])
def test_a_substitute_is_judged_at_once_only_if_the_adapter_has_gained_it(path, outcome):
    def shown_by(route):
        label = f"ordinary by {route}"
        if outcome == "blocked":
            return case(A, reason="no", blocked=(label,), has_broken_route=True, earlier=before())
        return case(A, finding(f"it is stored: values [{label}]", since="1.1"), earlier=before())

    update_baseline(path, run(case(A), spec="1.0"))
    assert red(run(shown_by("write.copy")), path) == []
    assert red(run(shown_by("array.second"), routes=(*ROUTES, "array.second")), path) == [outcome]


def test_a_partial_update_does_not_take_a_gained_routes_finding_out_of_the_gate(path):
    update_baseline(path, run(case(A), spec="1.0"))
    broken = case(
        A, finding("it is stored: values [0-d by array.b]", since="1.1"), earlier=before()
    )
    routes = (*ROUTES, "array.b")
    with pytest.raises(SetupError, match="every case"):
        update_baseline(path, run(broken, routes=routes, clauses=("*",)))
    assert red(run(broken, routes=routes), path) == ["revealed"]
    update_baseline(path, run(broken, routes=routes))
    assert red(run(broken, routes=routes), path) == []


def test_a_substitutes_finding_joins_the_entry_of_the_cases_own_route(path):
    update_baseline(path, run(case(A, VALUES), spec="1.0"))
    edit(path, 'status = "bug"', 'status = "by-design"')
    again = finding(VALUES.replace("]", " by write.copy]"), since="1.1")
    update_baseline(path, run(case(A, VALUES, again)))
    assert [entry.known.status for entry in load_baseline(path).entries] == ["by-design"]
