"""A run as Markdown that fits a pull-request comment or a step summary."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from varspec.report import gfm, overview
from varspec.report.breaches import Breach, Facts, breaches
from varspec.report.changes import Folded, Note, fold
from varspec.report.compliance import compliance
from varspec.report.gfm import Block
from varspec.report.inline import Span, web_link
from varspec.report.matrix import Matrix
from varspec.report.scores import Outcome, outcomes, score, scores
from varspec.report.text import count
from varspec.results import Level, Report


def render(report: Report, limit: int = gfm.LIMIT) -> str:
    """Reproducers are left out before any finding is, and known findings before any change."""
    judged = outcomes(report)
    items = [Block(block) for block in _head(report, judged)]
    if report.gate is None:
        items += (_breach(breach, str(breach.cause.level)) for breach in breaches(judged))
        items += map(Block, [*_blockages(report), *_errors(report)])
    else:
        folded = fold(report.gate.changes, judged)
        items += _changes(folded, mild="" if report.gate.is_parent else " (warning)")
        items += map(Block, [*_errors(report), *_known(folded.unchanged)])
    return gfm.fitted(items, limit)


def render_matrix(reports: Sequence[Report], limit: int = gfm.LIMIT) -> str:
    """A scoreboard, and the clauses that any of the frameworks breaches."""
    matrix = Matrix.of(reports)
    board = gfm.table(
        ["Framework", "MUST", "SHOULD", "Devices", "Run"],
        (_board_row(column.report, column.outcomes) for column in matrix.columns),
    )
    lines = ["## varspec", "", *board]
    if rows := [row for row in matrix.rows if any(cell.outcome.breaches for cell in row.cells)]:
        head = ["Clause", "Level", *(gfm.code(column.name) for column in matrix.columns)]
        body = (
            [
                gfm.code(row.clause.id),
                str(row.clause.level),
                *(gfm.text(c.summary) for c in row.cells),
            ]
            for row in rows
        )
        lines += ["", "### Breached clauses", "", *gfm.table(head, body)]
    return gfm.fit(lines, limit, "\n")


def _head(report: Report, judged: Sequence[Outcome]) -> Iterator[str]:
    word, why = overview.conclusion(report, judged)
    yield f"## varspec: {gfm.code(overview.title(report))}"
    yield f"**{word}**: {gfm.text(why) if report.complete else gfm.code(why)}"
    if report.complete:
        stated = compliance(report)
        yield f"{gfm.code(stated.subject)} {gfm.text(stated.claim)}"
    if report.gate and (lead := overview.accepting_lead(report)):
        yield f"{lead}\n\n{gfm.fenced(report.gate.accept, 'sh')}"
    details = [gfm.text(str(score)) for score in scores(judged) if report.complete]
    details += [gfm.text(overview.tally(report)), gfm.text(overview.settings(report))]
    details += filter(None, [gfm.code(overview.deaths(report))])
    details.append(f"devices: {gfm.code(', '.join(report.adapter.devices) or 'none')}")
    missing = report.adapter.missing_devices.items()
    details += [gfm.code(f"no {kind}: {why}") for kind, why in missing]
    yield "\n".join(f"- {detail}" for detail in details)
    if report.gate is None and report.results:
        rows = (map(gfm.text, row) for row in overview.chapter_rows(judged))
        yield "\n".join(gfm.table(overview.TABLE_HEAD, rows))


def _board_row(report: Report, judged: Sequence[Outcome]) -> list[str]:
    both = [score(judged, level) for level in (Level.MUST, Level.SHOULD)]
    cells = [
        f"{s.held} of {s.judged} ({s.coverage})" if report.complete else "incomplete" for s in both
    ]
    run = gfm.text(f"{report.run.started[:10]}, {overview.settings(report)}")
    return [
        gfm.code(overview.title(report)),
        *cells,
        gfm.code(", ".join(report.adapter.devices)),
        run,
    ]


def _changes(folded: Folded, mild: str) -> Iterator[Block]:
    yield from (_note(note, mild) for note in folded.offers)
    for regression in folded.regressions:
        label = regression.label.capitalize() + mild * (not regression.red)
        yield _breach(regression, f"{label}: {regression.cause.level}", regression.history)
    yield from (_note(note, mild) for note in folded.notes)


def _breach(breach: Breach, tag: str, history: Facts = ()) -> Block:
    facts = [*breach.details, *history]
    bullets = (f"- {label or 'also'} {_fact(label, text)}" for label, text in facts)
    blocks = [
        f"### {tag} {gfm.code(breach.clause.id)}",
        f"**{gfm.sentence(breach.cause.title)}**",
        f"> {gfm.prose(breach.clause.text)}",
        "\n".join(bullets),
    ]
    return Block("\n\n".join(blocks), breach.cause.finding.reproducer)


def _fact(label: str, text: str) -> str:
    """A list of clauses is never cut."""
    return gfm.code(text, limit=None if label in ("covers", "blocks") else gfm.LONGEST)


def _known(found: Sequence[Breach]) -> Iterator[str]:
    if found:
        yield "### Known breaches"
    for breach in found:
        cause = breach.cause
        tag = f"{overview.standing(cause).capitalize()}: {cause.level}"
        link = web_link(cause.known.link) if cause.known else ""
        source = f" ({gfm.span(Span('link', link=link))})" * bool(link)
        told = f"{gfm.sentence(cause.title)}{source}<br>{gfm.code(breach.extent, limit=None)}"
        yield f"- **{tag}** {gfm.code(breach.clause.id)}: {told}"


def _note(note: Note, mild: str) -> Block:
    label = note.label.capitalize() + mild * (not note.red)
    extent = f" in {gfm.code(note.extent, limit=None)}" * bool(note.extent)
    return Block(f"**{label}:** {gfm.code(note.message)}{extent}")


def _blockages(report: Report) -> Iterator[str]:
    for reason, results in overview.blockages(report).items():
        where = f"{count(len(results), 'case')}, first in {gfm.code(results[0].clause)}"
        yield f"**Blocked** in {where}: {gfm.code(reason)}"


def _errors(report: Report) -> Iterator[str]:
    for reason, results in overview.errors(report).items():
        where = f"{count(len(results), 'case')}, first in {gfm.code(results[0].clause)}"
        yield f"**Error** in {where}:\n\n{gfm.fenced(reason[-2000:], 'text')}"
    if overview.errors(report):
        yield overview.ERROR_READINGS
