"""`varspec run`: verdicts, exit statuses, outputs, and the calls that it refuses."""

import json
import os
import re
from contextlib import suppress

import pytest

from varspec.clauses import select
from varspec.results import Profile
from varspec.runner.plan import default_workers
from varspec.runner.scheduling import partition

MANY = "def clone(self, v): return dict(v)"
LOSES_VALUES = "def write(self, v, array): return v"
LOSES_IDENTITY = "def write(self, v, array): return {'value': array}"


def test_results_have_one_order_whatever_the_workers(project):
    project.adapter(MANY)
    runs = [project.run("mine.py", workers) for workers in ("-n0", "-n3")]
    expected = ["write.stores[default]", "write.returns[default]"]
    expected += [*(f"copy.many[n={n}]" for n in range(300)), "move.absent[default]"]
    assert [list(ended.results) for ended in runs] == [expected, expected]
    assert runs[0].verdicts == runs[1].verdicts
    assert [ended.status for ended in runs] == [0, 0]


@pytest.mark.parametrize(
    ("body", "flags", "status"),
    [
        (LOSES_VALUES, [], 1),
        (LOSES_IDENTITY, [], 0),
        (LOSES_IDENTITY, ["--strict"], 1),
        ("def write(self, v, array): return misspelt", [], 3),
        ("pass", ["--clause", "move"], 3),
        ("pass", ["--clause", "write.stores", "--shard", "2/2"], 3),
    ],
    ids=["must", "should", "strict", "error", "unsupported", "empty-shard"],
)
def test_exit_status(project, body, flags, status):
    project.adapter(body)
    ended = project.run("mine.py", "-n0", *flags)
    assert (ended.status, ended.report["complete"]) == (status, status != 3)


def test_every_output_is_written(project):
    project.adapter(LOSES_VALUES)
    outputs = {"--junit": "out/a.xml", "--markdown": "out/a.md", "--html": "out/ü.html"}
    flags = [word for pair in outputs.items() for word in pair]
    ended = project.run("mine.py", *flags, "--repro-dir", "scripts", "--github")
    assert all("write.stores" in (project.folder / f).read_text("utf-8") for f in outputs.values())
    assert list((project.folder / "scripts").glob("write-stores*.py"))
    assert "\n::error" in ended.out


def test_a_baseline_from_its_making_to_a_change_that_is_accepted(project):
    flags = ["mine.py", "-n0", "--clause", "write", "--baseline", "base line.toml"]
    project.adapter(LOSES_VALUES)
    assert project.run(*flags, "--update-baseline").status == 0
    assert project.run(*flags).status == 0
    project.adapter()
    assert project.run(*flags, "--allow-fixed").status == 0
    ended = project.run(*flags)
    accept = "varspec run mine.py --clause write --baseline 'base line.toml' --update-baseline"
    assert (ended.status, ended.report["gate"]["accept"]) == (1, accept)
    assert "  varspec accept " in ended.out
    project.write("red.json", json.dumps(ended.report))
    assert project.varspec("accept", "red.json", *flags[-2:]).status == 0
    assert "[[known]]" not in (project.folder / "base line.toml").read_text("utf-8")
    project.adapter("name = 'other'\nlossy = True\ndef write(self, v, array): open('ran', 'w')")
    assert project.run(*flags, "-n1").is_refusal("toy", "other")
    assert not (project.folder / "ran").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["referense"], ["did you mean 'reference'?"]),
        (["absent"], ["absent_framework", "pip install absent-framework"]),
        (["--clause", "write.store"], ["did you mean 'write.stores'?"]),
        (["--devices", "cuda:0", "-n0"], ["cuda:0", "choose from cpu"]),
        (["--require-device", "cuda", "-n0"], ["no cuda device"]),
        (["--baseline", "none.toml"], ["none.toml"]),
        (["--update-baseline"], ["add --baseline"]),
        (["--html", "."], ["is a folder"]),
        (["--repro-dir", "file"], ["cannot write"]),
        (["--baseline", "file", "--junit", "./file"], ["given twice"]),
        (["--shard", "3/2"], ["K/N"]),
        (["--timeout", "nan"], ["--timeout"]),
    ],
    ids=lambda value: value[0],
)
def test_a_wrong_call_gets_one_line(project, flags, words):
    project.write("file")
    assert project.run(*flags).is_refusal(*words)


def test_workers_that_disagree_on_the_cases_end_the_run(project):
    top = "if os.environ['PYTEST_XDIST_WORKER'] == 'gw0': Toy.clone = lambda self, v: v"
    project.adapter(top=top)
    ended = project.run("mine.py", "-n2")
    assert ended.status == 2
    assert "different cases" in ended.err


def groups_of(*sizes):
    return {f"c{size}": {f"n={n}": [f"c{size}[n={n}]"] for n in range(size)} for size in sizes}


def shards_of(groups, count):
    return [partition(groups, index + 1, count) for index in range(count)]


@pytest.mark.parametrize("count", [1, 4, 7, 500])
def test_shards_are_even_and_cover_every_case_once(count):
    shards = shards_of(groups_of(1, 7, 100, 2, 33), count)
    assert sum(map(len, shards)) == len(set().union(*shards)) == 143
    assert max(map(len, shards)) - min(map(len, shards)) <= 1
    shares = [sum(id.startswith("c100[") for id in part) for part in shards]
    assert max(shares) - min(shares) <= 3


def test_cases_that_share_runs_stay_together():
    bundles = {f"step={n}": [f"law{law}[step={n}]" for law in range(8)] for n in range(20)}
    shards = shards_of({"": bundles, **groups_of(300)}, 4)
    assert sum(part.issuperset(ids) for part in shards for ids in bundles.values()) >= 20 - 3


def test_a_new_case_moves_few_others():
    groups = groups_of(*range(10, 60))
    before = shards_of(groups, 4)
    groups["c30"]["new"] = ["c30[new]"]
    assert sum(len(old - new) for old, new in zip(before, shards_of(groups, 4), strict=True)) <= 9


def test_a_shard_is_the_same_under_any_hash_seed(project):
    project.adapter(MANY)
    seen = []
    for seed, workers in (("1", "-n0"), ("2", "-n2")):
        project.env["PYTHONHASHSEED"] = seed
        seen.append(list(project.run("mine.py", "--shard", "2/3", workers).results))
    assert seen[0] == seen[1]
    assert len(seen[0]) == 101


@pytest.mark.parametrize(
    ("cores", "pattern", "expected"),
    [(1, "*", 1), (2, "*", 2), (64, "*", 8), (64, "write.stores", 1), (64, "sequence", 2)],
)
def test_default_workers(monkeypatch, cores, pattern, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(cores), raising=False)
    assert default_workers(select([pattern]), Profile.GATE) == expected


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a POSIX terminal")
@pytest.mark.parametrize(
    ("variables", "has_bar", "has_colour"),
    [({}, True, True), ({"NO_COLOR": "1"}, True, False), ({"CI": "true"}, False, True)],
)
def test_on_a_terminal(project, variables, has_bar, has_colour):
    project.env |= {"TERM": "xterm-256color", **variables}
    ours, theirs = os.openpty()
    process = project.start(*project.script, "run", stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # its way of ending
        while chunk := terminal.read(4096):
            shown += chunk
    assert project.finish(process).status == 0
    assert (b"Loading reference" in shown, b"Running 4 cases" in shown) == (has_bar, not has_bar)
    assert bool(re.search(rb"\x1b\[(\d+;)*[39]\d[;m]", shown)) == has_colour
