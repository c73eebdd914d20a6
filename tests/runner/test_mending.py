"""`--fail-fast` and `--rerun`, which serve someone who is mending a red run."""

import pytest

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
    assert "only the cases up to the first red one" in " ".join(ended.out.split())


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


def test_a_part_of_the_cases_updates_no_baseline(project):
    ended = project.run("--fail-fast", "--baseline", "known.toml", "--update-baseline")
    assert ended.is_refusal("--fail-fast does not go with --update-baseline")
