"""Workers behind xdist's `--tx` gateways.

A gateway does not become a worker itself. It runs `agent`, and its workers are that process's
children. So a crash there is examined and retried as one here is, and ends no socket server.
"""

from __future__ import annotations

import os
import re
import shlex
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TypeVar

from msgspec import structs

import varspec
from varspec.errors import SetupError, VarspecError
from varspec.runner.plan import Plan, decode, encode
from varspec.runner.retry import Retried
from varspec.runner.watchdog import Death

T = TypeVar("T")

LOCAL = "popen"
"""The gateway of a worker that the controller starts itself."""

_KINDS = ("popen", "ssh", "socket", "vagrant_ssh")
_SETTINGS = ("python", "chdir", "nice", "id", "via", "ssh_config", "dont_write_bytecode")
_START = """
import sys
sys.path[:] = filter(None, sys.path)
import varspec
channel.send(varspec.__version__)
from varspec.runner.agent import serve
serve(channel)
"""


def expand(options: Iterable[str]) -> list[str]:
    """One specification for each worker: `2*popen` is two."""
    specs = []
    for option in options:
        repeat = re.fullmatch(r"([1-9]\d*)\*(.*)", option)
        count, spec = (int(repeat[1]), repeat[2]) if repeat else (1, option)
        keys = {part.partition("=")[0] for part in spec.split("//") if not part.startswith("env:")}
        if keys.isdisjoint(_KINDS):
            raise SetupError(f"--tx {option} names no gateway: write popen, ssh=HOST or 4*ssh=HOST")
        if unknown := keys.difference(_KINDS, _SETTINGS):
            raise SetupError(
                f"--tx {option} has the key {min(unknown)!r}: "
                f"choose from {', '.join(_SETTINGS)} and env:NAME"
            )
        specs += [spec] * count
    sockets = [part for spec in set(specs) for part in spec.split("//") if part[:7] == "socket="]
    if twice := [socket for socket in sockets if sockets.count(socket) > 1]:
        raise SetupError(f"--tx {twice[0]} serves one gateway at a time: write N*{twice[0]} once")
    return specs


class Gateway:
    """A `Site` in another process, which may be on another machine."""

    def __init__(self, group: Any, spec: str, folder: str) -> None:
        import execnet

        self._name = f"--tx {spec}"
        try:
            self._gateway = group.makegateway(_resolved(execnet.XSpec(spec), folder))
            self._channel = self._gateway.remote_exec(_START)
            version = self._channel.receive()
        except Exception as error:  # execnet has no base class for its errors
            raise SetupError(
                f"cannot start varspec through {self._name} ({_last_line(error)}): "
                "check the gateway, and that varspec is installed for its Python"
            ) from None
        if version != varspec.__version__:
            raise SetupError(
                f"{self._name} has varspec {version}: install {varspec.__version__} there"
            )
        self._folder, clock = self._receive(self._channel)
        self._skew = clock - time.time()
        self.id: str = self._gateway.id

    def localize(self, plan: Plan) -> Plan:
        sweep = plan.sweep and structs.replace(plan.sweep, until=plan.sweep.until + self._skew)
        return structs.replace(plan, folder=self._folder, sweep=sweep)

    def log(self, worker: str) -> str:
        return self._call("log", str, worker=worker)

    def watch(self, worker: str, pid: int) -> None:
        self._call("watch", type(None), worker=worker, pid=pid)

    def death(self, worker: str) -> Death:
        return self._call("death", Death, worker=worker)

    def retry(self, plan: Plan, id: str, first: Death) -> Retried:
        return self._call("retry", Retried, plan=plan, id=id, first=first)

    def close(self) -> None:
        with suppress(OSError):
            self._channel.close()

    def _call(self, method: str, returns: type[T], **arguments: object) -> T:
        text = encode({name: encode(value) for name, value in arguments.items()})
        try:
            reply = self._gateway.newchannel()
            self._channel.send((reply, method, text))
        except OSError:
            raise VarspecError(f"{self._name} was lost") from None
        error, answer = self._receive(reply)
        if error:
            raise VarspecError(error)
        value: T = decode(answer, returns)
        return value

    def _receive(self, channel: Any) -> Any:
        try:
            return decode(channel.receive(), list)
        except (EOFError, channel.RemoteError) as error:
            raise VarspecError(f"{self._name} was lost ({_last_line(error)})") from None


def _resolved(spec: Any, folder: str) -> Any:
    """The controller works in a scratch folder, and a local path is meant from the start folder."""
    spec.execmodel = "thread"
    spec.id, spec.via = (name and f"agent-{name}" for name in (spec.id, spec.via))  # not xdist's
    if spec.popen and not spec.via:
        spec.chdir = os.path.join(folder, spec.chdir or "")
        if not os.path.isdir(spec.chdir):  # execnet would make it
            raise NotADirectoryError(f"there is no folder {spec.chdir}")
        if spec.python and os.sep in spec.python.split()[0]:
            program, *options = shlex.split(spec.python, posix=os.name == "posix")
            spec.python = shlex.join([os.path.join(folder, program), *options])
    return spec


def _last_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[-1]
