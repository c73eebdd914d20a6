"""GitHub-flavoured Markdown that fits a pull-request comment or a step summary.

Text from a framework goes in code spans: there alone GitHub links no `@name` or `#123`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from varspec.report import overview
from varspec.report.breaches import Breach, breaches, facts, place
from varspec.report.changes import Note, fold
from varspec.report.inline import Span, spans
from varspec.report.matrix import Matrix
from varspec.report.scores import Outcome, outcomes, score, scores
from varspec.report.text import count, one_line, printable
from varspec.results import Level, Report

LIMIT = 60_000
"""Bytes. GitHub refuses a comment of more than 65,536 characters."""
_LONGEST = 400
_CUT = "**Cut to fit:** {} left out. The HTML and JSON reports hold everything."


def render(report: Report, limit: int = LIMIT) -> str:
    """Reproducers are left out before any finding is."""
    judged = outcomes(report)
    if report.gate is None:
        found, notes = breaches(judged), []
    else:
        folded = fold(report.gate.changes, judged)
        found, notes = folded.regressions, folded.notes
    head = list(_head(report, judged))
    entries = [_breach(breach, new=report.gate is not None) for breach in found]
    rest = [*(_note(note, report) for note in notes), *_blockages(report), *_errors(report)]
    room = limit - _size([*head, *entries, *rest, _CUT]) - 40
    dropped = 0
    for number, breach in enumerate(found):
        script = _reproducer(breach.symptoms[0].finding.reproducer)
        if _size([script]) <= room:
            entries[number] += script
            room -= _size([script])
        else:
            dropped += bool(script)
    return _fit(
        [*head, *entries, *rest], limit, "\n\n", count(dropped, "reproducer") * bool(dropped)
    )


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


def _breach(breach: Breach, *, new: bool) -> str:
    lines = [
        f"### {'New: ' * new}{breach.level} {_code(breach.clause.id)}",
        f"> {''.join(map(_span, spans(one_line(breach.clause.text))))}",
        _code(breach.extent),
    ]
    bullets = []
    for symptom in breach.symptoms[:3]:
        where = place(symptom.result, symptom.finding)
        bullets.append(f"- {_code(symptom.name)}" + f" on {_code(where)}" * bool(where))
        bullets += [f"  - {label} {_code(text)}" for label, text in facts(symptom.finding)]
    if hidden := breach.symptoms[3:]:
        bullets.append(f"- and {count(len(hidden), 'more symptom')}")
    return "\n\n".join([*lines, "\n".join(bullets)])


def _reproducer(script: str) -> str:
    block = f"<details><summary>Reproducer</summary>\n\n{_fenced(script, 'python')}\n\n</details>"
    return f"\n\n{block}" if script else ""


def _note(note: Note, report: Report) -> str:
    is_warning = not (note.red or (report.gate and report.gate.is_parent))
    label = note.label.capitalize() + " (warning)" * is_warning
    return f"**{label}:** {_code(note.message)}" + f" in {_code(note.extent)}" * bool(note.extent)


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


def _code(text: str) -> str:
    line = one_line(text, _LONGEST)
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
