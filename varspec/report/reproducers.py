"""Fills `--repro-dir` with a script for each symptom of each breached clause."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

import msgspec

from varspec.files import write_atomically
from varspec.report.breaches import Symptom, breaches
from varspec.report.scores import outcomes
from varspec.results import Report

INDEX = "varspec-index.json"
INDEX_VERSION = 1


class _Script(msgspec.Struct):
    file: str
    sha256: str
    """Of the file as it was written: only a file that still has it is ever deleted."""
    clause: str = ""
    symptom: str = ""
    cases: list[str] = []


class _Index(msgspec.Struct):
    index_version: int
    scripts: list[_Script]


def write_reproducers(report: Report, folder: Path) -> int:
    """Write the scripts and their index, and remove an earlier run's. Returns their number."""
    ours = {script.file for script in _read_index(folder) if _is_untouched(folder, script)}
    scripts = []
    for breach in breaches(outcomes(report)):
        for symptom in breach.symptoms:
            if symptom.finding.reproducer:
                scripts.append(_write(folder, symptom, ours))
    for stale in ours - {script.file for script in scripts}:
        (folder / stale).unlink(missing_ok=True)
    index = msgspec.json.encode(_Index(INDEX_VERSION, scripts))
    write_atomically(folder / INDEX, msgspec.json.format(index, indent=1) + b"\n")
    return len(scripts)


def _write(folder: Path, symptom: Symptom, ours: set[str]) -> _Script:
    content = symptom.finding.reproducer.encode("utf-8", "backslashreplace")
    name = f"{_stem(symptom)}.py"
    write_atomically(folder / name, content)
    return _Script(name, _digest(content), symptom.result.clause, symptom.name, symptom.cases)


def _stem(symptom: Symptom) -> str:
    """The same on every run and platform. Its hyphens keep it from shadowing any module."""
    clause = symptom.result.clause
    words = [
        re.sub(r"[^a-z0-9]+", "-", text.lower())[:48].strip("-") for text in (clause, symptom.name)
    ]
    unique = _digest(f"{clause} {symptom.name}".encode("utf-8", "backslashreplace"))[:6]
    return f"{'--'.join(words)}-{unique}"


def _read_index(folder: Path) -> list[_Script]:
    try:
        return msgspec.json.decode((folder / INDEX).read_bytes(), type=_Index).scripts
    except (OSError, msgspec.DecodeError):
        return []


def _is_untouched(folder: Path, script: _Script) -> bool:
    path = folder / script.file
    inside = re.fullmatch(r"[a-z0-9-]+\.py", script.file) and not path.is_symlink()
    return bool(inside) and path.is_file() and _digest(path.read_bytes()) == script.sha256


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
