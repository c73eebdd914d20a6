"""Shows that the suite tells a release with a public bug from the release that fixed it.

For each bug it makes an environment, installs one release and then the other, and runs one clause.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]


class Bug(NamedTuple):
    adapter: str
    buggy: str
    fixed: str
    clause: str
    beside: str
    """What else to install."""
    python: str = "3.11"
    pip_options: str = ""


BUGS = {
    "chainer#7734": Bug(
        *("chainer", "6.2.0", "6.3.0", "lazy.dtype-readable"),
        beside="numpy==1.23.5 setuptools==65.5.0 wheel six filelock protobuf==3.7.1",
        python="3.10",
        # Chainer 6 pins a typing_extensions that is too old for pytest.
        pip_options="--no-deps --no-build-isolation",
    ),
    "flax#4049": Bug(
        "flax", "0.8.5", "0.9.0", "identity.no-silent-rebinding", "jax==0.4.34 jaxlib==0.4.34"
    ),
    "keras#21864": Bug(
        "keras", "3.12.4", "3.13.0", "write.under-ambient-mode", "jax==0.6.2 jaxlib==0.6.2"
    ),
    "tinygrad#3224": Bug("tinygrad", "0.8.0", "0.9.0", "grad.flag-survives", "numpy==1.26.4"),
    "tinygrad#9723": Bug(
        "tinygrad", "0.10.3", "0.11.0", "grad.integer-not-truncated", "numpy==1.26.4"
    ),
}


def verdicts(bug, folder):
    """The verdicts of the clause's cases on the buggy release, and on the fixed one."""
    python = shutil.which(f"python{bug.python}") or sys.exit(f"python{bug.python} is not on PATH")
    subprocess.run([python, "-m", "venv", folder], check=True)
    install = [folder / "bin" / "pip", "install", "-q"]
    subprocess.run([*install, ROOT, *bug.beside.split()], check=True)
    for release in (bug.buggy, bug.fixed):
        pins = [f"{bug.adapter}=={release}", *bug.beside.split()]
        subprocess.run([*install, *bug.pip_options.split(), *pins], check=True)
        report = folder / f"{release}.json"
        run = [folder / "bin" / "varspec", "run", bug.adapter, "--clause", bug.clause]
        environment = {**os.environ, "KERAS_BACKEND": "jax"}
        subprocess.run([*run, "--json", report], cwd=folder, env=environment, capture_output=True)
        yield {result["verdict"] for result in json.loads(report.read_text())["results"]}


def main(names):
    missed = []
    for name in names or BUGS:
        bug = BUGS[name]
        with tempfile.TemporaryDirectory() as folder:
            buggy, fixed = verdicts(bug, Path(folder))
        print(f"{name}, {bug.clause}: {bug.buggy} {sorted(buggy)}, {bug.fixed} {sorted(fixed)}")
        if "fail" not in buggy or "pass" not in fixed or not fixed <= {"pass", "unsupported"}:
            missed.append(name)
    sys.exit(f"not told apart: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
