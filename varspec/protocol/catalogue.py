"""Lists the adapters that have a name, without importing any of them.

A bundled module or package is its own registry entry: its docstring gives a summary and an
`Install:` line, and its top-level imports say what it needs.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata, resources, util
from typing import TYPE_CHECKING

from varspec.errors import SetupError

if TYPE_CHECKING:
    from importlib.abc import Traversable

PACKAGE = "varspec.adapters"
"""Both the package of the bundled adapters and the entry-point group of all others."""


@dataclass(frozen=True)
class Entry:
    name: str
    target: str
    """`module` or `module:Class`."""
    summary: str
    install: str = ""
    """The command that installs the framework."""
    needs: tuple[str, ...] = ()
    """The top-level modules that the adapter imports."""

    @property
    def missing(self) -> list[str]:
        return [module for module in self.needs if not _is_installed(module)]


def entries() -> list[Entry]:
    """The bundled adapters, then those of other packages, each by name."""
    bundled = _bundled_names()
    others = [entry for entry in _registered() if entry.name not in bundled]
    return [*map(_bundled, bundled), *sorted(others, key=lambda entry: entry.name)]


def find(name: str) -> Entry | None:
    if name in _bundled_names():
        return _bundled(name)
    return next((entry for entry in _registered() if entry.name == name), None)


def is_bundled(name: str) -> bool:
    return name in _bundled_names()


def class_of(name: str) -> str:
    """The name of a bundled adapter's class, which is the last that its module defines."""
    if name not in _bundled_names():
        raise SetupError(
            f"{name!r} is no bundled adapter: choose from {', '.join(_bundled_names())}"
        )
    statements = _parse(_modules(resources.files(PACKAGE))[name]).body
    return [node.name for node in statements if isinstance(node, ast.ClassDef)][-1]


def _bundled_names() -> list[str]:
    return sorted(name for name in _modules(resources.files(PACKAGE)) if name[0] != "_")


def _modules(folder: Traversable) -> dict[str, Traversable]:
    """The source of each module in a folder. That of a package is its `__init__`."""
    return {
        entry.name.removesuffix(".py"): source
        for entry in folder.iterdir()
        if (source := entry / "__init__.py" if entry.is_dir() else entry).is_file()
        and source.name.endswith(".py")
    }


def _bundled(name: str) -> Entry:
    docstring = ast.get_docstring(_parse(_modules(resources.files(PACKAGE))[name])) or ""
    install = re.search(r"^Install: (.+)$", docstring, re.M)
    return Entry(
        name=name,
        target=f"{PACKAGE}.{name}",
        summary=docstring.partition("\n")[0],
        install=install[1] if install else "",
        needs=tuple(dict.fromkeys(_imports(name))),
    )


def _registered() -> Iterator[Entry]:
    for point in metadata.entry_points(group=PACKAGE):
        target = f"{point.module}:{point.attr}" if point.attr else point.module
        origin = f", from {point.dist.name} {point.dist.version}" if point.dist else ""
        yield Entry(point.name, target, summary=f"{target}{origin}")


def _parse(source: Traversable) -> ast.Module:
    return ast.parse(source.read_text("utf-8"))


def _imports(name: str) -> Iterator[str]:
    root = resources.files(PACKAGE)
    is_package = (root / name).is_dir()
    for source in _modules(root / name).values() if is_package else [root / f"{name}.py"]:
        for node in _parse(source).body:
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield str(node.module).partition(".")[0]
            elif isinstance(node, ast.ImportFrom) and node.level > is_package:
                # It builds on another bundled adapter.
                for other in [node.module] if node.module else [a.name for a in node.names]:
                    yield from _imports(other.partition(".")[0])


def _is_installed(module: str) -> bool:
    spec = util.find_spec(module)
    # Any folder of that name is found, as a namespace package; only an installed one is listed.
    return spec is not None and (spec.origin is not None or _is_distributed(module))


def _is_distributed(module: str) -> bool:
    return module in metadata.packages_distributions()
