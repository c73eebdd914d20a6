"""`varspec doctor`, with its processes."""

import os
import re
import sys
from pathlib import Path

import pytest

from varspec.errors import SetupError
from varspec.kit import advice, doctor
from varspec.kit.notes import Status


def by_subject(diagnosis):
    return {outcome.probe.subject: outcome for outcome in diagnosis.outcomes}


def test_it_prints_each_state_and_the_advice(adapter, cli):
    written = adapter("""
        def write__typo(self, v, array):
            print("noise")
            return v.asign(array)
        def clear_grad(self, v):
            return v
    """)
    ended = cli("doctor", "mine.py")
    assert (ended.returncode, ended.stderr) == (1, "")
    line = written.place("asign").rpartition(":")[2]
    for pattern in (
        r"^  ok +array, variable, read, shape, dtype, device, write$",
        r"^  not run +clear_grad\n +the adapter has no backward$",
        rf"^  mistake +write\.typo\n +mine\.py:{line}: AttributeError: .*'asign'$",
        r"^ +\+\d+ +.*\bcast\b",
        r"^Which routes no case calls is not known",
        r"^9 ok, 1 not run, 1 mistake$",
    ):
        assert re.search(pattern, ended.stdout, re.M), ended.stdout
    assert "noise" not in ended.stdout


def test_a_wrong_signature_is_one_line_with_its_place(adapter, cli):
    written = adapter("def write(self, v):\n    return v")
    ended = cli("doctor", "mine.py")
    assert (ended.returncode, ended.stdout) == (2, "")
    (message,) = ended.stderr.splitlines()
    assert written.place("def write") in message
    assert "write(v, array)" in message


def test_it_outlives_a_crash_and_a_hang_and_never_imports_the_framework(adapter, monkeypatch):
    monkeypatch.delitem(sys.modules, "kit_toy", raising=False)
    written = adapter(
        """
        def write__abort(self, v, array):
            os.abort()
        def forward(self, function, variables):
            threading.Event().wait()
        def backward(self, result):
            pass
        def clone(self, v):
            return v
        """,
        top="import os, threading",
    )
    diagnosis = doctor.diagnose("mine.py", timeout=3)
    found = by_subject(diagnosis)
    assert found["write.abort"].message == (
        f"{written.place('write__abort')}: write.abort crashed (SIGABRT)"
    )
    assert "no answer within 3 s" in found["forward"].message
    troubles = {name: o.status for name, o in found.items() if o.status is not Status.OK}
    crashed = dict.fromkeys(["write.abort", "forward"], Status.CRASHED)
    assert troubles == {**crashed, "backward": Status.NOT_RUN}
    assert found["clone"].status is Status.OK
    assert diagnosis.exit_status == 1
    assert "kit_toy" not in sys.modules


def test_it_gives_up_when_everything_crashes(adapter, monkeypatch):
    monkeypatch.setattr(doctor, "MOST_CRASHES", 2)
    adapter("def settle(self):\n    os._exit(0)", top="import os")
    diagnosis = doctor.diagnose("mine.py", timeout=60)
    statuses = [outcome.status for outcome in diagnosis.outcomes]
    assert statuses.count(Status.CRASHED) == 2
    assert set(statuses) == {Status.CRASHED, Status.NOT_RUN}
    assert diagnosis.uncalled is None


def test_it_names_the_routes_that_no_case_calls(adapter, cli):
    adapter("""
        def restore(self, module, folder):
            pass
        def backward(self, result):
            pass
        @only(devices=["cuda"])
        def write__far(self, v, array):
            return v
        def read__second(self, v):
            return v.data
        def reset(self):
            pass
    """)
    ended = cli("doctor", "mine.py")
    named = re.search(r"^No case calls these routes.*\n +(.+)$", ended.stdout, re.M)
    assert set(named[1].split(", ")) == {"restore", "backward", "write.far"}
    assert ended.returncode == 0


def test_a_case_that_crashes_loses_nothing_else(adapter, monkeypatch):
    adapter(
        """
        def write__fragile(self, v, array):
            if array.ndim == 0 and not os.path.exists("crashed"):
                open("crashed", "w").close()
                os.abort()
            return v.assign(array)
        def backward(self, result):
            pass
        """,
        top="import os",
    )
    diagnosis = doctor.diagnose("mine.py", timeout=60)
    (crashed,) = diagnosis.crashed_cases
    assert (diagnosis.uncalled, diagnosis.exit_status) == (("backward",), 0)
    assert by_subject(diagnosis)["write.fragile"].status is Status.OK
    assert crashed in "".join(advice.lines(diagnosis))

    monkeypatch.setattr(doctor, "MOST_CRASHES", 1)
    os.remove("crashed")
    diagnosis = doctor.diagnose("mine.py", timeout=60)
    assert diagnosis.exit_status == 3
    assert "is not known" in "".join(advice.lines(diagnosis))


def test_it_stops_once_each_route_is_called(adapter):
    count = "def reset(self):\n    with open('examples', 'a') as file:\n        file.write('.')\n"

    def examine(body):
        adapter(body)
        Path("examples").write_text("")
        return doctor.diagnose("mine.py", timeout=60).uncalled, len(Path("examples").read_text())

    (none, few), (one, many) = examine(count), examine(f"{count}def backward(self, result): pass")
    assert (none, one) == ((), ("backward",))
    assert few < many / 2


def test_an_import_that_crashes_is_a_wrong_set_up(adapter):
    adapter(top="import os\nos.abort()")
    with pytest.raises(SetupError, match=r"cannot load mine\.py: .*SIGABRT"):
        doctor.diagnose("mine.py", timeout=60)


def test_it_loads_a_module_from_the_current_folder_and_leaves_no_file(cli, folder):
    before = set(folder.iterdir())
    ended = cli("doctor", "kit_toy_adapter:Toy")
    assert (ended.returncode, ended.stdout.splitlines()[0]) == (0, "toy 1.0 on cpu")
    assert {path.name for path in set(folder.iterdir()) - before} <= {"__pycache__"}


def test_it_shows_why_an_import_failed(adapter):
    adapter(top="raise ImportError('no back end') from OSError('libtoy.so is missing')")
    with pytest.raises(SetupError, match=r"no back end \(caused by OSError: libtoy\.so is missing"):
        doctor.diagnose("mine.py", timeout=60)


def test_sigterm_ends_the_examining_process_too(adapter):
    adapter(
        top="import os, pathlib, signal, time\npathlib.Path('pid').write_text(str(os.getpid()))\n"
        "os.kill(os.getppid(), signal.SIGTERM)\ntime.sleep(60)"
    )
    with pytest.raises(KeyboardInterrupt):
        doctor.diagnose("mine.py", timeout=60)
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


def test_it_gives_a_derived_adapter_the_words_that_withdraw_what_fails(folder):
    source = """
import varref
from varspec.adapters.reference import Reference

def refuse(*arguments, **options):
    raise NotImplementedError("not for this class")

varref.Variable.__add__ = varref.Variable.rebind = varref.SGD.step = refuse

class Mine(Reference):
    devices = ("cpu",)
    dtypes = ("float32",)
"""
    (folder / "mine.py").write_text(source)
    text = "\n".join(advice.lines(doctor.diagnose("mine.py", 30)))
    words = text.partition("`without`:")[2].strip().partition("\n\n")[0]
    assert {'"arithmetic"', '"write.rebind"'} <= set(re.findall('".*?"', words))
    assert '"write"' not in words
    assert "failed   forward" not in text
    (folder / "mine.py").write_text(f"{source}    without = ({words},)\n")
    assert doctor.diagnose("mine.py", 30).exit_status == 0
