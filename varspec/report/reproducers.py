"""Fills `--repro-dir`: a script for each symptom, and an archive with one for each finding."""

from __future__ import annotations

import hashlib
import io
import itertools
import os
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from varspec.causes import Sighting, sightings
from varspec.errors import SetupError
from varspec.files import check_writable, read_limited, write_atomically
from varspec.report.breaches import symptoms
from varspec.report.json import NESTING_LIMIT, encode, is_too_deep
from varspec.report.scores import outcomes
from varspec.results import Report

INDEX = "varspec-index.json"
INDEX_VERSION = 1
INDEX_LIMIT = 20_000_000
"""Bytes."""
ARCHIVE = "all-findings.zip"
_LARGEST_FILE = 100_000_000


class _Entry(msgspec.Struct, omit_defaults=True):
    file: str
    sha256: str
    """Of the file as it was written. Only a file that still has it is replaced or deleted."""
    clause: str = ""
    symptom: str = ""
    cases: list[str] = []


class _Index(msgspec.Struct):
    index_version: int
    files: list[_Entry]


def check_folder(folder: Path) -> None:
    """Raise `SetupError` now if `write_reproducers` would later."""
    check_writable(folder / INDEX)
    _read_index(folder)


def write_reproducers(report: Report, folder: Path) -> int:
    """Write this run's files in place of an earlier run's. Returns the number of scripts."""
    earlier = {entry.file: entry for entry in _read_index(folder)}
    ours = {name for name, entry in earlier.items() if _is_untouched(folder, entry)}
    entries: list[_Entry] = []
    everything: list[Sighting] = []
    for symptom in (
        s for outcome in outcomes(report) for s in symptoms(sightings(outcome.breaches))
    ):
        if scripted := [(r, finding) for r, finding in symptom.sightings if finding.reproducer]:
            # What a baseline does not know yet is what its reader came for.
            result, finding = min(scripted, key=lambda sighting: sighting[1].known is not None)
            content = _utf8(finding.reproducer)
            name = _write(folder, f"{_stem(result.clause, symptom.name)}.py", content, ours)
            entries.append(_Entry(name, _hash(content), result.clause, symptom.name, symptom.cases))
            everything += scripted
    scripts = len(entries)
    if len(everything) > scripts:
        content = _archive(everything)
        entries.append(_Entry(_write(folder, ARCHIVE, content, ours), _hash(content)))
    write_atomically(folder / INDEX, encode(_Index(INDEX_VERSION, entries)))
    for stale in ours - {entry.file for entry in entries}:
        (folder / stale).unlink(missing_ok=True)
    return scripts


def _write(folder: Path, name: str, content: bytes, ours: set[str]) -> str:
    """Write under `name`, or beside it if that is someone's own file or a script they edited."""
    stem, _, suffix = name.rpartition(".")
    names = itertools.chain([name], (f"{stem}-{n}.{suffix}" for n in itertools.count(2)))
    free = next(n for n in names if n in ours or _is_free(folder / n, content))
    write_atomically(folder / free, content)
    return free


def _is_free(path: Path, content: bytes) -> bool:
    if path.is_symlink():
        return False
    return not path.exists() or (path.is_file() and _hash_file(path) == _hash(content))


def _archive(sightings: Sequence[Sighting]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for result, finding in sightings:
            name = f"{_slug(result.clause)}/{_stem(result.case, finding.signature)}.py"
            # A bare ZipInfo has a fixed date, so equal runs give equal bytes.
            archive.writestr(zipfile.ZipInfo(name), _utf8(finding.reproducer), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _stem(*texts: str) -> str:
    """The same on every run and platform. Its hyphens keep it from shadowing any module."""
    return f"{'--'.join(map(_slug, texts))}-{_hash(_utf8(' '.join(texts)))[:8]}"


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:48].strip("-") or "x"


def _read_index(folder: Path) -> list[_Entry]:
    """Raises `SetupError` if something else has the index's name, and so must not be replaced."""
    path = folder / INDEX

    def refusal(cause: str) -> SetupError:
        return SetupError(f"{path} {cause}; give --repro-dir another folder, or delete that file")

    if not os.path.lexists(path):
        return []
    if path.is_symlink() or not path.is_file():
        raise refusal("is a link, or no plain file")
    try:
        content = read_limited(path, INDEX_LIMIT, "an index")
        if is_too_deep(content):
            raise refusal(f"is nested deeper than the {NESTING_LIMIT} levels that an index may be")
        if not content.strip():
            return []
        index = msgspec.json.decode(content, type=_Index)
    except OSError as error:
        raise refusal(f"cannot be read ({error.strerror})") from None
    except (ValueError, msgspec.DecodeError):
        raise refusal("is not varspec's index of reproducers, or is damaged") from None
    if index.index_version != INDEX_VERSION:
        raise refusal(f"has version {index.index_version}, and this varspec reads {INDEX_VERSION}")
    return index.files


def _is_untouched(folder: Path, entry: _Entry) -> bool:
    path = folder / entry.file
    inside = re.fullmatch(r"[a-z0-9-]{1,200}\.(py|zip)", entry.file) and not path.is_symlink()
    return bool(inside) and path.is_file() and _hash_file(path) == entry.sha256


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")


def _hash_file(path: Path) -> str:
    """Empty for a file that cannot be one of ours."""
    try:
        return _hash(read_limited(path, _LARGEST_FILE, "a reproducer"))
    except (OSError, SetupError):
        return ""


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
