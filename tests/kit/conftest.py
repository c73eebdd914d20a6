"""A toy framework with a right adapter, and adapters that differ from it by a method or two."""

import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest

import varspec

_STAND_INS = Path(__file__).parent / "stand_ins"
_HEADER = "import kit_toy\nfrom kit_toy_adapter import Toy\nfrom varspec import only\n"


@dataclass
class Written:
    path: Path

    def place(self, text):
        """`file:line` of the only line that has this text."""
        lines = self.path.read_text().splitlines()
        (number,) = (n for n, line in enumerate(lines, 1) if text in line)
        return f"{self.path}:{number}"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder. The toy lies in it."""
    monkeypatch.chdir(shutil.copytree(_STAND_INS, tmp_path / "project"))
    monkeypatch.syspath_prepend(Path.cwd())
    return Path.cwd()


@pytest.fixture
def adapter(folder):
    def write(body="pass", top=""):
        members = textwrap.indent(textwrap.dedent(body), "    ")
        (folder / "mine.py").write_text(f"{_HEADER}{top}\nclass Mine(Toy):\n{members}\n")
        return Written(folder / "mine.py")

    return write


@pytest.fixture
def cli(folder):
    """Runs `varspec` as a user does."""
    root = str(Path(varspec.__file__).parent.parent)
    path = os.pathsep.join(filter(None, [root, os.environ.get("PYTHONPATH")]))

    def run(*arguments):
        env = os.environ | {"PYTHONPATH": path, "COLUMNS": "200", "NO_COLOR": "1"}
        command = [sys.executable, "-m", "varspec", *map(str, arguments)]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=240)

    return run
