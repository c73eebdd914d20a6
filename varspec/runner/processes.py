"""Ends workers together with whatever the framework started in them."""

from __future__ import annotations

import os
import signal
import stat
import threading
from contextlib import suppress

_FIRST_DESCRIPTORS = range(3, 32)
_REAPING_SECONDS = 5

DETACH = """
import os
os.dup2(os.open(channel.receive(), os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
if os.name == "posix":
    os.setsid()
channel.send(os.getpid())
"""
"""The first thing that execnet runs in a worker: log stderr, and lead a session of its own."""


def prepare_for_crashes() -> None:
    """Dump no core, and let no forked child keep the pipes to the controller open."""
    if os.name != "posix":
        return
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    pipes = [descriptor for descriptor in _FIRST_DESCRIPTORS if _is_pipe(descriptor)]

    def let_go() -> None:
        with open(os.devnull, "r+b") as nowhere:
            while pipes:
                os.dup2(nowhere.fileno(), pipes.pop(), inheritable=False)

    os.register_at_fork(after_in_child=let_go)


def _is_pipe(descriptor: int) -> bool:
    try:
        return stat.S_ISFIFO(os.fstat(descriptor).st_mode)
    except OSError:
        return False


def kill_group(pid: int) -> None:
    """End a process that leads a session, and all that it started."""
    with suppress(OSError):
        if os.name == "posix":
            os.killpg(pid, signal.SIGKILL)
        else:
            os.kill(pid, signal.SIGTERM)


class WorkerProcess:
    """Watches a worker, and ends its children when it dies.

    xdist learns of a death from the end of a pipe, which a child that native code forked holds.
    """

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._status: int | None = None
        self._ended = threading.Event()
        if os.name == "posix":
            threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        with suppress(ChildProcessError):  # execnet was first, at the end of the run
            self._status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        kill_group(self._pid)
        self._ended.set()

    def end(self) -> int | None:
        """Kill the process if it still runs, and give its exit status where that is known."""
        if not self._ended.is_set():
            kill_group(self._pid)
        if os.name == "posix":
            self._ended.wait(_REAPING_SECONDS)
        return self._status
