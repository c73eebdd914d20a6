"""`--fail-fast` and `--rerun`, which serve someone who is mending a red run."""

from pathlib import Path

import pytest

from varspec.cli._rerun import narrowed
from varspec.gate import obstacle_to_recording
from varspec.report.compliance import compliance
from varspec.report.shards import join
from varspec.results import Change, ChangeKind, Gate, Run
from varspec.runner.plan import Plan

from ..report.builders import STORES, TIES, failure, news, report, result

BROKEN_COPY = """
def clone(self, v):
    return {"value": v["value"] + 1}
"""
LOST_WRITE = """
def write__lost(self, v, array):
    return v
"""


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_fail_fast_is_red_with_the_cases_up_to_the_first_red_one(project, workers):
    project.adapter(BROKEN_COPY)
    ended = project.run("mine.py", workers, "--fail-fast", "--strict")
    assert ended.status == 1
    assert list(ended.verdicts.values()).count("fail") == 1
    assert "only the cases that ran until it was red" in " ".join(ended.out.split())


def test_a_red_gate_is_mended_with_reruns(project):
    project.adapter(LOST_WRITE.replace("return v", "return self.write(v, array)") + BROKEN_COPY)
    gate = ("mine.py", "-n0", "--baseline", "known.toml")
    assert project.run(*gate, "--update-baseline").status == 0
    sound = (project.folder / "mine.py").read_text()
    known = project.run(*gate, "--fail-fast")
    assert (known.status, known.report["run"]["subset"]) == (0, "")

    project.adapter(LOST_WRITE + BROKEN_COPY)
    assert project.varspec("run", *gate, "--fail-fast", "--json", "red.json").status == 1
    again = project.run(*gate, "--rerun", "red.json")
    assert (again.status, again.verdicts) == (1, {"write.stores[write=lost]": "fail"})
    accepted = project.varspec(
        "accept", project.report.rename(project.outside / "a.json"), *gate[2:]
    )
    assert accepted.is_refusal("only the cases that were red before")
    assert project.run("mine.py", "--rerun", "red.json").is_refusal("add --baseline")

    project.write("mine.py", sound)
    mended = project.run(*gate, "--rerun", "red.json")
    assert (mended.status, mended.verdicts) == (0, {"write.stores[write=lost]": "pass"})
    assert "is not shown to conform" in " ".join(mended.out.split())

    project.adapter(BROKEN_COPY)
    gone = project.run(*gate, "--rerun", "red.json")
    assert gone.is_refusal("has no case write.stores[write=lost]")
    lost = project.run(*gate, "--fail-fast")
    assert (lost.status, len(lost.results)) == (1, 1)
    assert "no longer has the route write.lost" in lost.out


@pytest.mark.parametrize("other", ['name = "other"', 'backend = "other"'])
def test_a_run_of_another_subject_is_not_rerun(project, other):
    project.adapter(BROKEN_COPY)
    assert project.varspec("run", "mine.py", "-n0", "--fail-fast", "--json", "red.json").status == 1
    project.adapter(other + BROKEN_COPY)
    refused = project.run("mine.py", "-n0", "--rerun", "red.json")
    assert refused.is_refusal("give the same adapter and backend")


def test_a_rerun_selects_the_clause_of_a_case_that_no_longer_runs():
    broken = failure(STORES)
    lost = Change(kind=ChangeKind.LOST, clause=TIES.id, case="default", message="no longer runs")
    saved = report(broken, gate=Gate(baseline="toy.toml", changes=(*news(broken), lost)))
    plan = narrowed(Plan(adapter="toy", folder=""), saved, Path("red.json"), has_baseline=True)
    assert (plan.clauses, plan.cases) == ((STORES.id, TIES.id), ("write.stores[default]",))


def test_shards_of_which_one_stopped_early_are_no_whole_run():
    whole = report(result(STORES), shard=(1, 2))
    stopped = report(failure(TIES), run=Run(started="", shard=(2, 2), subset="some cases"))
    [joined] = join([(Path("1.json"), whole), (Path("2.json"), stopped)])
    assert "only some cases" in obstacle_to_recording(joined)
    assert "this partial run" in compliance(joined).claim


def test_a_part_of_the_cases_updates_no_baseline(project):
    ended = project.run("--fail-fast", "--baseline", "known.toml", "--update-baseline")
    assert ended.is_refusal("--fail-fast does not go with --update-baseline")
