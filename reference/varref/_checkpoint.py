"""Checkpoints: a module's values in an npz archive, with a format version and no pickle."""

import math
import os
from pathlib import Path

import numpy as np

from . import _archive
from ._devices import to_numpy
from ._errors import ArgumentError, FormatError
from ._module import Module
from ._types import HostArray

VERSION = 1
_VERSION_KEY = "varref_checkpoint_version"
_PREFIX = "parameters/"


def save(module: Module, path: str | os.PathLike[str]) -> None:
    """Write the module's values to `path`, which holds either its old content or all the new."""
    _check_arguments(module, path)
    entries = {_VERSION_KEY: np.asarray(VERSION)}
    entries |= {_PREFIX + name: to_numpy(array) for name, array in module.state_dict().items()}
    try:
        _archive.write(Path(os.path.realpath(path)), entries)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise FormatError(
            f"path={os.fspath(path)!r} cannot be written ({reason}); "
            "choose a writable file, and give each parameter a name of plain text."
        ) from error


def load(module: Module, path: str | os.PathLike[str], *, strict: bool = True) -> list[str]:
    """Load what `save` wrote, as `load_state_dict` does: each parameter stays on its device.

    Unless it is `strict`, it skips the names that only one side has, and returns them.
    """
    _check_arguments(module, path)
    entries = _read(os.fspath(path), _declared_bytes(module))
    _check_version(os.fspath(path), entries.pop(_VERSION_KEY, None))
    values = {key.removeprefix(_PREFIX): array for key, array in entries.items()}
    if len(values) != len(entries):
        raise FormatError(f"path={os.fspath(path)!r} names a parameter twice; save it again.")
    if strict:
        module.load_state_dict(values)
        return []
    return _load_matching(module, values)


def _load_matching(module: Module, values: dict[str, HostArray]) -> list[str]:
    slots = module._slots()
    matching = {name: array for name, array in values.items() if name in slots}
    part = Module()
    vars(part).update({name: slots[name] for name in matching})
    part.load_state_dict(matching)
    return sorted(slots.keys() ^ values.keys())


def _check_arguments(module: object, path: object) -> None:
    if not isinstance(module, Module):
        raise ArgumentError(f"type(module)={type(module).__name__}: pass a Module, then the path.")
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"path={path!r} is no path; pass a str or a Path.")


def _declared_bytes(module: Module) -> int:
    layouts = (parameter._state.content for parameter in module._slots().values())
    return sum(
        math.prod(x.shape) * x.dtype.itemsize for x in layouts if x.shape and x.dtype is not None
    )


def _read(path: str, expected_bytes: int) -> dict[str, HostArray]:
    try:
        return _archive.read(path, expected_bytes)
    except Exception as error:  # Damage surfaces from zipfile, zlib and NumPy under many types.
        raise FormatError(
            f"path={path!r} is missing, damaged or no npz archive ({error}); "
            "pass a whole file written by varref.save()."
        ) from error


def _check_version(path: str, version: object) -> None:
    if not isinstance(version, np.ndarray) or version.shape or version.dtype.kind != "i":
        raise FormatError(
            f"path={path!r} is an archive but no varref checkpoint; "
            "to load its arrays, pass numpy.load(path) to load_state_dict()."
        )
    if version != VERSION:
        raise FormatError(
            f"path={path!r} has version={version}, and this varref reads version {VERSION}; "
            "upgrade varref."
        )
