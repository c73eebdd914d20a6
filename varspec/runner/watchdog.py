"""Ends a process that hangs, and tells afterwards how a process ended."""

from __future__ import annotations

import faulthandler
import mmap
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_FAULT, _CALL = ".fault", ".call"
_TAIL_BYTES = 2000
_NAME_BYTES = 128


class Watchdog:
    """A timer in a C thread, which needs no GIL. Its files lie beside the process's log."""

    def __init__(self, log: Path) -> None:
        self._file = log.with_suffix(_FAULT).open("w")
        faulthandler.enable(self._file)
        log.with_suffix(_CALL).write_bytes(b" " * _NAME_BYTES)
        with log.with_suffix(_CALL).open("r+b") as file:
            self._call = mmap.mmap(file.fileno(), _NAME_BYTES)

    def note(self, call: str) -> None:
        """Leave the name of the next call where it outlives the process, with no system call."""
        self._call[:] = _padded(call)

    def arm(self, seconds: float) -> None:
        """End the process in this many seconds from now. 0 is never."""
        if seconds:
            faulthandler.dump_traceback_later(seconds, exit=True, file=self._file)

    def disarm(self) -> None:
        faulthandler.cancel_dump_traceback_later()

    @contextmanager
    def limit(self, seconds: float) -> Iterator[None]:
        self.arm(seconds)
        try:
            yield
        finally:
            self.disarm()


@cache
def _padded(name: str) -> bytes:
    return name.encode().ljust(_NAME_BYTES)[:_NAME_BYTES]


@dataclass(frozen=True)
class Death:
    """How a process ended."""

    hung: bool
    cause: str
    """As `SIGSEGV` or `exit status 1`."""
    stderr_line: str
    """The last line of its stderr. It may hold anything, so it is for the terminal alone."""
    last_call: str

    def __str__(self) -> str:
        return "hung" if self.hung else f"crashed ({self.cause})"


def read_death(log: Path, status: int | None) -> Death:
    """`status` is as `subprocess` gives it: negative for a signal."""
    fault = log.with_suffix(_FAULT)
    hung = fault.exists() and fault.read_bytes().startswith(b"Timeout (")
    return Death(hung, _cause(status), _last_line(log), _last_line(log.with_suffix(_CALL)))


def _cause(status: int | None) -> str:
    if status is None:
        return "cause unknown"
    names = {-number.value: number.name for number in signal.Signals}
    return names.get(status, f"exit status {status}")


def _last_line(log: Path) -> str:
    if not log.exists():
        return ""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        lines = file.read().decode(errors="replace").strip().splitlines()
    return "".join(filter(str.isprintable, lines[-1]))[:200] if lines else ""
