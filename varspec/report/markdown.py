"""GitHub-flavoured Markdown that fits a pull-request comment or a step summary.

Text from a framework goes in code spans: there alone GitHub links no `@name` or `#123`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from varspec.report import overview
from varspec.report.breaches import Breach, Facts, breaches
from varspec.report.changes import Folded, Note, fold
from varspec.report.compliance import compliance
from varspec.report.inline import Span, spans, web_link
from varspec.report.matrix import Matrix
from varspec.report.scores import Outcome, outcomes, score, scores
from varspec.report.text import count, one_line, printable
from varspec.results import Level, Report

LIMIT = 60_000
"""Bytes. GitHub refuses a comment of more than 65,536 characters."""
_LONGEST = 400
_LINKABLE = re.compile(r"[@#]|://|www\.|\bGH-[0-9]|\b[0-9a-f]{7,}\b|:\w+:", re.I)
_CUT = "**Cut to fit:** {} left out. The HTML and JSON reports hold everything."


class _Item(NamedTuple):
    text: str
    reproducer: str = ""


def render(report: Report, limit: int = LIMIT) -> str:
    """Reproducers are left out before any finding is, and known findings before any change."""
    judged = outcomes(report)
    items = [_Item(block) for block in _head(report, judged)]
    if report.gate is None:
        items += (_breach(breach, str(breach.cause.level)) for breach in breaches(judged))
        items += map(_Item, [*_blockages(report), *_errors(report)])
    else:
        folded = fold(report.gate.changes, judged)
        items += _changes(folded, mild="" if report.gate.is_parent else " (warning)")
        items += map(_Item, [*_errors(report), *_known(folded.unchanged)])
    room = limit - _size([*(item.text for item in items), _CUT]) - 40
    blocks, dropped = [], 0
    for item in items:
        script = _reproducer(item.reproducer)
        if script and _size([script]) > room:
            script, dropped = "", dropped + 1
        room -= len(script.encode())
        blocks.append(item.text + script)
    return _fit(blocks, limit, "\n\n", count(dropped, "reproducer") * bool(dropped))


def render_matrix(reports: Sequence[Report], limit: int = LIMIT) -> str:
    """A scoreboard, and the clauses that any of the frameworks breaches."""
    matrix = Matrix.of(reports)
    board = _table(
        ["Framework", "MUST", "SHOULD", "Devices", "Run"],
        (_board_row(column.report, column.outcomes) for column in matrix.columns),
    )
    lines = ["## varspec", "", *board]
    if rows := [row for row in matrix.rows if any(cell.outcome.breaches for cell in row.cells)]:
        head = ["Clause", "Level", *(_code(column.name) for column in matrix.columns)]
        body = (
            [_code(row.clause.id), str(row.clause.level), *(_text(c.summary) for c in row.cells)]
            for row in rows
        )
        lines += ["", "### Breached clauses", "", *_table(head, body)]
    return _fit(lines, limit, "\n")


def _head(report: Report, judged: Sequence[Outcome]) -> Iterator[str]:
    word, why = overview.conclusion(report, judged)
    yield f"## varspec: {_code(overview.title(report))}"
    yield f"**{word}**: {_text(why) if report.complete else _code(why)}"
    if report.complete:
        stated = compliance(report)
        yield f"{_code(stated.subject)} {_text(stated.claim)}"
    if report.gate and (lead := overview.accepting_lead(report)):
        yield f"{lead}\n\n{_fenced(report.gate.accept, 'sh')}"
    details = [_text(str(score)) for score in scores(judged) if report.complete]
    details += [_text(overview.tally(report)), _text(overview.settings(report))]
    details += filter(None, [_code(overview.deaths(report))])
    details.append(f"devices: {_code(', '.join(report.adapter.devices) or 'none')}")
    missing = report.adapter.missing_devices.items()
    details += [_code(f"no {kind}: {why}") for kind, why in missing]
    yield "\n".join(f"- {detail}" for detail in details)
    if report.gate is None and report.results:
        rows = (map(_text, row) for row in overview.chapter_rows(judged))
        yield "\n".join(_table(overview.TABLE_HEAD, rows))


def _board_row(report: Report, judged: Sequence[Outcome]) -> list[str]:
    both = [score(judged, level) for level in (Level.MUST, Level.SHOULD)]
    cells = [
        f"{s.held} of {s.judged} ({s.coverage})" if report.complete else "incomplete" for s in both
    ]
    run = _text(f"{report.run.started[:10]}, {overview.settings(report)}")
    return [_code(overview.title(report)), *cells, _code(", ".join(report.adapter.devices)), run]


def _changes(folded: Folded, mild: str) -> Iterator[_Item]:
    yield from (_note(note, mild) for note in folded.offers)
    for regression in folded.regressions:
        label = regression.label.capitalize() + mild * (not regression.red)
        yield _breach(regression, f"{label}: {regression.cause.level}", regression.history)
    yield from (_note(note, mild) for note in folded.notes)


def _breach(breach: Breach, tag: str, history: Facts = ()) -> _Item:
    bullets = (
        f"- {label or 'also'} {_code(text, limit=None if label == 'covers' else _LONGEST)}"
        for label, text in [*breach.details, *history]
    )
    blocks = [
        f"### {tag} {_code(breach.clause.id)}",
        f"**{_sentence(breach.cause.title)}**",
        f"> {''.join(map(_span, spans(one_line(breach.clause.text))))}",
        "\n".join(bullets),
    ]
    return _Item("\n\n".join(blocks), breach.cause.finding.reproducer)


def _known(found: Sequence[Breach]) -> Iterator[str]:
    if found:
        yield "### Known breaches"
    for breach in found:
        cause = breach.cause
        tag = f"{overview.standing(cause).capitalize()}: {cause.level}"
        link = web_link(cause.known.link) if cause.known else ""
        source = f" ({_span(Span('link', link=link))})" * bool(link)
        told = f"{_sentence(cause.title)}{source}<br>{_code(breach.extent, limit=None)}"
        yield f"- **{tag}** {_code(breach.clause.id)}: {told}"


def _reproducer(script: str) -> str:
    block = f"<details><summary>Reproducer</summary>\n\n{_fenced(script, 'python')}\n\n</details>"
    return f"\n\n{block}" if script else ""


def _note(note: Note, mild: str) -> _Item:
    label = note.label.capitalize() + mild * (not note.red)
    extent = f" in {_code(note.extent, limit=None)}" * bool(note.extent)
    return _Item(f"**{label}:** {_code(note.message)}{extent}")


def _blockages(report: Report) -> Iterator[str]:
    for reason, results in overview.blockages(report).items():
        where = f"{count(len(results), 'case')}, first in {_code(results[0].clause)}"
        yield f"**Blocked** in {where}: {_code(reason)}"


def _errors(report: Report) -> Iterator[str]:
    for reason, results in overview.errors(report).items():
        where = f"{count(len(results), 'case')}, first in {_code(results[0].clause)}"
        yield f"**Error** in {where}:\n\n{_fenced(reason[-2000:], 'text')}"
    if overview.errors(report):
        yield overview.ERROR_READINGS


def _fit(blocks: Sequence[str], limit: int, separator: str, also_cut: str = "") -> str:
    """As many whole blocks as fit, and a line that says what did not."""
    kept = list(blocks)
    size = _size(kept) + len(_CUT) + 40
    while size > limit and kept:
        size -= _size([kept.pop()])
    more = len(blocks) - len(kept)
    cut = " and ".join(filter(None, [count(more, "more item") * bool(more), also_cut]))
    return separator.join(kept) + (f"\n\n{_CUT.format(cut)}" if cut else "") + "\n"


def _size(blocks: Iterable[str]) -> int:
    return sum(len(block.encode()) + 2 for block in blocks)


def _table(head: Sequence[str], rows: Iterable[Iterable[str]]) -> list[str]:
    # A table is split into cells before code spans are read.
    cells = [head, ["---"] * len(head), *rows]
    return ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in cells]


def _text(text: str) -> str:
    return _escape(one_line(text, _LONGEST))


def _escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~$#!@]", r"\\\g<0>", printable(text).replace("\n", " "))


def _sentence(text: str) -> str:
    """Prose with its code spans. Where GitHub might link something in it, all of it is code."""
    line = one_line(text, _LONGEST)
    parts = line.split("`")
    if len(parts) % 2 == 0 or any(map(_LINKABLE.search, parts[::2])):
        return _code(line)
    return "".join(_code(part) if n % 2 else _escape(part) for n, part in enumerate(parts))


def _code(text: str, limit: int | None = _LONGEST) -> str:
    line = one_line(text, limit)
    ticks = "`" * (_longest_ticks(line) + 1)
    pad = " " * ("`" in line)
    return f"{ticks}{pad}{line}{pad}{ticks}" if line else ""


def _fenced(text: str, language: str) -> str:
    fence = "`" * max(3, _longest_ticks(text) + 1)
    return f"{fence}{language}\n{printable(text).rstrip()}\n{fence}"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall(r"`+", text)), default=0)


def _span(span: Span) -> str:
    text = _code(span.text) if span.code else _escape(span.text)
    # Tags, because asterisks would not do beside a space or inside a word.
    for tag, wanted in (("em", span.emphasis), ("strong", span.strong)):
        text = f"<{tag}>{text}</{tag}>" if wanted else text
    return f"[{text}]({quote(span.link, safe='%/:?#=&+,;@')})" if span.link else text
