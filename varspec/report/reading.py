"""Reads a JSON report, or says in one line why a file is none."""

from __future__ import annotations

import codecs
from collections import Counter
from pathlib import Path

import msgspec

from varspec.errors import SetupError
from varspec.files import read_limited
from varspec.report.cleaning import clean
from varspec.report.json import NESTING_LIMIT, is_too_deep
from varspec.report.text import one_line
from varspec.results import SCHEMA_VERSION, Report

SIZE_LIMIT = 100_000_000
"""Bytes."""

_FOREIGN = "is not a varspec report ({}); `varspec run --json FILE` writes one"
_DAMAGED = "is damaged ({}); write it again with `varspec run --json FILE`"


class _Versions(msgspec.Struct):
    """What every version of the format begins with."""

    schema_version: int
    spec_version: str


class _Refused(Exception):
    """The rest of a sentence that begins with the file's name."""


def read_report(path: Path) -> Report:
    """Raises `SetupError` for anything but a whole report that this version can read."""
    try:
        report = _decode(read_limited(path, SIZE_LIMIT, "a report").removeprefix(codecs.BOM_UTF8))
        _check(report)
    except OSError as error:
        raise SetupError(f"cannot read {path}: {(error.strerror or str(error)).lower()}") from None
    except _Refused as refusal:
        raise SetupError(f"{path} {one_line(str(refusal), 400)}") from None
    return clean(report)  # an earlier varspec left private values in its reports


def _decode(content: bytes) -> Report:
    if content.startswith(codecs.BOM_UTF16_LE + "{".encode("utf-16-le")):
        raise _Refused("is in UTF-16, as PowerShell's `>` writes it; let `--json FILE` write it")
    if is_too_deep(content):
        raise _Refused(f"is nested deeper than the {NESTING_LIMIT} levels that a report may be")
    version = _schema_version(content)
    if version > SCHEMA_VERSION:
        raise _Refused(
            f"has schema version {version}, and this varspec reads up to {SCHEMA_VERSION}; "
            "upgrade varspec"
        )
    if version < 1:
        raise _Refused(_FOREIGN.format(f"there is no schema version {version}"))
    try:
        return msgspec.json.decode(content, type=Report)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _Refused(_DAMAGED.format(error)) from None


def _schema_version(content: bytes) -> int:
    try:
        return msgspec.json.decode(content, type=_Versions).schema_version
    except msgspec.ValidationError as error:
        raise _Refused(_FOREIGN.format(error)) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        if "truncated" in str(error):
            how = "truncated" if content.strip() else "empty"
            raise _Refused(f"is {how}; copy it again, or repeat the run") from None
        template = _DAMAGED if b'"schema_version"' in content else _FOREIGN
        raise _Refused(template.format(error)) from None


def _check(report: Report) -> None:
    """What the types cannot say, and a score would silently get wrong."""
    clauses = Counter(clause.id for clause in report.clauses)
    cases = Counter(f"{result.clause} [{result.case}]" for result in report.results)
    if doubled := [name for name, times in (clauses + cases).items() if times > 1]:
        raise _Refused(_DAMAGED.format(f"it holds {doubled[0]} twice"))
    if unknown := {result.clause for result in report.results} - clauses.keys():
        raise _Refused(_DAMAGED.format(f"it has results for {min(unknown)}, and not that clause"))
    if (shard := report.run.shard) and not 1 <= shard[0] <= shard[1]:
        raise _Refused(_DAMAGED.format(f"there is no shard {shard[0]}/{shard[1]}"))
