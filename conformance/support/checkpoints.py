"""Carrying values from one module to another, through a mapping or through files."""

from __future__ import annotations

import pathlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from varspec.protocol.routes import Route
from varspec.testing import Case, Recorder, Ref

FILES = ("save", "restore")
"""What a law needs in order to judge checkpoints on disk."""


@contextmanager
def temporary_folder(fw: Recorder) -> Iterator[Ref]:
    """The path of an empty folder, which lasts as long as the block."""
    folder = fw.call(_temporary_folder)
    path = fw.call(_path, folder)
    with fw.inside(folder):
        yield path


def _temporary_folder() -> Any:
    return tempfile.TemporaryDirectory()


def _path(folder: Any) -> Any:
    return folder.name


def media(case: Case) -> list[str]:
    """An axis: what the adapter can carry values through."""
    offered = {"mapping": ("state", "load"), "file": FILES}
    return [medium for medium, needs in offered.items() if all(map(case.has, needs))]


def transfer(fw: Recorder, through: str, saved: Ref, fresh: Ref) -> None:
    if through == "mapping":
        fw.load(fresh, fw.state(saved))
    else:
        with temporary_folder(fw) as folder:
            fw.save(saved, folder)
            fw.restore(fresh, folder)


def attempt_restore(fw: Recorder, restore: Route, saved: Ref, fresh: Ref) -> bool:
    """Whether one module can be saved, and the other accepts its files."""
    with temporary_folder(fw) as folder:
        is_saved = fw.attempt.save(saved, folder) is not None
        return is_saved and fw.attempt.via(restore, fresh, folder) is not None


def files_in(folder: str) -> dict[str, bytes]:
    files = filter(pathlib.Path.is_file, pathlib.Path(folder).rglob("*"))
    return {str(file): file.read_bytes() for file in files}


def have_changed(folder: str, contents: dict[str, bytes]) -> bool:
    return files_in(folder) != contents
