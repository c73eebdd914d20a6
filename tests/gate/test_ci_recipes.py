"""Runs the action's shell steps and the bisect recipe, on a toy framework."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from varspec.gate import load_baseline

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"] if "run" in step}
ENVIRONMENT = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONDONTWRITEBYTECODE": "1",  # versions of toy.py are written within the same second
}
ONE_CLAUSE = "--clause write.stores -n 0"
GOOD = """\
import numpy as np
from varspec import Adapter

class Toy(Adapter):
    def array(self, values): return np.array(values)
    def variable(self, array): return [array]
    def read(self, v): return v[0].copy()
    def shape(self, v): return v[0].shape
    def dtype(self, v): return v[0].dtype.name
    def write(self, v, array):
        v[0] = array.copy()
        return v
"""
BAD = GOOD.replace("v[0] = array.copy()", "pass")

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")


def sh(command, folder, **variables):
    environment = ENVIRONMENT | variables
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    (folder / "toy.py").write_text(GOOD)
    update = f"varspec run toy.py {ONE_CLAUSE} --baseline known.toml --update-baseline"
    done = sh(update.split(), folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


@pytest.fixture
def project(recorded, tmp_path):
    return Path(shutil.copytree(recorded, tmp_path / "my project"))


def run_step(id, folder, **given):
    """As GitHub runs a composite step. Gives the process, its outputs and its summary."""
    inputs = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()} | given
    variables = {
        name: re.sub(r"\$\{\{ inputs\.([\w-]+) }}", lambda found: inputs[found[1]], value)
        for name, value in STEPS[id]["env"].items()
    }
    files = {name: folder.parent / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    for name, file in files.items():
        file.write_text("")
        variables[name] = str(file)
    variables |= {"RUNNER_TEMP": str(folder.parent), "GITHUB_ACTION_PATH": str(ROOT)}
    bash = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[id]["run"]]
    done = sh(bash, folder, **variables)
    outputs, summary = (file.read_text("utf-8") for file in files.values())
    return done, dict(line.split("=", 1) for line in outputs.splitlines()), summary


def test_the_action_is_green_and_then_red_on_a_regression(project):
    name = "a $(touch expanded) b.toml"
    (project / "known.toml").rename(project / name)
    inputs = {"adapter": "toy.py", "baseline": name, "args": "--clause 'write.store[s]'\n-n 0"}
    done, outputs, _ = run_step("gate", project, **inputs, **{"allow-fixed": "true"})
    assert (done.returncode, outputs["exit-status"]) == (0, "0"), done.stderr
    assert "::error" not in done.stdout

    (project / "toy.py").write_text(BAD)
    done, outputs, summary = run_step("gate", project, **inputs)
    assert (done.returncode, outputs["exit-status"]) == (1, "1")
    assert re.search(r"^::error .*write\.stores", done.stdout, re.M)
    assert "write.stores" in summary
    assert "`varspec accept`" in summary
    assert re.search(r"varspec accept \S+report\.json'? --baseline ", done.stdout)
    assert list(Path(outputs["results"], "reproducers").glob("*.py"))
    assert {file.name for file in project.iterdir()} == {"toy.py", name}


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"adapter": ""}, "adapter is empty"),
        ({"allow-fixed": "yes"}, "neither true nor false"),
        ({"args": "--clause 'write"}, "close its quotes"),
        ({"baseline": "absent.toml"}, "no such baseline"),
        ({"args": "--help"}, "nothing was judged"),
        ({"python": "./lacks-varspec"}, "nothing was judged"),
    ],
)
def test_the_action_names_a_wrong_input(project, inputs, cause):
    (project / "lacks-varspec").write_text('#!/bin/sh\n[ "$1" != -m ]\n')
    (project / "lacks-varspec").chmod(0o755)
    done, outputs, _ = run_step("gate", project, **{"adapter": "toy.py"} | inputs)
    assert (done.returncode, outputs["exit-status"]) == (2, "2")
    assert cause in done.stdout + done.stderr


def test_the_action_installs_itself_into_the_given_python(project):
    python = project / "python"
    python.write_text('#!/bin/sh\necho "$@"\n')
    python.chmod(0o755)
    done, _, _ = run_step("install", project, python=str(python))
    assert re.fullmatch(rf"-m pip install .* {re.escape(str(ROOT))}\n", done.stdout)


@pytest.mark.parametrize("name", ["examples/ci/github.yml", "varspec/kit/templates/workflow.yml"])
def test_a_workflow_reports_its_check_for_every_pull_request_and_in_a_merge_queue(name):
    workflow = yaml.safe_load((ROOT / name).read_text("utf-8"))
    assert workflow[True] == {"pull_request": None, "merge_group": None}  # YAML 1.1's `on`
    assert not {"if", "needs"} & workflow["jobs"]["gate"].keys()


def test_the_gitlab_job_starts_no_pipeline_of_its_own():
    [job] = yaml.safe_load((ROOT / "examples/ci/gitlab.yml").read_text("utf-8")).values()
    assert not {"rules", "only", "except", "allow_failure"} & job.keys()


def test_no_input_is_pasted_into_a_script():
    assert not any("${{" in step["run"] for step in STEPS.values())


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_actionlint_accepts_the_example_workflow_with_this_action(tmp_path):
    # actionlint reads an action only where a workflow uses it by path, and lints no step of it.
    workflow = (ROOT / "examples/ci/github.yml").read_text().replace("OWNER/varspec@REF", "./")
    workflow = yaml.safe_load(workflow.replace("\non:", "\n'on':"))
    scripts = [{"shell": "bash", "run": step["run"]} for step in STEPS.values()]
    workflow["jobs"]["gate"]["steps"] += scripts
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".github/workflows/gate.yml").write_text(yaml.safe_dump(workflow))
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    done = sh(["actionlint"], tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_bisect_finds_the_regression_and_skips_a_commit_that_does_not_import(project):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        done = sh(["git", *identity, *arguments], project, GIT_CONFIG_GLOBAL=os.devnull)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    git("init")
    broken = "raise ImportError\n"
    for n, source in enumerate([GOOD, broken, broken, GOOD, BAD, BAD]):
        (project / "toy.py").write_text(f"{source}# {n}\n")
        git("add", "toy.py")
        git("commit", "-m", f"commit {n}")
    git("bisect", "start", "HEAD", "HEAD~5")
    arguments = f"toy.py {ONE_CLAUSE} --baseline known.toml --allow-fixed".split()
    git("bisect", "run", str(ROOT / "examples/ci/bisect.sh"), *arguments)
    log = git("bisect", "log")
    assert "git bisect skip" in log
    assert re.search(r"first .?bad.? commit: .* commit 4$", log, re.M)


@pytest.mark.parametrize("name", ["github.yml", "gitlab.yml", "bisect.sh"])
def test_the_manual_shows_the_recipes_as_they_are(name):
    recipe = (ROOT / "examples/ci" / name).read_text("utf-8")
    assert recipe in (ROOT / "docs/gate.md").read_text("utf-8")


def test_the_manuals_baseline_loads(tmp_path):
    manual = (ROOT / "docs/baselines.md").read_text("utf-8")
    (tmp_path / "a.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.S)[1])
    assert load_baseline(tmp_path / "a.toml").entries
