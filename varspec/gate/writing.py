"""Writes revised facts into a baseline's text, and touches no line that is still true."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import msgspec

from varspec import versions
from varspec.gate import comments
from varspec.gate.baseline import ANY, FORMAT, Baseline, Claim, Device, Entry, Gap, Runner, Sign
from varspec.gate.document import Document, Table
from varspec.gate.layout import OneOrMore, element, toml
from varspec.gate.patterns import EVERY, Pattern
from varspec.gate.reading import (
    CHOICES,
    KNOWN,
    NOT_RUN,
    RUNNER,
    TABLES,
    read_claim,
    read_device,
    read_gap,
    read_route,
    read_runners,
)
from varspec.results import Report, RouteInfo

Claimed: TypeAlias = dict[Sign, frozenset[Pattern]]
"""What one entry claims of one clause."""

_Fact = TypeVar("_Fact")
_Member = TypeVar("_Member", bound=Hashable)
_Key = TypeVar("_Key", bound=Hashable)

# The blank line makes a comment the heading of all such tables, which stays when the first goes.
_COMMENTS = {
    RUNNER: f"{comments.RUNNER}\n",
    CHOICES: comments.CHOICES,
    NOT_RUN: comments.NOT_RUN,
    KNOWN: f"{comments.KNOWN}\n",
}


def blank(report: Report) -> Document:
    document = Document(f"{comments.TOP}format = {FORMAT}\n")
    document.tables[0].set("adapter", report.adapter.name)
    document.tables[0].set("spec", report.spec_version)
    return document


def set_runner(document: Document, baseline: Baseline, runner: Runner) -> None:
    """Runners that differ only in their Python share a table for as long as they offer the same."""
    tables = {table: read_runners(table, baseline.spec) for table in document.named(RUNNER)}
    own = [table for table, runners in tables.items() if runners[0].machine == runner.machine]
    others = {t: [r for r in tables[t] if r.python not in ("", runner.python)] for t in own}
    alike = (t for t in own if others[t] and _offer(others[t][0]) == _offer(runner))
    home = next(alike, None) or next((t for t in own if not others[t]), None)
    if home is None:
        home = _add(document, RUNNER)
        home.set("platform", runner.platform)
        if runner.backend:
            home.set("backend", runner.backend)
        home.set("device-kind", runner.device_kind)
    for table, runners in (others | {home: [*others.get(home, ()), runner]}).items():
        tables[table] = runners
        if not runners:
            document.remove(table)
        elif pythons := sorted((r.python for r in runners if r.python), key=versions.key):
            table.set("python", pythons, after="device-kind")
    _set_offer(document, home, runner)
    _set_pins(document, {table: runners[0] for table, runners in tables.items() if runners})


def _offer(runner: Runner) -> tuple[object, ...]:
    return runner.spec, *runner.offer


def _set_offer(document: Document, table: Table, runner: Runner) -> None:
    _set_in_order(table, "devices", [_device(d) for d in runner.devices.values()], read_device)
    _set_in_order(table, "routes", [_route(*route) for route in runner.routes.items()], read_route)
    if runner.shapes is not None:
        table.set("shapes", [list(shape) for shape in runner.shapes] or "any")
        document.tables[0].set("format", FORMAT)
    if runner.storage.is_limited:
        table.set("storage", msgspec.json.decode(msgspec.json.encode(runner.storage)))
    else:
        table.remove("storage")


def _set_pins(document: Document, runners: Mapping[Table, Runner]) -> None:
    """The file pins the oldest version. A runner that has adopted a newer one says so."""
    pin = versions.oldest(runner.spec for runner in runners.values())
    document.tables[0].set("spec", pin)
    for table, runner in runners.items():
        if runner.spec == pin:
            table.remove("spec")
        else:
            table.set("spec", runner.spec)


def set_gap(
    document: Document, gap: Gap, clause: str, cases: Mapping[str, frozenset[Pattern]]
) -> None:
    """`cases` has the patterns for each class of example."""
    table = _only(document, NOT_RUN)
    texts = []
    for pattern, classes in _gather((p, name) for name in cases for p in cases[name]).items():
        if ANY in classes:
            texts.append(clause if pattern == EVERY else f"{clause} {pattern}")
        if named := sorted(classes - {ANY}):
            texts.append(f"{clause} {pattern} on {'|'.join(named)}")
    facts = [(read_gap(text), text) for text in sorted(texts)]
    if not _set_list(table, gap.key, facts, read_gap, lambda fact: fact[0] == clause):
        table.remove(gap.key)


def set_choice(document: Document, clause: str, options: Mapping[str, frozenset[Pattern]]) -> None:
    table = _only(document, CHOICES)
    if not options:
        table.remove(clause)
    elif list(options.values()) == [{EVERY}]:
        table.set(clause, next(iter(options)))
    else:
        table.set(clause, {option: OneOrMore.of(cases) for option, cases in options.items()})


def set_entries(document: Document, entries: Sequence[tuple[Entry, Mapping[str, Claimed]]]) -> None:
    """Each entry comes with the clauses that changed in it. New entries come after the file's."""
    tables = document.named(KNOWN)
    for n, (entry, revised) in enumerate(entries):
        table = tables[n] if n < len(tables) else _new_entry(document, entry)
        if entry.generated:
            table.set("reason", entry.known.reason)
            table.set("generated", entry.generated, after="reason")
        left = [_set_claims(table, clause, claimed) for clause, claimed in revised.items()]
        if left and not left[-1]:
            document.remove(table)


def _new_entry(document: Document, entry: Entry) -> Table:
    table = _add(document, KNOWN)
    table.set("status", entry.known.status)
    if entry.expires is not None:
        table.set("expires", entry.expires)
    table.set("reason", entry.known.reason)
    if entry.known.link:
        table.set("link", entry.known.link)
    return table


def _set_claims(table: Table, clause: str, claimed: Claimed) -> int:
    claims = [(claim, _claim(claim)) for claim in _fold(clause, claimed)]
    claims.sort(key=lambda fact: (sorted(fact[0].symptoms), toml(fact[1])))
    return _set_list(table, "findings", claims, read_claim, lambda claim: claim.clause == clause)


def _fold(clause: str, claimed: Claimed) -> list[Claim]:
    """Few claims for the signs: gather examples by pattern, or by set of patterns if that wins."""
    by_set = _gather(((s.symptom, cases), s.example_class) for s, cases in claimed.items())
    by_pattern = _gather(((s.symptom, p), s.example_class) for s in claimed for p in claimed[s])
    by_examples = _gather(((s, examples), p) for (s, p), examples in by_pattern.items())
    foldings = (
        _gather(((cases, examples), s) for (s, cases), examples in by_set.items()),
        _gather(((cases, examples), s) for (s, examples), cases in by_examples.items()),
    )
    best = min(foldings, key=lambda lines: sum(len(cases) + 1 for cases, _ in lines))
    return [
        Claim(clause, cases, symptoms, examples) for (cases, examples), symptoms in best.items()
    ]


def _gather(pairs: Iterable[tuple[_Key, _Member]]) -> dict[_Key, frozenset[_Member]]:
    groups: dict[_Key, frozenset[_Member]] = defaultdict(frozenset)
    for key, member in pairs:
        groups[key] |= {member}
    return groups


def _set_list(
    table: Table,
    key: str,
    facts: Sequence[tuple[_Fact, Any]],
    read: Callable[[Any], _Fact],
    is_concerned: Callable[[_Fact], bool],
) -> int:
    """Replace the concerned elements with the facts, each given with its TOML value.

    An element that states one of the facts stays as it was written. Returns the new length.
    """
    pair = table.pair(key)
    old = [(read(item.value), item.text) for item in pair.items()]
    stated, wanted = [fact for fact, _ in old], [fact for fact, _ in facts]
    added = [element(value) for fact, value in facts if fact not in stated]
    concerned = [n for n, fact in enumerate(stated) if is_concerned(fact)]
    gone = [n for n in concerned if stated[n] not in wanted]
    if added or gone:
        position = gone[0] if gone else concerned[-1] + 1 if concerned else len(old)
        texts = [text for n, (_, text) in enumerate(old) if n not in gone]
        pair.set_items([*texts[:position], *added, *texts[position:]])
    return len(old) - len(gone) + len(added)


def _set_in_order(
    table: Table, key: str, values: Sequence[Any], read: Callable[[Any], Any]
) -> None:
    """As `_set_list`, for a list whose order has a meaning."""
    pair = table.pair(key)
    old = {read(item.value): item.text for item in pair.items()}
    if list(old) != list(map(read, values)):
        pair.set_items([old.get(read(value)) or element(value) for value in values])


def _add(document: Document, name: str) -> Table:
    is_first = not document.named(name) and _COMMENTS[name].strip() not in str(document)
    comment = _COMMENTS[name] if is_first else ""
    return document.add(name, after=TABLES[: TABLES.index(name)], comment=comment)


def _only(document: Document, name: str) -> Table:
    return next(iter(document.named(name)), None) or _add(document, name)


def _device(device: Device) -> dict[str, str]:
    like = {"like": device.like} if device.like else {}
    return {"name": device.name, "kind": device.kind, **like, "dtypes": " ".join(device.dtypes)}


def _route(id: str, route: RouteInfo) -> str:
    marks = ["raw"] * route.raw + [f"kind={route.kind}"] * bool(route.kind)
    if route.devices:
        marks.append(f"devices={'|'.join(route.devices)}")
    options = f"({','.join(route.options)})" if route.options else ""
    return id + options + (f"[{','.join(marks)}]" if marks else "")


def _claim(claim: Claim) -> dict[str, Any]:
    return {
        "clause": claim.clause,
        "cases": OneOrMore.of(claim.cases),
        "symptom": OneOrMore.of(claim.symptoms),
        "examples": OneOrMore(["|".join(sorted(claim.examples))]),
    }
