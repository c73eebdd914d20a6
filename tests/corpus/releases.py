"""Old releases of a framework, laid over the environment that `tox -m matrix` made for it."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class UnavailableError(Exception):
    """A release cannot be run here."""


def add_options(parser):
    parser.add_argument("--envs", type=Path, default=ROOT / ".tox", help="tox's work folder")
    parser.add_argument(
        "--releases", type=Path, default=ROOT / "build" / "releases", help="where to install them"
    )


class Release:
    """A framework's environment, with some of its packages replaced by other releases."""

    def __init__(self, framework, pins, envs, store):
        self.name = " ".join(pins) or "the pinned release"
        self._python = envs.resolve() / framework / "bin" / "python"
        if not self._python.exists():
            raise UnavailableError(f"not run: there is no {self._python}; run `tox -e {framework}`")
        # The checkout comes before whatever varspec the environment was made with.
        search = [*([self._installed(pins, store)] if pins else []), ROOT, ROOT / "reference"]
        self._environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, search)),
            "KERAS_BACKEND": framework.removeprefix("keras-"),
        }

    def _installed(self, pins, store):
        folder = store.resolve() / "+".join(pins)
        if not folder.exists():
            # An install that breaks off must not pass for a release in the next run.
            partial = folder.with_name(f"{folder.name}.partial")
            options = ["-q", "--upgrade", "--no-deps", "--no-build-isolation", "--target", partial]
            if subprocess.run([self._python, "-m", "pip", "install", *options, *pins]).returncode:
                raise UnavailableError(f"not run: pip cannot install {self.name}")
            partial.rename(folder)
        return folder

    def python(self, *arguments, folder):
        command = [self._python, *arguments]
        return subprocess.run(
            command, env=self._environment, cwd=folder, capture_output=True, text=True
        )
