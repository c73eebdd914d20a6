"""Retries a case whose worker died, alone in a fresh process."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct, structs

from varspec.errors import VarspecError
from varspec.results import Finding, Result, Verdict, signature
from varspec.runner.plan import Plan, decode, encode
from varspec.runner.processes import kill_group
from varspec.runner.watchdog import Death, autopsy

_START = (
    "import sys; sys.path[:] = sys.argv[5:]; "
    "from varspec.runner.journal import main; main(*sys.argv[1:5])"
)


class LastCall(Struct, frozen=True, kw_only=True):
    """The call that the process was about to make."""

    route: str
    reproducer: str
    example: str
    example_class: str
    size: int
    drawn: bool
    limit: float


class Entry(Struct, frozen=True):
    """The journal's latest entry, which replaces the one before."""

    result: Result
    call: LastCall | None = None
    """None once the case has ended."""


@dataclass(frozen=True)
class Retried:
    result: Result
    route: str = ""
    """What ended the process again, if anything did."""


def retry(plan: Plan, id: str, first: Death, scratch: Path) -> Retried:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    log, journal = folder / "retry.log", folder / "journal.json"
    death = autopsy(log, _run([encode(plan), id, str(log), str(journal)], log))
    if not journal.exists():
        raise VarspecError(f"a worker {first} in {id}, and its retry {death} before any call")
    entry: Entry = decode(journal.read_text(), Entry)
    if entry.call is None:  # the case ran to its end
        return Retried(structs.replace(entry.result, first_try=str(first)))
    result = structs.replace(
        entry.result,
        verdict=Verdict.TIMEOUT if death.hung else Verdict.CRASH,
        findings=(*entry.result.findings, _finding(entry.call, death)),
    )
    return Retried(result, entry.call.route)


def _run(arguments: list[str], log: Path) -> int:
    with log.open("wb") as errors:
        process = subprocess.Popen(
            [sys.executable, "-c", _START, *arguments, *map(os.fspath, sys.path)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
    try:
        return process.wait()
    finally:
        kill_group(process.pid)
        process.wait()


def _finding(call: LastCall, death: Death) -> Finding:
    symptom = f"the process survives: {call.route} {'hangs' if death.hung else 'crashes'}"
    expected = "a result or an exception"
    observed = (
        f"no answer within {round(call.limit, 1) or call.limit:g} s"
        if death.hung
        else f"the process {death}"
    )
    return Finding(
        signature=signature(symptom, call.example_class),
        message=f"{symptom}: expected {expected}, observed {observed}",
        reproducer=call.reproducer,
        expected=expected,
        observed=observed,
        example=call.example,
        size=call.size,
        drawn=call.drawn,
    )
