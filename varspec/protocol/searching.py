"""The folders in which a module is looked for last: the current one, and that of an adapter."""

from __future__ import annotations

import sys
from importlib import machinery
from pathlib import Path
from types import ModuleType
from typing import Any

FOUND_BESIDE: dict[str, Path] = {}
"""The top-level modules that only the folder of an adapter's file had, each with that folder."""


class TidyLoader(machinery.SourceFileLoader):
    """Leaves no `__pycache__` beside the user's adapter."""

    def set_data(self, path: str, data: Any, *, _mode: int = 0) -> None:
        pass


def search_last(folder: str) -> None:
    """Let modules be imported from the folder, if they are nowhere else."""
    if folder not in sys.path:
        sys.path.append(folder)
    if sys.path[-1] == folder:
        sys.path_importer_cache[folder] = _LastFinder(
            folder,
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )


def search_beside(file: Path) -> None:
    """Let an adapter's file import its siblings, in place of those of any earlier adapter."""
    sys.meta_path[:] = [each for each in sys.meta_path if not isinstance(each, _SiblingFinder)]
    sys.meta_path.append(_SiblingFinder(file))
    FOUND_BESIDE.clear()


class _LastFinder(machinery.FileFinder):
    """Yields to editable installs, whose finders Python asks only after all of `sys.path`."""

    def find_spec(
        self, fullname: str, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        spec = super().find_spec(fullname, target)
        later = sys.meta_path[sys.meta_path.index(machinery.PathFinder) + 1 :]
        finders = (finder for finder in later if hasattr(finder, "find_spec"))
        return None if spec is None or any(f.find_spec(fullname, None) for f in finders) else spec


class _SiblingFinder:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._finder = machinery.FileFinder(
            str(file.parent), (TidyLoader, machinery.SOURCE_SUFFIXES)
        )

    def find_spec(
        self, fullname: str, path: object, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        spec = self._finder.find_spec(fullname) if path is None else None
        # The adapter, and a folder of other files, are often named like the framework.
        if spec is None or spec.origin in (None, str(self._file)):
            return None
        FOUND_BESIDE[fullname] = self._file.parent
        return spec
