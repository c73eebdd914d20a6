"""Reads a baseline. Each mistake in it gets its line, its cause and its fix."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Any

import msgspec

from varspec import clauses
from varspec.gate.baseline import (
    ANY,
    FORMAT,
    GAPS,
    PYTHON,
    Baseline,
    Claim,
    Device,
    Entry,
    Gap,
    Hole,
    Runner,
)
from varspec.gate.document import Document, Item, Pair, Table
from varspec.gate.layout import toml
from varspec.gate.patterns import EVERY, Pattern, alternatives
from varspec.gate.source import Source
from varspec.results import Known, RouteInfo, Storage
from varspec.versions import is_newer, newest, up_to

RUNNER, CHOICES, NOT_RUN, KNOWN = TABLES = "[[runner]]", "[choices]", "[not-run]", "[[known]]"
_BLOCKED_ON = re.compile(r"(?P<cases>.*) on (?P<classes>[\w%|. -]+)")
_ROUTE = re.compile(r"(?P<id>[\w.]+)(?:\((?P<options>[\w,]+)\))?(?:\[(?P<marks>.+)\])?")
_MARK = re.compile(r"raw|kind=(variable|parameter)|devices=.+")


def load_baseline(path: Path, *, may_extend: bool = True) -> Baseline:
    """Raises `SetupError` if the file is missing or wrong."""
    source = Source.read(path)
    if not source.text.strip():
        raise source.error(1, "the file is empty: delete it, and create it with --update-baseline")
    return read(source, source.document(), may_extend=may_extend)


def read(source: Source, document: Document, *, may_extend: bool = True) -> Baseline:
    try:
        return _baseline(source.path, document, may_extend)
    except _Mistake as mistake:
        raise source.error(*mistake.args) from None


def read_claim(value: Any) -> Claim:
    if not isinstance(value, dict):
        raise ValueError(f"{toml(value)} is no finding: write {{ clause = ..., cases = ..., ... }}")
    _check_keys(value, ("clause", "cases", "symptom", "examples"))
    return Claim(
        _clause(value["clause"]),
        _patterns(value["cases"]),
        frozenset(_texts(value["symptom"])),
        frozenset().union(*map(alternatives, _texts(value["examples"]))),
    )


def read_gap(value: Any) -> tuple[str, Pattern, frozenset[str]]:
    """A clause, its cases, and the classes of example."""
    text, classes = _text(value).strip(), frozenset([ANY])
    if found := _BLOCKED_ON.fullmatch(text):
        text, classes = found["cases"], alternatives(found["classes"])
    clause, _, cases = text.partition(" ")
    return _clause(clause), Pattern.parse(cases) if cases else EVERY, classes


def read_route(value: Any) -> tuple[str, RouteInfo]:
    found = _ROUTE.fullmatch(_text(value).replace(" ", ""))
    words = found["marks"].split(",") if found and found["marks"] else []
    if found is None or not all(map(_MARK.fullmatch, words)):
        raise ValueError(f'{value!r} is no route: write it as "write.data(option)[raw]"')
    marks = {name: argument for name, _, argument in (word.partition("=") for word in words)}
    return found["id"], RouteInfo(
        options=tuple(found["options"].split(",")) if found["options"] else (),
        kind=marks.get("kind", ""),
        devices=tuple(sorted(alternatives(marks["devices"]))) if "devices" in marks else (),
        raw="raw" in marks,
    )


def read_device(value: Any) -> Device:
    if not isinstance(value, dict):
        raise ValueError(f"{toml(value)} is no device: write {{ name = ..., kind = ..., ... }}")
    _check_keys(value, ("name", "kind", "dtypes"), ["like"])
    if not isinstance(value["dtypes"], str):
        raise ValueError('write `dtypes` as one string, as "float32 int64"')
    dtypes, like = tuple(value["dtypes"].split()), _text(value["like"]) if "like" in value else ""
    return Device(_text(value["name"]), _text(value["kind"]), dtypes, like)


def read_runners(table: Table, spec: str) -> list[Runner]:
    """One for each Python that the table names."""
    required = ("platform", "device-kind", "devices", "routes")
    _check_table(table, required, ("backend", "python", "spec", "shapes", "storage"))
    runner = Runner(
        platform=_get(table, "platform", _text),
        backend=_get(table, "backend", _text) or "",
        device_kind=_get(table, "device-kind", _text),
        python="",
        spec=newest([spec, _get(table, "spec", _spec) or spec]),
        devices={device.name: device for device in _each(table, "devices", read_device)},
        routes=dict(_each(table, "routes", read_route)),
        shapes=_get(table, "shapes", _shapes),
        storage=_get(table, "storage", _storage) or Storage(),
    )
    return [replace(runner, python=python) for python in _get(table, "python", _pythons) or [""]]


class _Mistake(Exception):
    """Its arguments are a line and a message."""


@contextmanager
def _at(place: Table | Pair | Item) -> Iterator[None]:
    """Give a `ValueError` in this block the place's line."""
    try:
        yield
    except ValueError as error:
        raise _Mistake(place.line, str(error)) from None


def _baseline(path: Path, document: Document, may_extend: bool) -> Baseline:
    top, *tables = document.tables
    if "format" in top.pairs:  # first, since a newer format may differ in everything else
        _get(top, "format", _format)
    _check_table(top, ("format", "adapter", "spec"), ["extends"])
    for table in tables:
        with _at(table):
            _one_of(table.name, TABLES, "a table of a baseline")
    spec = _get(top, "spec", _spec)
    choices = [table.pairs for table in document.named(CHOICES)]
    not_run = next(iter(document.named(NOT_RUN)), Table(NOT_RUN))
    _check_table(not_run, (), [gap.key for gap in GAPS])
    return Baseline(
        path=path,
        adapter=_get(top, "adapter", _text),
        adapter_line=top.pairs["adapter"].line,
        spec=spec,
        runners=_runners(document.named(RUNNER), spec),
        choices={key: _choice(key, pair) for pairs in choices for key, pair in pairs.items()},
        gaps=_gaps(not_run),
        entries=tuple(map(_entry, document.named(KNOWN))),
        parent=_get(top, "extends", lambda name: _parent(path.parent / _text(name), may_extend)),
    )


def _parent(path: Path, may_extend: bool) -> Baseline:
    if not may_extend:
        raise ValueError("a baseline that is extended cannot extend another: extend that one")
    if not path.is_file():
        raise ValueError(f"there is no baseline {path} to extend: name it from this file's folder")
    return load_baseline(path, may_extend=False)


def _runners(tables: list[Table], spec: str) -> tuple[Runner, ...]:
    runners: list[Runner] = []
    for table in tables:
        for runner in read_runners(table, spec):
            if any(other.selectors == runner.selectors for other in runners):
                raise _Mistake(
                    table.line, "this runner is recorded twice: remove one of its tables"
                )
            runners.append(runner)
    return tuple(runners)


def _choice(clause: str, pair: Pair) -> dict[str, frozenset[Pattern]]:
    with _at(pair):
        names = [option.name for option in clauses.all_clauses()[_clause(clause)].options]
        if not names:
            raise ValueError(f"{clause} is not a CHOICE: remove the line")
        value = pair.value
        options = value if isinstance(value, dict) else {_text(value): "*"}
        for option in options:
            for name in option.split("+"):
                _one_of(name, names, f"an option of {clause}")
        return {option: _patterns(cases) for option, cases in options.items()}


def _gaps(table: Table) -> dict[str, dict[Hole, frozenset[Pattern]]]:
    by_clause: dict[str, dict[Hole, frozenset[Pattern]]] = {}
    for gap in GAPS:
        for clause, pattern, classes in _each(table, gap.key, read_gap):
            holes = by_clause.setdefault(clause, {})
            for name in classes if gap is Gap.PARTLY_BLOCKED else [ANY]:
                holes[Hole(gap, name)] = holes.get(Hole(gap, name), frozenset()) | {pattern}
    return by_clause


def _entry(table: Table) -> Entry:
    _check_table(table, ("status", "reason", "findings"), ("link", "expires", "generated"))
    status = _get(table, "status", lambda v: _one_of(v, ("bug", "by-design", "flaky"), "a status"))
    expires = _get(table, "expires", _date)
    if status == "flaky" and expires is None:
        raise _Mistake(table.line, "a flaky entry needs an end: add `expires = YYYY-MM-DD`")
    if status != "flaky" and expires is not None:
        raise _Mistake(table.pairs["expires"].line, "only a flaky entry expires: remove the line")
    reason, link = _get(table, "reason", _text), _get(table, "link", _text) or ""
    known = Known(status=status, reason=reason, link=link)
    claims = tuple(_each(table, "findings", read_claim))
    return Entry(known, claims, expires, _get(table, "generated", _text) or "")


def _get(table: Table, key: str, convert: Any) -> Any:
    if key not in table.pairs:
        return None
    with _at(table.pairs[key]):
        return convert(table.pairs[key].value)


def _each(table: Table, key: str, convert: Any) -> list[Any]:
    pair = table.pairs.get(key)
    if pair is not None and not pair.text.startswith("["):
        raise _Mistake(pair.line, f"`{key}` is a list: put its value in [ ]")
    values = []
    for item in pair.items() if pair else ():
        with _at(item):
            values.append(convert(item.value))
    return values


def _check_table(table: Table, required: Collection[str], optional: Collection[str] = ()) -> None:
    for key, pair in table.pairs.items():
        with _at(pair):
            _one_of(key, (*required, *optional), f"a key of {table.name or 'a baseline'}")
    with _at(table):
        _check_keys(table.pairs, required, optional)


def _check_keys(
    keys: Mapping[str, Any], required: Collection[str], optional: Collection[str] = ()
) -> None:
    for key in keys:
        _one_of(key, (*required, *optional), "a key here")
    for key in required:
        if key not in keys:
            raise ValueError(f"`{key}` is missing: add it")


def _one_of(value: Any, allowed: Collection[str], what: str, otherwise: str = "") -> str:
    if _text(value) not in allowed:
        near = difflib.get_close_matches(value.lower(), allowed, n=1)
        fix = f"did you mean {near[0]!r}?" if near else otherwise or f"use {', '.join(allowed)}"
        raise ValueError(f"{value!r} is not {what}: {fix}")
    return str(value)


def _clause(value: Any) -> str:
    return _one_of(value, clauses.all_clauses(), "a clause", "`varspec explain` lists them")


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"{toml(value)} is no text: write some, in quotes")
    return value


def _texts(value: Any) -> list[str]:
    return [_text(item) for item in (value if value and isinstance(value, list) else [value])]


def _patterns(value: Any) -> frozenset[Pattern]:
    return frozenset(map(Pattern.parse, _texts(value)))


def _pythons(value: Any) -> list[str]:
    versions = value if isinstance(value, list) else [value]
    if not versions or not all(isinstance(v, str) and PYTHON.fullmatch(v) for v in versions):
        raise ValueError('write `python` as versions in quotes: ["3.10", "3.12"]')
    return versions


def _shapes(value: Any) -> tuple[tuple[int, ...], ...]:
    try:
        return () if value == "any" else msgspec.convert(value, tuple[tuple[int, ...], ...])
    except msgspec.ValidationError:
        raise ValueError('write `shapes` as "any", or as lists of sizes: [[], [3]]') from None


def _storage(value: Any) -> Storage:
    _check_keys(value if isinstance(value, dict) else {}, (), Storage.__struct_fields__)
    try:
        return msgspec.convert(value, Storage)
    except msgspec.ValidationError:
        raise ValueError("write `storage` as { lossy = true, ranks = [2] }") from None


def _date(value: Any) -> date:
    if not isinstance(value, date) or isinstance(value, datetime):
        raise ValueError(f"{toml(value)} is no date: write YYYY-MM-DD, without quotes")
    return value


def _format(value: Any) -> None:
    if type(value) is not int or value < 1:
        raise ValueError(f"{toml(value)} is no format: write `format = {FORMAT}`")
    if value > FORMAT:
        raise ValueError(f"this is format {value}, and varspec reads {FORMAT}: upgrade varspec")


def _spec(value: Any) -> str:
    known = clauses.spec_version()
    if not isinstance(value, str) or not re.fullmatch(r"[0-9]{1,9}\.[0-9]{1,9}", value):
        raise ValueError(f'{toml(value)} is no version: write it in quotes, as "{known}"')
    if is_newer(value, known):
        raise ValueError(f"this pins specification {value}, and varspec has {known}: upgrade it")
    if value not in up_to(known):
        raise ValueError(f"there is no specification {value}: use {', '.join(up_to(known))}")
    return value
