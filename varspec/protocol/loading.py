"""Loads an adapter by name, as `module:Class`, or from a file."""

from __future__ import annotations

import difflib
import importlib
import os
import re
import sys
import traceback
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import util
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType

from varspec.errors import SetupError, cause_of
from varspec.protocol import catalogue
from varspec.protocol.adapter import Adapter
from varspec.protocol.backend import Backend
from varspec.protocol.checkout import require_the_checkout
from varspec.protocol.filters import as_given, silenced
from varspec.protocol.searching import TidyLoader, search_beside

_FILE = re.compile(r"(?P<path>.+\.py)(?::(?P<attribute>[\w.]+))?")
_MODULE = re.compile(r"\w[\w.]*:[\w.]+")


def load_backend(
    spec: str, devices: Sequence[str] = (), require_kinds: Sequence[str] = ()
) -> Backend:
    """Import and check the adapter that `spec` names. All that can go wrong is a `SetupError`.

    `spec` is a bundled name, an entry point's name, `module:Class` or `path/to/file.py[:Class]`.
    """
    file = _FILE.fullmatch(spec)
    entry = None if file or _MODULE.fullmatch(spec) else _named(spec)
    set_up = _set_up(spec)
    with _explaining(spec, entry):
        if file:
            module, attribute = _import_file(Path(file["path"])), file["attribute"]
        else:
            name, _, attribute = (entry.target if entry else spec).partition(":")
            module = importlib.import_module(name) if entry else _import_module(name)
        adapter = _named_class(module, attribute, spec) if attribute else _only_class(module, spec)
        backend = Backend(adapter(), devices, require_kinds)
    with silenced():
        require_the_checkout(adapter)
    backend.set_up = set_up
    return backend


def require_findable(spec: str) -> None:
    """Raise now the `SetupError` for a name or a file that does not exist. It imports nothing."""
    if file := _FILE.fullmatch(spec):
        _require_file(Path(file["path"]))
    elif not _MODULE.fullmatch(spec):
        _named(spec)


def _require_file(path: Path) -> None:
    if not path.is_file():
        raise SetupError(f"there is no adapter file {path}: give its path from {Path.cwd()}")


def _set_up(spec: str) -> str:
    """Code by which another Python loads the adapter as this one is about to."""
    return (
        "import gc; gc.disable()\n"  # It lives for one call, and would only walk its imports.
        f"import os, sys; os.chdir({os.getcwd()!r}); sys.path[:] = {[*map(str, sys.path)]}\n"
        "from varspec.protocol import loading, searching\n"
        f"searching.search_last(os.getcwd()); loading.load_backend({spec!r}); gc.freeze()\n"
    )


def _named(name: str) -> catalogue.Entry:
    entry = catalogue.find(name)
    if entry is None:
        near = difflib.get_close_matches(name, [e.name for e in catalogue.entries()], n=1)
        hint = f"did you mean {near[0]!r}? " if near else ""
        raise SetupError(
            f"there is no adapter {name!r}: {hint}`varspec adapters` lists the names; "
            "give your own as module:Class or path/to/file.py"
        )
    return entry


def _import_file(path: Path) -> ModuleType:
    _require_file(path)
    location = str(path.resolve())
    search_beside(path.resolve())
    # Not the file's own name: an adapter is often named like the framework that it imports.
    name = f"_varspec_adapter_{zlib.crc32(bytes(path.resolve())):08x}"
    return _execute(util.spec_from_file_location(name, location))


def _import_module(name: str) -> ModuleType:
    spec = None if name in sys.modules else util.find_spec(name)
    if spec is None or type(spec.loader) is not SourceFileLoader or name in sys.modules:
        return importlib.import_module(name)
    module = _execute(spec)
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
    return module


def _execute(spec: ModuleSpec | None) -> ModuleType:
    assert spec is not None
    spec.loader = TidyLoader(spec.name, str(spec.origin))
    # Registered, because `inspect` and pickle find a class's module by its name.
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
    return module


def _named_class(module: ModuleType, attribute: str, spec: str) -> type[Adapter]:
    found: object = module
    for name in attribute.split("."):
        found = getattr(found, name, None)
    if isinstance(found, type) and issubclass(found, Adapter):
        return found
    names = ", ".join(adapter.__name__ for adapter in _defined_in(module))
    fix = f"choose from {names}" if names else "define one"
    raise SetupError(f"{spec} is not a subclass of varspec.Adapter: {fix}")


def _only_class(module: ModuleType, spec: str) -> type[Adapter]:
    defined = _defined_in(module)
    leaves = [a for a in defined if not any(a in other.__mro__[1:] for other in defined)]
    if not leaves:
        raise SetupError(f"{spec} has no public subclass of varspec.Adapter: define one")
    if len(leaves) > 1:
        names = ", ".join(adapter.__name__ for adapter in leaves)
        raise SetupError(f"{spec} defines {names}: name one, as {spec}:{leaves[0].__name__}")
    return leaves[0]


def _defined_in(module: ModuleType) -> list[type[Adapter]]:
    public = (value for name, value in vars(module).items() if not name.startswith("_"))
    classes = dict.fromkeys(value for value in public if isinstance(value, type))
    return [c for c in classes if issubclass(c, Adapter) and c.__module__ == module.__name__]


@contextmanager
def _explaining(spec: str, entry: catalogue.Entry | None) -> Iterator[None]:
    try:
        with as_given():
            yield
    except (SetupError, KeyboardInterrupt):
        raise
    except ModuleNotFoundError as error:
        fix = entry.install if entry and entry.install else "install it, or set PYTHONPATH"
        raise SetupError(
            f"cannot load {spec}: {_one_line(error)} in {sys.prefix}: {fix}"
        ) from error
    except BaseException as error:  # as SystemExit, or pytest's skip
        fix = f"mend that, or: {entry.install}" if entry and entry.install else "mend that first"
        raise SetupError(
            f"cannot load {spec}: {type(error).__name__}: {_one_line(error)}{_place(error)}: {fix}"
        ) from error


def _one_line(error: BaseException) -> str:
    return " ".join(str(error).split())[:300] + cause_of(error)


def _place(error: BaseException) -> str:
    if isinstance(error, SyntaxError):  # its text has the place
        return ""
    frames = traceback.extract_tb(error.__traceback__)
    last = next(frame for frame in reversed(frames) if not frame.filename.startswith("<"))
    return "" if last.filename == __file__ else f" ({last.filename}:{last.lineno})"
