"""Release notes in GitHub-flavoured Markdown, short enough for a release's page or a comment."""

from __future__ import annotations

from collections.abc import Iterator

from varspec.report.gfm import LIMIT, Block, code, fitted, prose, sentence, text
from varspec.report.notes.model import Answer, Choice, Example, Item, Notes, Remark
from varspec.report.notes.wording import sections, summary


def render(notes: Notes, limit: int = LIMIT) -> str:
    """Reproducers are left out before any item is."""
    return fitted(list(_blocks(notes)), limit)


def _blocks(notes: Notes) -> Iterator[Block]:
    old, new = notes.old, notes.new
    yield Block("<!-- varspec diff -->")
    yield Block(f"## Variables and parameters in {code(new.title)}, since {code(old.title)}")
    if notes.doubt:
        yield Block(f"**These notes are incomplete:** {code(notes.doubt)}")
    yield Block(text(summary(notes)))
    yield Block("\n".join(f"- {code(side.title)} {text(side.claim)}" for side in (new, old)))
    for section in sections(notes):
        yield Block(f"### {section.heading}\n\n{section.lead}")
        yield from map(_item, section.items)
        yield from map(_choice, section.choices)
        yield from map(_remark, section.remarks)


def _item(item: Item) -> Block:
    example = item.example
    lines = [f"#### {sentence(item.title)}", ""]
    lines.append(f"- {item.level} {code(example.clause)}, in {code(item.extent)}")
    lines += [f"- {sentence(item.remark)}"] * bool(item.remark)
    lines += _facts(example)
    if item.before:
        lines.append(f"- before: {sentence(item.before.sentence)}")
        lines += (f"  {line}" for line in _facts(item.before))
    return Block("\n".join(lines), example.reproducer)


def _facts(example: Example) -> list[str]:
    return [f"- {label} {code(fact)}" for label, fact in example.facts]


def _choice(choice: Choice) -> Block:
    lines = [
        f"#### {code(choice.clause)}: {code(choice.after.name)}",
        "",
        f"> {prose(choice.text)}",
        "",
        _answer("before", choice.before),
        _answer("now", choice.after),
        f"- in {code(choice.extent)}",
    ]
    return Block("\n".join(lines))


def _answer(age: str, answer: Answer) -> str:
    return f"- {age} {code(answer.name)}" + f": {prose(answer.text)}" * bool(answer.text)


def _remark(remark: Remark) -> Block:
    where = f", in {code(remark.extent)}" * bool(remark.extent)
    return Block(f"- **{str(remark.kind).capitalize()}:** {sentence(remark.message)}{where}")
