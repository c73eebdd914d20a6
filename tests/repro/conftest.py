"""A bench: a toy framework whose behaviour can be switched, and real runs of its reproducers."""

import importlib.util
import linecache
import os
import runpy
import shutil
import signal
import sys
import textwrap
import traceback
from contextlib import suppress
from pathlib import Path

import pytest

from varspec.protocol.backend import Backend
from varspec.repro import reproducer
from varspec.testing.cases import Case
from varspec.testing.recorder import Recorder, Stopped

HERE = Path(__file__).parent


class Bench:
    def __init__(self, folder):
        self.folder = folder

    def adapter(self, members="", top="", base="Toy", first=""):
        """An adapter with these members. `first` comes before the imports, and `top` after them."""
        path = self.folder / "odd.py"
        body = textwrap.indent(textwrap.dedent(members) or "pass", "    ")
        imports = f"{first}import toy\nfrom toy_adapter import Toy"
        path.write_text(f"{imports}\n{textwrap.dedent(top)}\nclass Odd({base}):\n{body}\n")
        linecache.checkcache(str(path))
        spec = importlib.util.spec_from_file_location("odd", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return Backend(module.Odd())

    def record(self, test, *quirks, backend=None):
        toy = importlib.import_module("toy")
        toy.QUIRKS = set(quirks)
        fw = Recorder(Case(backend or self.adapter()))
        with suppress(Stopped):
            test(fw)
        return fw

    def script(self, test, *quirks, backend=None):
        """The reproducer of the test's last failure."""
        fw = self.record(test, *quirks, backend=backend)
        end = fw.failures[-1].end
        return reproducer(fw.events[:end], fw.case.backend, "a title", fw.events[end:])

    def run(self, script, *quirks):
        """How the script ends without varspec: `0`, an exception's name, or `died`."""
        path, verdict = self.folder / "script.py", self.folder / "verdict"
        path.write_text(script, encoding="utf-8")
        verdict.write_text("died")
        if (child := os.fork()) == 0:
            try:
                signal.alarm(60)
                verdict.write_text(_execute(path, quirks))
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        return verdict.read_text()


def _execute(path, quirks):
    sys.stderr = sys.__stderr__  # faulthandler needs a real file
    for name in [name for name in sys.modules if name.startswith(("toy", "varspec"))]:
        del sys.modules[name]
    sys.modules["varspec"] = None
    os.environ["TOY_QUIRKS"] = " ".join(quirks)
    try:
        runpy.run_path(str(path), run_name="__main__")
    except SystemExit as leaving:
        return str(leaving.code or 0)
    except BaseException as error:
        traceback.print_exc()
        return type(error).__name__
    return "0"


@pytest.fixture
def bench(tmp_path, monkeypatch):
    if not hasattr(os, "fork"):
        pytest.skip("the scripts run in forks")
    shutil.copytree(HERE / "stand_ins", tmp_path, dirs_exist_ok=True)
    monkeypatch.syspath_prepend(tmp_path)
    yield Bench(tmp_path)
    for name in [name for name in sys.modules if name.startswith("toy")]:
        del sys.modules[name]
