"""Tells a full or unwritable temporary folder from a fault of the framework.

A framework can make any exception of it, or a crash, or a short file. So the folder itself is
examined, and nothing counts that happened while it had less room than any case needs.
"""

from __future__ import annotations

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from varspec.errors import SetupError
from varspec.results import Result, Verdict

MESSAGE_START = "cannot write to the temporary folder"

_LEAST_BYTES = 256 * 1024
_FULL = tuple(os.strerror(number) for number in (errno.ENOSPC, errno.EDQUOT))


def path() -> str:
    """Where native code writes too. `tempfile` would pass over it in silence if it is full."""
    usual = "/tmp" if os.name == "posix" else None
    named = (*map(os.environ.get, ("TMPDIR", "TEMP", "TMP")), usual)
    found = next((each for each in named if each and os.path.isdir(each)), None)
    return os.path.abspath(found or tempfile.gettempdir())


def shortage() -> str:
    """What is wrong with the folder now, if anything. Only a real write finds a quota."""
    try:
        with tempfile.TemporaryFile(dir=path()) as probe:
            probe.write(bytes(_LEAST_BYTES))
    except OSError as error:
        return _message(error.strerror or type(error).__name__)
    return ""


def shortage_during(result: Result) -> str:
    """What was wrong with the folder during the case that has just ended, if anything."""
    texts = [result.reason, *(finding.message for finding in result.findings)]
    for cause in _FULL:  # there may be room again by now
        if any(cause in text for text in texts):
            return _message(cause)
    # A full folder can cause the refusal that a case passes by, so passes are checked too.
    # They are most cases, so they get a quick look: a real write would double their cost.
    is_plain = result.verdict in (Verdict.PASS, Verdict.UNSUPPORTED) and not result.choice
    return "" if is_plain and _looks_usable(path()) else shortage()


@contextmanager
def required() -> Iterator[None]:
    """Replace whatever comes of the block by a `SetupError`, if the folder is short after it."""
    try:
        yield
    finally:
        if message := shortage():
            raise SetupError(message)


def _looks_usable(folder: str) -> bool:
    return os.access(folder, os.W_OK) and shutil.disk_usage(folder).free >= _LEAST_BYTES


def _message(cause: str) -> str:
    return f"{MESSAGE_START} ({cause.lower()}): make room there, or set TMPDIR to another"
