"""An adapter that is a file, whose variables hold classes of its own or of a sibling file."""

import json
import subprocess
import sys

import pytest

ADAPTER = """
import pickle

import kit_toy

from varspec import Adapter
{top}

class Mine(Adapter):
    def array(self, values):
        return values

    def variable(self, array):
        return Mark(array)

    def read(self, v):
        return v.data

    def shape(self, v):
        return v.data.shape

    def dtype(self, v):
        return v.data.dtype.name

    def clone__pickle(self, v):
        return pickle.loads(pickle.dumps(v))
"""
CLASS = r"""
import os

import kit_toy

STATES = []


class Mark(kit_toy.Tensor):
    note = "text that needs escaping: \n \"\"\" \\"

    def __getstate__(self):
        if "BY_HANDLE" not in os.environ:
            return {"data": self.data}
        STATES.append(self.data)
        return {"handle": len(STATES) - 1}

    def __setstate__(self, state):
        self.data = state["data"] if "data" in state else STATES[state["handle"]]
"""
LAYOUTS = {
    "own": {"mine.py": ADAPTER.format(top=CLASS)},
    "own, named like the framework": {"ci/kit_toy.py": ADAPTER.format(top=CLASS)},
    "sibling": {"ci/mine.py": ADAPTER.format(top="from marks import Mark"), "ci/marks.py": CLASS},
}


@pytest.fixture
def judge(folder, cli):
    def run(layout, *flags):
        (folder / "ci").mkdir()
        for name, text in LAYOUTS[layout].items():
            (folder / name).write_text(text)
        adapter = next(iter(LAYOUTS[layout]))
        ended = cli("run", adapter, "--clause", "clone.other-process", "--json", "run.json", *flags)
        assert ended.returncode in (0, 1), ended.stderr
        (result,) = json.loads((folder / "run.json").read_text())["results"]
        return result

    return run


@pytest.mark.parametrize(
    ("layout", "flags"),
    [
        ("own", "-n 0"),
        ("own, named like the framework", "-n 1"),
        ("sibling", "-n 1"),
        ("sibling", "--tx popen"),
    ],
)
def test_another_process_finds_the_classes(judge, folder, layout, flags):
    assert judge(layout, *flags.split())["verdict"] == "pass"
    assert not (folder / "ci" / "__pycache__").exists()


@pytest.mark.parametrize("layout", ["own", "sibling"])
def test_a_real_bug_has_a_reproducer_that_passes_once_it_is_fixed(
    judge, folder, monkeypatch, layout
):
    monkeypatch.setenv("BY_HANDLE", "1")
    (finding,) = judge(layout, "-n", "0")["findings"]
    assert "varspec" not in finding["reproducer"]
    assert sys.executable not in finding["reproducer"]
    (folder / "script.py").write_text(finding["reproducer"])

    def reproduce():
        return subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)

    assert "IndexError" in reproduce().stderr
    monkeypatch.delenv("BY_HANDLE")
    fixed = reproduce()
    assert (fixed.returncode, fixed.stderr) == (0, "")
