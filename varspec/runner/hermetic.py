"""Keeps the folder that a run starts in, and its project, from changing the run."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from varspec.errors import SetupError
from varspec.protocol.filters import silenced
from varspec.protocol.searching import search_last
from varspec.runner import temp_folder

_PYTEST_VARIABLES = ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DEBUG")

# Besides their cost: `warnings` would import the framework into the controller to rebuild a
# warning, and `faulthandler` would cancel the watchdog.
_UNWANTED_PLUGINS = (
    "cacheprovider",
    "capture",
    "debugging",
    "doctest",
    "faulthandler",
    "junitxml",
    "legacypath",
    "logging",
    "pastebin",
    "stepwise",
    "terminal",
    "threadexception",
    "tmpdir",
    "unraisableexception",
    "warnings",
)


@contextmanager
def hermetic(folder: str) -> Iterator[Path]:
    """Work in a scratch folder, with none of the project's pytest settings in the environment.

    Workers start there too, because `python -c` looks for even the standard library in its
    current folder first. They go back to `folder` before they import the framework.
    """
    if shortage := temp_folder.shortage():
        raise SetupError(shortage)
    saved = dict(os.environ)
    search_last(folder)  # before xdist is imported, which copies sys.path for its workers
    temporary = tempfile.TemporaryDirectory(
        prefix="varspec-", dir=temp_folder.path(), ignore_cleanup_errors=True
    )
    with silenced(), temporary as scratch:
        try:
            _clean_environment(Path(scratch))
            os.chdir(scratch)
            Path("pytest.ini").write_text("[pytest]\n")
            yield Path(scratch)
        finally:
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(saved)


def _clean_environment(scratch: Path) -> None:
    for name in _PYTEST_VARIABLES:
        os.environ.pop(name, None)
    os.environ["TMPDIR"] = str(scratch.parent)  # a relative one would move with the current folder
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(scratch / "hypothesis")
    # A worker for each core leaves none for OpenMP's idle threads to spin on.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if path := os.environ.get("PYTHONPATH"):
        os.environ["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, path.split(os.pathsep)))


def pytest_arguments() -> list[str]:
    """For a process in a scratch folder, on whichever machine."""
    unwanted = [f"-pno:{name}" for name in _UNWANTED_PLUGINS]
    return ["-cpytest.ini", "--rootdir=.", "--noconftest", "--assert=plain", *unwanted]
