"""Runs some cases twice with `--cache-dir`. The second run must find every kernel of the first."""

import subprocess
import sys
import tempfile
from pathlib import Path
from zipfile import ZipFile


def kernels_after_a_run(adapter, folder):
    options = ["--clause", "grad.per-variable", "--cache-dir", folder]
    subprocess.run([sys.executable, "-m", "varspec", "run", adapter, *options], check=True)
    [archive] = Path(folder).iterdir()
    with ZipFile(archive) as kept:
        return set(kept.namelist())


with tempfile.TemporaryDirectory() as folder:
    first, second = (kernels_after_a_run(sys.argv[1], folder) for _ in range(2))
print(f"{len(first)} kernels were kept, and the second run added {len(second - first)}")
sys.exit(not first or first != second)
