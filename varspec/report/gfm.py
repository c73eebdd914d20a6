"""The pieces of GitHub-flavoured Markdown, made so that any text stays text.

Text from a framework goes in code spans: there alone GitHub links no `@name` or `#123`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import quote

from varspec.report.inline import Span, spans
from varspec.report.text import count, one_line, printable

LIMIT = 60_000
"""Bytes. GitHub refuses a comment of more than 65,536 characters."""
LONGEST = 400
_LINKABLE = re.compile(r"[@#]|://|www\.|\bGH-[0-9]|\b[0-9a-f]{7,}\b|:\w+:", re.I)
_CUT = "**Cut to fit:** {} left out. The HTML and JSON reports hold everything."


class Block(NamedTuple):
    text: str
    reproducer: str = ""


def fitted(items: Sequence[Block], limit: int) -> str:
    """Each with its reproducer folded below it. Those are left out before any block is."""
    room = limit - _size([*(item.text for item in items), _CUT]) - 40
    blocks, dropped = [], 0
    for item in items:
        script = _reproducer(item.reproducer)
        if script and _size([script]) > room:
            script, dropped = "", dropped + 1
        room -= len(script.encode())
        blocks.append(item.text + script)
    return fit(blocks, limit, "\n\n", count(dropped, "reproducer") * bool(dropped))


def _reproducer(script: str) -> str:
    block = f"<details><summary>Reproducer</summary>\n\n{fenced(script, 'python')}\n\n</details>"
    return f"\n\n{block}" if script else ""


def fit(blocks: Sequence[str], limit: int, separator: str, also_cut: str = "") -> str:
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


def table(head: Sequence[str], rows: Iterable[Iterable[str]]) -> list[str]:
    # A table is split into cells before code spans are read.
    cells = [head, ["---"] * len(head), *rows]
    return ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in cells]


def text(text: str) -> str:
    return _escape(one_line(text, LONGEST))


def _escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~$#!@]", r"\\\g<0>", printable(text).replace("\n", " "))


def sentence(text: str) -> str:
    """Prose with its code spans. Where GitHub might link something in it, all of it is code."""
    line = one_line(text, LONGEST)
    parts = line.split("`")
    if len(parts) % 2 == 0 or any(map(_LINKABLE.search, parts[::2])):
        return code(line)
    return "".join(code(part) if n % 2 else _escape(part) for n, part in enumerate(parts))


def code(text: str, limit: int | None = LONGEST) -> str:
    line = one_line(text, limit)
    ticks = "`" * (_longest_ticks(line) + 1)
    pad = " " * ("`" in line)
    return f"{ticks}{pad}{line}{pad}{ticks}" if line else ""


def fenced(text: str, language: str) -> str:
    fence = "`" * max(3, _longest_ticks(text) + 1)
    return f"{fence}{language}\n{printable(text).rstrip()}\n{fence}"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall(r"`+", text)), default=0)


def prose(markdown: str) -> str:
    """A text of the specification."""
    return "".join(map(span, spans(one_line(markdown))))


def span(part: Span) -> str:
    text = code(part.text) if part.code else _escape(part.text)
    # Tags, because asterisks would not do beside a space or inside a word.
    for tag, wanted in (("em", part.emphasis), ("strong", part.strong)):
        text = f"<{tag}>{text}</{tag}>" if wanted else text
    return f"[{text}]({quote(part.link, safe='%/:?#=&+,;@')})" if part.link else text
