"""Reads a baseline. Each mistake in it gets its line, its cause and its fix."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import Any

from varspec import clauses
from varspec.errors import SetupError
from varspec.gate.baseline import FORMAT, GAPS, Baseline, Claim, Device, Entry, Runner, version
from varspec.gate.document import Document, Item, Pair, Table, toml
from varspec.gate.patterns import EVERY, Pattern, alternatives
from varspec.gate.source import Source
from varspec.results import AdapterInfo, Known

RUNNER, CHOICES, NOT_RUN, KNOWN = TABLES = "[[runner]]", "[choices]", "[not-run]", "[[known]]"


def load_baseline(path: Path) -> Baseline:
    """Raises `SetupError` if the file is missing or wrong."""
    source = Source.read(path)
    if not source.text.strip():
        raise source.error(1, "the file is empty: delete it, and create it with --update-baseline")
    return read(source, source.document())


def check_adapter(baseline: Baseline, info: AdapterInfo) -> None:
    """Raises `SetupError` if the baseline is another adapter's."""
    if baseline.adapter != info.name:
        raise SetupError(
            f"{baseline.path}:{baseline.adapter_line}: this baseline is for {baseline.adapter!r}, "
            f"and the run is of {info.name!r}: give each adapter a file of its own"
        )


def read(source: Source, document: Document) -> Baseline:
    try:
        return _baseline(source.path, document)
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


def read_gap(value: Any) -> tuple[str, Pattern]:
    clause, _, cases = _text(value).strip().partition(" ")
    return _clause(clause), Pattern.parse(cases) if cases else EVERY


def read_device(value: Any) -> Device:
    if not isinstance(value, dict):
        raise ValueError(f"{toml(value)} is no device: write {{ name = ..., kind = ..., ... }}")
    _check_keys(value, ("name", "kind", "dtypes"))
    if not isinstance(value["dtypes"], str):
        raise ValueError('write `dtypes` as one string, as "float32 int64"')
    return Device(_text(value["name"]), _text(value["kind"]), tuple(value["dtypes"].split()))


class _Mistake(Exception):
    """Its arguments are a line and a message."""


@contextmanager
def _at(place: Table | Pair | Item) -> Iterator[None]:
    """Give a `ValueError` in this block the place's line."""
    try:
        yield
    except ValueError as error:
        raise _Mistake(place.line, str(error)) from None


def _baseline(path: Path, document: Document) -> Baseline:
    top, *tables = document.tables
    if "format" in top.pairs:  # first, since a newer format may differ in everything else
        _get(top, "format", _format)
    _check_table(top, ("format", "adapter", "spec"))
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
        gaps={gap: _gaps(not_run, gap.key) for gap in GAPS},
        entries=tuple(map(_entry, document.named(KNOWN))),
    )


def _runners(tables: list[Table], spec: str) -> tuple[Runner, ...]:
    runners: list[Runner] = []
    for table in tables:
        _check_table(table, ("platform", "device-kind", "devices", "routes"), ("backend", "spec"))
        runner = Runner(
            platform=_get(table, "platform", _text),
            backend=_get(table, "backend", _text) or "",
            device_kind=_get(table, "device-kind", _text),
            spec=max(spec, _get(table, "spec", _spec) or spec, key=version),
            devices={device.name: device for device in _each(table, "devices", read_device)},
            routes=tuple(_each(table, "routes", _text)),
        )
        if any(other.selectors == runner.selectors for other in runners):
            raise _Mistake(table.line, "this runner is recorded twice: remove one of its tables")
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


def _gaps(table: Table, key: str) -> dict[str, frozenset[Pattern]]:
    by_clause: dict[str, frozenset[Pattern]] = {}
    for clause, pattern in _each(table, key, read_gap):
        by_clause[clause] = by_clause.get(clause, frozenset()) | {pattern}
    return by_clause


def _entry(table: Table) -> Entry:
    _check_table(table, ("status", "reason", "findings"), ("link", "expires"))
    status = _get(table, "status", lambda v: _one_of(v, ("bug", "by-design", "flaky"), "a status"))
    expires = _get(table, "expires", _date)
    if status == "flaky" and expires is None:
        raise _Mistake(table.line, "a flaky entry needs an end: add `expires = YYYY-MM-DD`")
    if status != "flaky" and expires is not None:
        raise _Mistake(table.pairs["expires"].line, "only a flaky entry expires: remove the line")
    reason, link = _get(table, "reason", _text), _get(table, "link", _text) or ""
    known = Known(status=status, reason=reason, link=link)
    return Entry(known, tuple(_each(table, "findings", read_claim)), expires)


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
    if not isinstance(value, str) or not re.fullmatch(r"\d+\.\d+", value):
        raise ValueError(f'{toml(value)} is no version: write it in quotes, as "{known}"')
    if version(value) > version(known):
        raise ValueError(f"this pins specification {value}, and varspec has {known}: upgrade it")
    return value
