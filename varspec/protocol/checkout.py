"""Refuses to judge an installed copy of a framework from inside a checkout that differs from it."""

from __future__ import annotations

import ast
import builtins
import inspect
import keyword
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import machinery, metadata, util
from pathlib import Path

from varspec.errors import SetupError

_SOURCE_FOLDERS = ("", "src", "python", "lib")
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_STAMPED_BY_BUILDS = re.compile(r"_*(version|about|build_?(info|config))_*\.py")
_INNER_IMPORT = re.compile(rb"^(?!import |from ).*\bimport\b", re.MULTILINE)
_COMMON_WORDS = {*keyword.kwlist, *dir(builtins), "self", "cls"}


def require_the_checkout(adapter: type) -> None:
    """Raise `SetupError` if the project here has other sources than a module that is in use."""
    names = {*(name.partition(".")[0] for name in list(sys.modules)), *_imported_by(adapter)}
    names -= {*sys.stdlib_module_names, "varspec", "__main__"}
    projects = _projects(Path.cwd())
    here: dict[str, list[Path]] = {}
    for folder in (project / inner for project in projects for inner in _SOURCE_FOLDERS):
        with suppress(OSError):
            for path in folder.iterdir():
                if (name := path.name.removesuffix(".py")) in names:
                    here.setdefault(name, []).append(path.resolve())
    for name, sources in here.items():
        in_use = _locations(name)
        if set(in_use).isdisjoint(sources):
            for source in sources:
                for installed in in_use:
                    _compare(name, source, installed, projects[-1])


def _compare(name: str, source: Path, installed: Path, project: Path) -> None:
    pairs = dict(_common_files(source, installed))
    changed = [
        file
        for file, (ours, theirs) in pairs.items()
        if ours.splitlines() != theirs.splitlines() and not _STAMPED_BY_BUILDS.fullmatch(file.name)
    ]
    changed = changed or _only_in_release(name, source, installed)
    if changed and pairs and (_is_named(project, name) or _are_alike(list(pairs.values()))):
        folder = shlex.quote(os.path.relpath(source.parent))
        raise SetupError(
            f"{name} is imported from {installed}, but the checkout {source} differs from it in "
            f"{min(changed).relative_to(source.parent)}: to judge the checkout, `pip install` it "
            f"or set PYTHONPATH={folder}; to judge the other, run from outside {project}"
        )


def _only_in_release(name: str, source: Path, installed: Path) -> list[Path]:
    """The modules, native ones too, that the checkout lacks and that were not built from it."""
    suffixes = (".py", *machinery.EXTENSION_SUFFIXES)
    modules = (file for file in installed.rglob("*") if file.name.endswith(suffixes))
    twins = (source / file.relative_to(installed) for file in modules)
    lacking = [f for f in twins if not f.exists() and not _STAMPED_BY_BUILDS.fullmatch(f.name)]
    owners = metadata.packages_distributions().get(name, []) if lacking else []
    # An installer records where a package came from, unless that was an index.
    is_release = any(
        (found := metadata.distribution(owner)).read_text("INSTALLER")
        and not found.read_text("direct_url.json")
        for owner in owners
    )
    return lacking if is_release else []


def _projects(start: Path) -> list[Path]:
    """The start folder, and those above it up to the root of its project, if it is in one."""
    folders = [start, *start.parents]
    for index, folder in enumerate(folders):
        if any(os.path.exists(folder / mark) for mark in (".git", *_PROJECT_FILES)):
            return folders[: index + 1]
    return [start]


def _imported_by(adapter: type) -> Iterator[str]:
    """An adapter may import its framework only once a route is called."""
    for base in adapter.__mro__:
        with suppress(OSError, TypeError, SyntaxError, ValueError):  # it has no source
            source = Path(inspect.getfile(base)).read_bytes()
            for node in ast.walk(ast.parse(source)) if _INNER_IMPORT.search(source) else ():
                if isinstance(node, ast.Import):
                    yield from (alias.name.partition(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                    yield node.module.partition(".")[0]


def _locations(name: str) -> list[Path]:
    """The folders of a package, or the file of a module."""
    with suppress(ImportError, ValueError):  # as for a module that was made by hand
        if spec := util.find_spec(name):
            places = spec.submodule_search_locations or filter(None, [spec.origin])
            return [Path(place).resolve() for place in places]
    return []


def _common_files(source: Path, installed: Path) -> Iterator[tuple[Path, tuple[bytes, bytes]]]:
    for theirs in installed.rglob("*.py") if installed.is_dir() else [installed]:
        ours = source / theirs.relative_to(installed)
        with suppress(OSError):
            yield ours, (ours.read_bytes(), theirs.read_bytes())


def _is_named(project: Path, module: str) -> bool:
    """Whether the project's own metadata gives it the module's name."""
    name = module.replace("_", "[-_.]")
    declaration = re.compile(rf"""\bname\s*=\s*["']?{name}(?![\w.-])""".encode(), re.IGNORECASE)
    files = (project / file for file in _PROJECT_FILES)
    return any(file.is_file() and declaration.search(file.read_bytes()) for file in files)


def _are_alike(pairs: list[tuple[bytes, bytes]]) -> bool:
    """Two releases have most of their words in common. Folders that share only a name do not."""
    ours, theirs = (_words(b"\n".join(texts)) for texts in zip(*pairs, strict=True))
    return bool(theirs) and 2 * len(ours & theirs) >= len(theirs)


def _words(text: bytes) -> set[str]:
    words = {word.decode() for word in set(re.findall(rb"[A-Za-z_]\w*", text))}
    return {word for word in words - _COMMON_WORDS if not word.startswith("__")}
