"""The connections that carry execnet's messages to a worker or an agent.

execnet's own connections wait for ever for a stalled peer, take a line that Python prints at
start-up for their handshake, and raise in xdist's teardown when a relayed worker has just died.
A `Link` does its I/O in threads of its own, and turns whatever goes wrong into the end of input.
"""

from __future__ import annotations

import math
import shlex
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from types import SimpleNamespace
from typing import Any

from varspec.runner.internals import gateway_command
from varspec.runner.processes import interpreter_options, kill_group, python

_CHUNK_BYTES = 1 << 16
_TICK_SECONDS = 0.25
_GATHERING_SECONDS = 0.005
"""A message wakes three threads here, which costs as much as a case. So several come at once."""


class Link:
    """A connection, with the methods that execnet calls on what it names an IO."""

    def __init__(
        self,
        receive: Callable[[], bytes],
        send: Callable[[bytes], object],
        hang_up: Callable[[], object],
        wait: Callable[[], object] = lambda: None,
    ) -> None:
        self.timeout = math.inf
        """After this many seconds of silence, the link is cut."""
        self.has_ended = self.has_stalled = False
        self.wait, self._hang_up = wait, hang_up
        self._unread = bytearray()
        self._incoming: SimpleQueue[bytes] = SimpleQueue()
        self._outgoing: SimpleQueue[bytes] = SimpleQueue()
        for ends in ((receive, self._incoming.put), (self._outgoing.get, send)):
            threading.Thread(target=_pump, args=ends, daemon=True).start()

    def read(self, count: int) -> bytes:
        while len(self._unread) < count:
            self._unread += self.receive()
        data = bytes(self._unread[:count])
        del self._unread[:count]
        return data

    def receive(self) -> bytes:
        """The next bytes. The wait is counted in ticks, so time spent suspended is no stall."""
        silence = 0.0
        while not self.has_ended:
            try:
                if data := self._incoming.get(timeout=_TICK_SECONDS):
                    return data
                self.has_ended = True
            except Empty:
                silence += _TICK_SECONDS
                if silence >= self.timeout:
                    self.has_stalled = self.has_ended = True
                    self.kill()
        raise EOFError("the connection was closed")

    def write(self, data: bytes) -> None:
        self._outgoing.put(data)

    def kill(self) -> None:
        with suppress(OSError):
            self._hang_up()
        self._incoming.put(b"")
        self._outgoing.put(b"")

    def close_read(self) -> None:
        self._outgoing.put(b"")

    def close_write(self) -> None:
        """execnet has sent its last message, which is what ends the other side."""


def _pump(source: Callable[[], bytes], sink: Callable[[bytes], object]) -> None:
    """Pass on data, and then the empty bytes that mark its end."""
    with suppress(Exception):  # execnet has no base class for its errors
        while data := source():
            sink(data)
    with suppress(Exception):
        sink(b"")


def to_process(process: subprocess.Popen[bytes]) -> Link:
    stdin: Any = process.stdin
    stdout: Any = process.stdout

    def receive() -> bytes:
        data: bytes = stdout.read1(_CHUNK_BYTES)
        if not data:
            stdout.close()
        elif len(data) < _CHUNK_BYTES:
            time.sleep(_GATHERING_SECONDS)
        return data

    def send(data: bytes) -> None:
        stdin.write(data)
        stdin.flush()
        if not data:
            stdin.close()

    def hang_up() -> None:
        if process.poll() is None:
            kill_group(process.pid)  # a wrapper's stopped child would hold our stderr for ever
            process.kill()

    return Link(receive, send, hang_up, process.wait)


def to_socket(address: str, seconds: float) -> Link:
    host, _, port = address.rpartition(":")
    peer = socket.create_connection((host, int(port)), seconds)
    peer.settimeout(None)
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    hang_up = partial(peer.shutdown, socket.SHUT_RDWR)
    return Link(partial(peer.recv, _CHUNK_BYTES), peer.sendall, hang_up, peer.close)


def to_agent(settings: dict[str, Any]) -> Link:
    """Start the Python of a `popen`, `ssh` or `vagrant_ssh` gateway, with this one's options."""
    spec: Any = SimpleNamespace(**settings)
    if spec.python or not spec.popen:
        spec.python = f"{spec.python or 'python'} {shlex.join(interpreter_options())}"
    else:
        spec.python = shlex.join(python())
    command = gateway_command(spec)
    may_prompt = not spec.popen and _has_terminal()  # as ssh does for a password
    pipe = subprocess.PIPE
    return to_process(
        subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=not may_prompt)
    )


def _has_terminal() -> bool:
    with suppress(OSError), open("/dev/tty", "rb"):
        return True
    return False


def relay(link: Link, channel: Any) -> None:
    """Join a link to one of execnet's channels, until either ends."""
    channel.setcallback(lambda data: link.kill() if data is None else link.write(data), None)
    with suppress(EOFError, OSError):
        while True:
            channel.send(link.receive())
    link.wait()
