"""No value from the environment, home folder or command for a CI service gets out."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec import structs

from varspec.cli import main
from varspec.report import json
from varspec.report.annotations import annotations
from varspec.report.describe import describe_result
from varspec.report.reading import read_report
from varspec.results import AdapterInfo, Gate

from .builders import STORES, failure, filled_with, finding, report, summary

TOKEN = "hf_Zq81xwLm04RtY7"
COMMANDS = (
    "##[error]a ###[group]b ##vso[task.complete]c ##teamcity[buildStatus]d 1.0::error::e "
    "\x1b[0Ksection_start:1:f\r\x1b[0K\n \xa0::stop-commands::g\n--- h"
)
OBEYED = re.compile(r"##\w*\[|::(error|stop-commands)::|section_start:|\x1b|\r|^--- ", re.M)
FRAMEWORK = """
import os
def login():
    raise RuntimeError(f"{os.getenv('HF_TOKEN')} is not in {os.getenv('HOME')}/key ##[error]")
"""
ADAPTER = """
import os
import numpy as np
from hub import login
from varspec import Adapter

class Toy(Adapter):
    framework_version = "1 ::error::x " + os.environ["HF_TOKEN"]
    missing_devices = {"cuda": "no " + os.path.expanduser("~/lib/cuda.so")}
    token = os.environ["HF_TOKEN"]
    def array(self, values): return np.array(values)
    def variable(self, array): return [array, self.token]
    def read(self, v): return v[0].copy()
    def shape(self, v): return v[0].shape
    def dtype(self, v): return v[0].dtype.name
    def write(self, v, array):
        v[0] = array.copy()
        return v
"""


@pytest.fixture
def reread(tmp_path):
    """As an earlier varspec stored the report, and this one reads it."""

    def reread(run):
        (tmp_path / "run.json").write_bytes(json.render(run))
        return read_report(tmp_path / "run.json")

    return reread


@pytest.fixture
def message(reread):
    def message(text):
        return reread(report(failure(STORES, "n=1", finding(message=text)))).results[0].findings[0]

    return lambda text: message(text).message


@pytest.mark.parametrize(
    ("name", "value", "text", "cleaned"),
    [
        ("HF_TOKEN", TOKEN, f"bad key '{TOKEN}'", "bad key '$HF_TOKEN'"),
        ("HF_TOKEN", TOKEN, f"cut {TOKEN[:11]}, and on", "cut $HF_TOKEN, and on"),
        ("DB_PASSWORD", "abc1", "abc1, not abc12", "$DB_PASSWORD, not abc12"),
        ("MY_SECRET", "a b/c\\d e", "%s a%20b%2Fc%5Cd%20e", "%s $MY_SECRET"),
        ("MY_KEY", "line-one-1\nline-two-2", "line-one-1 line-two-2", "$MY_KEY"),
        ("SERVER", "db.corp.example", "no db.corp.example:80", "no $SERVER:80"),
        ("INDEX", "https://me:pa55w0rd@host/", "wrong pa55w0rd", "wrong $INDEX"),
        ("OTHER", "", "GET https://me:pa55w0rd@host/x", "GET https://***@host/x"),
        ("HOME", "/srv/ci/me", "-I/srv/ci/me/a /srv/ci/media", "-I~/a /srv/ci/media"),
        ("HOME", "/", "/home/ann/a C:\\Users\\bo\\b /Users/cy /usr/lib", "~/a ~\\b ~ /usr/lib"),
    ],
)
def test_a_private_value_leaves_a_message(message, monkeypatch, name, value, text, cleaned):
    monkeypatch.setenv(name, value)
    assert message(text) == cleaned
    assert message(cleaned) == cleaned


def test_ordinary_text_stays(message, monkeypatch):
    words = [
        "1",
        "true",
        "False",
        "float32",
        "bfloat16",
        "tensorflow",
        "2.5.1+cu121",
        "write.stores",
    ]
    for n, word in enumerate(words):
        monkeypatch.setenv(f"SETTING_{n}", word)
    for n, word in enumerate(words[:5]):
        monkeypatch.setenv(f"USE_{n}_TOKEN", word)
    assert message(" ".join(words)) == " ".join(words)


def test_what_a_baseline_goes_by_is_never_altered(reread, monkeypatch):
    monkeypatch.setenv("DEVICE", "privateuseone:0")
    monkeypatch.setenv("LABEL", "it holds: values")
    monkeypatch.setenv("FRAMEWORK", "parent_framework")
    info = AdapterInfo(name="toy", devices=("privateuseone:0",), location="/home/ann/toy")
    info = structs.replace(info, ancestors=("parent_framework",))
    found = finding(reproducer="toy.put('privateuseone:0')\n")
    run = reread(report(failure(STORES, "device=privateuseone:0", found), adapter=info))
    [result] = run.results
    assert run.adapter == structs.replace(info, location="~/toy")
    assert (result.case, result.findings[0].signature) == (
        "device=privateuseone:0",
        found.signature,
    )
    assert result.findings[0].reproducer == found.reproducer


def test_an_old_reports_command_and_script_are_cleaned_and_the_script_works(reread, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    script = f"# é\nkey = ['é', 'Bearer {TOKEN}', b'{TOKEN}']\nassert key, 'not {TOKEN}'\n"
    accept = "varspec run toy --tx 'popen//env:A=un known//env:B=gone' --baseline b.toml"
    gate = Gate(baseline="/home/ann/b.toml", accept=accept)
    run = reread(report(failure(STORES, "n=1", finding(reproducer=script)), gate=gate))
    assert not re.search(f"{TOKEN}|un known|gone|ann/".encode(), json.render(run))
    monkeypatch.setenv("HF_TOKEN", "new")
    exec(run.results[0].findings[0].reproducer, names := {})
    assert names["key"] == ["é", "Bearer new", b"new"]


@pytest.mark.parametrize("gated", [True, False])
def test_commands_for_a_ci_service_stay_text(gated):
    run = filled_with(COMMANDS, gated=gated)
    lines = [line.split("::", 2) for line in annotations(run)]
    texts = [summary(run), describe_result(run.results[0], run.clauses[0])]
    texts += [part for line in lines for part in line]
    assert [found for text in texts for found in OBEYED.findall(text)] == []


@pytest.mark.parametrize("kind", ["json", "markdown", "html", "badge"])
def test_they_stay_text_in_a_file_that_is_stdout(tmp_path, capfd, kind):
    (tmp_path / "run.json").write_bytes(json.render(filled_with(COMMANDS, gated=True)))
    with capfd.disabled(), (tmp_path / "log").open("w") as log:
        line = ["report", str(tmp_path / "run.json"), f"--{kind}", f"/dev/fd/{log.fileno()}"]
        assert CliRunner().invoke(main, line).exit_code == 0
    assert OBEYED.findall((tmp_path / "log").read_text("utf-8")) == []
    if kind == "json":
        assert read_report(tmp_path / "log") == read_report(tmp_path / "run.json")


def test_an_error_line_is_cleaned(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    done = CliRunner().invoke(main, ["diff", f"/home/ann/{TOKEN}\n##[error]", "b"])
    assert done.output.startswith("Error: cannot read ~/$HF_TOKEN #\\x23[error]: ")


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_a_whole_run_leaks_nothing_and_its_accepting_command_works(tmp_path):
    home = tmp_path / "home of ann"
    folder = home / "project"
    folder.mkdir(parents=True)
    (folder / "toy.py").write_text(ADAPTER)
    (folder / "hub.py").write_text(FRAMEWORK)
    environment = os.environ | {"HOME": str(home), "PYTHONDONTWRITEBYTECODE": "1"}
    environment.pop("HF_TOKEN", None)

    def shell(line, **variables):
        line = f'varspec() {{ {shlex.quote(sys.executable)} -m varspec "$@"; }}; {line}'
        return subprocess.run(
            line,
            shell=True,
            cwd=folder,
            env=environment | variables,
            capture_output=True,
            text=True,
        )

    run = 'varspec run "$PWD/toy.py" --clause write.stores --baseline "$HOME/b.toml"'
    assert shell(f"{run} -n0 --update-baseline", HF_TOKEN=TOKEN).returncode == 0
    (folder / "toy.py").write_text(ADAPTER.replace("v[0] = array.copy()", "login()"))
    outputs = "--json o.json --junit o.xml --markdown o.md --html o.html --repro-dir o --github"
    red = shell(f"{run} --tx popen//env:HF_TOKEN={TOKEN} {outputs}")
    assert red.returncode == 1, red.stderr
    [accept] = re.findall(r"^varspec run .*", (folder / "o.md").read_text("utf-8"), re.M)
    accepted = shell(accept, HF_TOKEN=TOKEN)
    assert accepted.returncode == 0, accepted.stderr
    assert "$HF_TOKEN is not in ~/key" in (home / "b.toml").read_text("utf-8")

    logs = red.stdout + red.stderr + accepted.stdout + accepted.stderr
    assert not OBEYED.search(logs)
    texts = {path: path.read_text("latin-1") for path in home.rglob("*") if path.is_file()}
    texts[Path("logs")] = logs
    assert [path for path, text in texts.items() if TOKEN in text or home.name in text] == []
