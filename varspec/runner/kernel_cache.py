"""Keeps the frameworks' own caches of compiled kernels from one run to the next.

They are stored as one archive. Its checksums and its stamp keep a damaged or stale kernel away from
the framework, which would run it unchecked.
"""

from __future__ import annotations

import hashlib
import io
import os
import platform
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from varspec.errors import SetupError
from varspec.files import write_atomically

_LARGEST = 200 * 10**6
"""Entries never expire one by one, so a cache that has outgrown this starts afresh."""


def archive_of(cache_dir: Path, adapter: str) -> Path:
    return cache_dir.absolute() / f"kernels-{re.sub(r'[^A-Za-z0-9]+', '-', adapter)[-60:]}.zip"


def restore(archive: Path, folder: Path) -> None:
    """Unpack the archive if it is sound, and point the processes of this run at the folder."""
    # JAX warns if it reads an entry that another worker is writing, and a filter could make that
    # an error.
    if sys.warnoptions:
        return
    try:
        with ZipFile(archive) as kept:
            if kept.comment == _stamp() and sum(m.file_size for m in kept.filelist) <= _LARGEST:
                kept.extractall(folder)
    except Exception:  # A damaged archive fails in many ways, and each means a cold start.
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    os.environ.update(
        JAX_COMPILATION_CACHE_DIR=str(folder / "jax"),
        JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0",
        # Otherwise the folder's path, which is new for each run, becomes part of every key.
        JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES="none",
        CACHEDB=str(folder / "tinygrad" / "cache.db"),
    )


def keep(archive: Path, folder: Path) -> None:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    if not paths:
        return
    packed = io.BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED, compresslevel=1) as kept:
        kept.comment = _stamp()
        for path in paths:
            kept.write(path, path.relative_to(folder))
    with suppress(SetupError):  # A full disk costs the cache, and not the run's results.
        write_atomically(archive, packed.getvalue())


def _stamp() -> bytes:
    return hashlib.sha256(b"\0".join(_unkeyed())).hexdigest().encode()


def _unkeyed() -> Iterator[bytes]:
    """What a kernel depends on, and a framework leaves out of its keys."""
    yield f"{sys.platform} {platform.machine()} {platform.processor()}".encode()
    if (processors := Path("/proc/cpuinfo")).exists():
        yield from re.findall(rb"^(?:flags|Features)\b.*", processors.read_bytes(), re.M)[:1]
    # tinygrad keys a kernel by its source alone, and a pull request may change how it is compiled.
    tinygrad = find_spec("tinygrad")
    for root in map(Path, (tinygrad and tinygrad.submodule_search_locations) or ()):
        compilers = [*root.glob("device.py"), *root.glob("runtime/*.py")]
        compilers += root.glob("runtime/support/*.py")
        yield from (path.read_bytes() for path in sorted(compilers))
