"""A baseline is reviewed in a diff: its lines are short, and its reasons are true."""

from pathlib import Path

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from varspec.causes import causes, sightings
from varspec.gate import comments, load_baseline, update_baseline
from varspec.gate.layout import laid_out

from .runs import OPTIONS, SHAPE, VALUES, VALUES_0D, case, chose, edit, finding, judged, red, run

ROOT = Path(__file__).parents[2]
BUNDLED = [*ROOT.glob("adapters/baselines/*.toml"), *ROOT.glob("examples/*/baseline.toml")]
LONGEST = 160
A, B = "write=data", "write=copy"


def long_lines(text):
    return [line for line in text.splitlines() if len(line) > LONGEST]


def reasons(path):
    return [entry.known.reason for entry in load_baseline(path).entries]


def test_no_line_of_a_bundled_baseline_is_long():
    assert BUNDLED
    assert [path.name for path in BUNDLED if long_lines(path.read_text("utf-8"))] == []


def test_no_line_that_an_update_writes_is_long(path):
    ids = [f"write=a_route_with_a_long_name_{number}" for number in range(24)]
    classes = [f"a class of example {number}" for number in range(12)]
    label = 'a "long" check ' * 12
    findings = [finding(f"{label}: values [{name}]", observed="1, " * 90) for name in classes]
    blocked = {"clause": "move.keeps", "reason": "set-up failed", "blocked": tuple(classes)}
    report = run(
        *(case(id, *findings[: n % 2 * 12]) for n, id in enumerate(ids)),
        *(chose(id, OPTIONS[n % 3]) for n, id in enumerate(ids)),
        *(
            case(id, **blocked) if n % 2 else case(id, clause="move.keeps")
            for n, id in enumerate(ids)
        ),
    )
    update_baseline(path, report)
    assert (long_lines(path.read_text()), red(report, path)) == ([], [])
    assert "up to date" in update_baseline(path, report)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([" ", " " * 120, '"""', "\\", "\n", "\x1b", "é|", "x" * 170])))
def test_a_text_reads_back_the_same_however_it_is_broken(pieces):
    text = f"reason = {laid_out(''.join(pieces), 9)}"
    assert (tomlkit.parse(text)["reason"], long_lines(text)) == ("".join(pieces), [])


@pytest.mark.parametrize("lost", range(20, 25, 2))
def test_a_lost_route_changes_one_line(path, lost):
    routes = [f"write.route{number}" for number in range(60)]
    update_baseline(path, run(routes=tuple(routes)))
    before = set(path.read_text().splitlines())
    del routes[lost]
    update_baseline(path, run(routes=tuple(routes)))
    assert len(set(path.read_text().splitlines()) - before) == 1


def test_each_part_has_its_comment_once_whatever_entries_come_and_go(path):
    rest = chose(A, "cast"), case(A, clause="move.keeps", verdict="blocked")
    for findings in ([VALUES], [], [SHAPE]):
        update_baseline(path, run(case(A, *findings), *rest))
    parts = comments.TOP, comments.RUNNER, comments.CHOICES, comments.NOT_RUN, comments.KNOWN
    assert list(map(path.read_text().count, parts)) == [1] * len(parts)


def test_a_new_baseline_has_an_entry_for_each_cause_and_the_worst_first(path):
    report = run(
        case(A, "it is tidy: name [ordinary]", clause="write.tidy"),
        case(A, VALUES, VALUES_0D),
        case(B, VALUES),
        case(A, "it stays: device [ordinary]", clause="move.keeps"),
    )
    update_baseline(path, report)
    found = causes(sightings(report.results))
    entries = load_baseline(path).entries
    assert [{c.clause for c in entry.claims} for entry in entries] == [{*c.clauses} for c in found]
    assert len(causes(sightings(judged(report, path).results))) == len(found)


SEEN = finding(VALUES, expected="1", observed="2"), finding(VALUES_0D, expected="3", observed="4")


def test_a_generated_reason_follows_its_entry_and_not_the_values(path):
    update_baseline(path, run(case(A, *SEEN)))
    assert reasons(path) == [f"{SEEN[0].summary}: expected 1, observed 2"]
    garbage = finding(VALUES, expected="1", observed="7")
    assert "up to date" in update_baseline(path, run(case(A, garbage, SEEN[1])))
    assert "Review the status and reason of 1 entry" in update_baseline(path, run(case(A, SEEN[1])))
    assert reasons(path) == [f"{SEEN[1].summary}: expected 3, observed 4"]


def test_a_generated_reason_does_not_outlive_its_finding_where_only_other_runners_fail(path):
    update_baseline(path, run(case(A, *SEEN), backend="jax"))
    update_baseline(path, run(case(A, SEEN[1]), backend="torch"))
    update_baseline(path, run(case(A), backend="jax"))
    assert reasons(path) == [SEEN[1].summary]


@pytest.mark.parametrize("change", [("observed 2", "observed 2, as we know"), ("generated =", "#")])
def test_a_persons_reason_is_never_touched(path, change):
    update_baseline(path, run(case(A, *SEEN)))
    edit(path, *change)
    theirs = reasons(path)
    update_baseline(path, run(case(A, SEEN[1])))
    assert reasons(path) == theirs
