"""Judges a real device plug-in for PyTorch as its author would, sound and with a seeded bug.

    python tests/plugin/run.py [OPTION ...]

It needs PyTorch, a C++ compiler and ninja. The options, such as `--clause`, narrow the one long
run, which is that of the sound device.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from varspec.report.reading import read_report

HERE = Path(__file__).resolve().parent
DEVICES = ("hostdev:0", "hostdev:1")
ADAPTER = "hostdev_adapter.py"
BUG = {"HOSTDEV_IGNORES_STRIDES": "1"}
CLAUSE = "write.stores"

# These are PyTorch's own, and no run of the parent can show them. Its second device is the lazy
# one, which neither takes the data of a CPU tensor nor can be pickled.
EXPECTED = {
    # `v.data = ...` moves a variable, and leaves its gradient behind.
    ("write.gradient-fits", "the gradient fits the value: array_device"),
    ("sequence.gradient-fits", "the gradient fits the value, other device: array_device"),
    # `Module.to` moves the parameters, and leaves the optimizer's state behind.
    ("optimizer.follows-conversion", "it goes on as it would have: apply_gradients is refused"),
    # An uninitialized tensor is pickled without its device.
    ("empty.copy-keeps-place", "the copy has the original's place: device"),
}


def python(*arguments, **variables):
    return subprocess.run(
        [sys.executable, *arguments], env=os.environ | variables, capture_output=True, text=True
    )


def varspec_run(*arguments, **variables):
    report = Path("report.json")
    report.unlink(missing_ok=True)
    done = python("-m", "varspec", "run", *arguments, "--json", report, **variables)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return read_report(report)


def red(report):
    return [change for change in report.gate.changes if change.red]


def autoloading():
    """The variables under which `import torch` loads the plug-in, as it does an installed one."""
    metadata = Path("installed", "hostdev-1.dist-info")
    metadata.mkdir(parents=True, exist_ok=True)
    (metadata / "METADATA").write_text("Name: hostdev\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[torch.backends]\nhostdev = loader:load\n")
    metadata.with_name("loader.py").write_text("def load(): import hostdev\n")
    return {"PYTHONPATH": f"{metadata.parent.resolve()}{os.pathsep}{os.environ['PYTHONPATH']}"}


def write_adapter():
    """Fills the template in as its comment says."""
    done = python("-m", "varspec", "init", "hostdev", "--from", "torch")
    assert done.returncode == 0, done.stderr
    text = Path(ADAPTER).read_text().partition("    def from_plain")[0]
    text = text.replace("import torch", "import hostdev")
    # The device has no sparse tensors.
    text = text.replace("without = ()", 'without = ("accumulate.sparse",)')
    Path(ADAPTER).write_text(re.sub("devices = .*", f"devices = {(*DEVICES, 'cpu')}", text))


def the_bundled_adapter_finds_an_autoloaded_device():
    report = varspec_run("torch", "--clause", CLAUSE, "-n", "0", **autoloading())
    assert report.adapter.devices == ("cpu", "lazy:0", *DEVICES), report.adapter.devices
    passed = {device for r in report.results if r.verdict == "pass" for device in r.devices}
    assert passed >= set(DEVICES), passed


def the_bundled_adapter_finds_an_imported_device():
    Path("imports.py").write_text(
        "import hostdev\nfrom varspec.adapters.torch import Torch\nclass Plain(Torch): pass\n"
    )
    report = varspec_run("imports.py", "--clause", CLAUSE, "-n", "0")
    assert report.adapter.devices == ("cpu", "lazy:0", *DEVICES), report.adapter.devices


def a_bug_is_red_and_its_reproducer_shows_it():
    report = varspec_run(ADAPTER, "--against", "torch", "--clause", CLAUSE, **BUG)
    own = [f for result in report.results for f in result.breaches if f.known is None]
    assert report.exit_status == 1
    assert {finding.example_class for finding in own} == {"non-contiguous"}, own
    Path("reproducer.py").write_text(own[0].reproducer)
    faulty, sound = python("reproducer.py", **BUG), python("reproducer.py")
    assert "AssertionError" in faulty.stderr, faulty.stderr
    assert sound.returncode == 0, sound.stderr


def an_autoloaded_device_does_not_excuse_its_own_bug():
    """The parent then has the device too, and would show the bug as PyTorch's."""
    report = varspec_run(ADAPTER, "--against", "torch", "--clause", CLAUSE, **BUG, **autoloading())
    assert all(any(device in change.case for change in red(report)) for device in DEVICES)


def a_sound_device_shows_only_what_is_expected():
    report = varspec_run(ADAPTER, "--against", "torch", *sys.argv[1:])
    seen = {(c.clause, c.signature.partition(" [")[0]): c for c in red(report)}
    unexpected = [
        f"{c.clause} [{c.case}] {c.message}" for k, c in seen.items() if k not in EXPECTED
    ]
    assert not unexpected, "\n".join(unexpected)
    ran = {result.clause for result in report.results}
    missing = [(clause, symptom) for clause, symptom in EXPECTED - seen.keys() if clause in ran]
    assert not missing, f"no longer found: {missing}"


def main():
    paths = [HERE, *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    os.environ["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        built = python("-c", "import hostdev")  # once, before workers would race to do it
        assert built.returncode == 0, built.stderr
        write_adapter()
        for check in (
            the_bundled_adapter_finds_an_autoloaded_device,
            the_bundled_adapter_finds_an_imported_device,
            a_bug_is_red_and_its_reproducer_shows_it,
            an_autoloaded_device_does_not_excuse_its_own_bug,
            a_sound_device_shows_only_what_is_expected,
        ):
            check()
            print("ok:", check.__name__.replace("_", " "), flush=True)


if __name__ == "__main__":
    main()
