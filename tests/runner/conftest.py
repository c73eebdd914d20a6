"""The real harness, run as a user runs it, on the miniature suite in `miniature/`.

So these tests stay fast, and do not change when the specification does.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

import varspec

collect_ignore = ["miniature"]

_PATIENCE = 240
_SCRIPT = "from varspec.cli import main; main(prog_name='varspec')"
_SERVER = """
import execnet.gateway_base, execnet.script.socketserver as server
server.execmodel = execnet.gateway_base.get_execmodel("thread")
listening = server.bind_and_listen("127.0.0.1:0", server.execmodel)
print("port", listening.getsockname()[1], flush=True)
server.startserver(listening, loop=True)
"""
_HEADER = "import ctypes, os, sys, time\nfrom varspec.adapters.reference import Toy\n"


@pytest.fixture(scope="session")
def installation(tmp_path_factory):
    """A folder for `sys.path`, laid out as a wheel is, with the `varspec` script in bin/."""
    root = tmp_path_factory.mktemp("installation")
    package = shutil.copytree(Path(__file__).parent / "miniature", root / "varspec")
    shutil.copy(Path(__file__).parents[2] / "conformance" / "wording.toml", package / "conformance")
    for part in Path(varspec.__file__).parent.iterdir():
        if not (package / part.name).exists():
            (package / part.name).symlink_to(part)
    (root / "bin").mkdir()
    (root / "bin" / "varspec").write_text(_SCRIPT)
    return root


@dataclass
class Ended:
    status: int
    out: str
    err: str
    written: dict | None

    @property
    def report(self):
        assert self.written is not None, f"exit {self.status}, and no report:\n{self.err}"
        return self.written

    @property
    def results(self):
        return {f"{r['clause']}[{r['case']}]": r for r in self.report["results"]}

    @property
    def verdicts(self):
        return {id: result["verdict"] for id, result in self.results.items()}

    def is_refusal(self, *words):
        """Exit 2 with one line that has these words, and no report."""
        assert (self.status, self.out, self.written) == (2, "", None), self.err
        assert len(self.err.splitlines()) == 1, self.err
        assert [word for word in words if word not in self.err] == [], self.err
        return True


class Project:
    """A folder to start runs in."""

    def __init__(self, root, installation):
        self.folder, self.outside = root / "project", root / "outside"
        self.folder.mkdir()
        self.outside.mkdir()
        self.script = [sys.executable, str(installation / "bin" / "varspec")]
        self.report = self.outside / "report.json"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "CI"))}
        for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED", "FORCE_COLOR", "NO_COLOR"):
            inherited.pop(name, None)
        self.env = inherited | {"PYTHONPATH": str(installation), "COLUMNS": "200"}

    def write(self, name, text=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def adapter(self, body="pass", top=""):
        """Write mine.py: the toy adapter with more in its class, and more before it."""
        members = textwrap.indent(textwrap.dedent(body), "    ")
        self.write("mine.py", f"{_HEADER}{textwrap.dedent(top)}\nclass Mine(Toy):\n{members}\n")

    def add_to_path(self, folder):
        self.env["PYTHONPATH"] += f"{os.pathsep}{folder}"

    def on_start_up(self, code):
        """Have every Python of a run begin with this code."""
        (self.outside / "site").mkdir()
        (self.outside / "site" / "sitecustomize.py").write_text(textwrap.dedent(code))
        self.add_to_path(self.outside / "site")

    def start(self, *command, **options):
        self.report.unlink(missing_ok=True)
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
        streams["start_new_session"] = True  # as in CI, there is no terminal
        return subprocess.Popen(
            command, cwd=self.folder, env=self.env, text=True, **streams | options
        )

    def finish(self, process, typed=""):
        try:
            out, err = process.communicate(typed, timeout=_PATIENCE)
        except subprocess.TimeoutExpired as hang:
            pytest.fail(f"the run did not end:\n{hang.stderr}")
        finally:
            process.kill()
        print(f"{process.args} gave {process.returncode}:\n{out}\n{err}")  # shown if the test fails
        report = json.loads(self.report.read_text()) if self.report.exists() else None
        return Ended(process.returncode, out, err, report)

    def python(self, *arguments):
        return self.finish(self.start(sys.executable, *arguments))

    def varspec(self, *arguments):
        return self.finish(self.start(*self.script, *arguments))

    def run(self, *arguments):
        return self.varspec("run", "--json", self.report, *arguments)


@pytest.fixture
def project(tmp_path, installation):
    return Project(tmp_path, installation)


@pytest.fixture
def socket(project):
    """The specification of a socket server that runs in the folder outside the project."""
    command, env = [sys.executable, "-u", "-c", _SERVER], project.env | {"PLACE": "far"}
    with subprocess.Popen(
        command, cwd=project.outside, env=env, stdout=subprocess.PIPE, text=True
    ) as server:
        port = next(found[1] for line in server.stdout if (found := re.match(r"port (\d+)", line)))
        yield f"socket=127.0.0.1:{port}"
        server.kill()
