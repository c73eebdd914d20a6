"""Prints to a console so that no text is taken for markup, an escape or a bad character."""

from __future__ import annotations

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from varspec.report.inline import spans
from varspec.report.text import inert, one_line, printable
from varspec.results import Level

Part = str | tuple[str, str]
"""Text, or text and its style."""

STYLES = {
    Level.MUST: "bold red",
    Level.SHOULD: "bold yellow",
    Level.CHOICE: "bold magenta",
    "PASSED": "bold green",
    "FAILED": "bold red",
    "INCOMPLETE": "bold yellow",
}
_NARROWEST_COLUMN = 14


class Screen:
    """Lines are wrapped for a terminal. In a pipe or a log they stay whole, for `grep`."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self.width = console.width if console.is_terminal else 120

    def line(self, *parts: Part, indent: int = 0, hang: int = 0) -> None:
        """One logical line; `hang` indents what wraps."""
        text = Text.assemble(*(self._styled(part) for part in parts))
        if not self._console.is_terminal or not text:
            self._print(Text(" " * indent) + text)
            return
        room = max(self.width - indent - hang, 10)
        first = text.wrap(self._console, room + hang)[0]
        rest = text[len(text) - len(text.plain[len(first) :].lstrip()) :]
        for number, row in enumerate([first, *(rest.wrap(self._console, room) if rest else ())]):
            row.rstrip()
            self._print(Text(" " * (indent + hang * bool(number))) + row)

    def verbatim(self, text: str, style: str = "") -> None:
        """Text to be copied, which is therefore neither wrapped nor indented."""
        self._print(Text(self._inert(text.rstrip("\n")), style))

    def table(self, head: Sequence[str], rows: Sequence[Sequence[tuple[str, str]]]) -> None:
        """Numbers between two columns of words. Without the room, a row becomes a sentence."""
        cells = [[(name, "dim") for name in head], *rows]
        cells = [[(self._inert(one_line(t)), style) for t, style in row] for row in cells]
        widths = [max(cell_len(row[n][0]) for row in cells) for n in range(len(head))]
        margin = sum(widths[:-1]) + 2 * (len(head) - 1)
        if margin + min(widths[-1], _NARROWEST_COLUMN) > self.width:
            for (name, _), *rest in cells[1:]:
                named = zip(head[1:], rest, strict=True)
                shown = [(f" {h} {t}", style) for h, (t, style) in named if t not in ("", "-")]
                self.line(f"{name}:", *shown, hang=2)
            return
        for row in cells:
            line = Text()
            for n, (text, style) in enumerate(row[:-1]):
                pad = " " * (widths[n] - cell_len(text))
                line.append(pad + text if n else text + pad, style)
                line.append("  ")
            for words in Text(*row[-1]).wrap(self._console, max(self.width - margin, 1)):
                line.append(words).rstrip()
                self._print(line)
                line = Text(" " * margin)

    def _styled(self, part: Part) -> tuple[str, str]:
        text, style = (part, "") if isinstance(part, str) else part
        return self._inert(printable(text).replace("\n", " ").replace("\t", " ")), style

    def _inert(self, text: str) -> str:
        encoding = self._console.encoding
        return inert(text).encode(encoding, "backslashreplace").decode(encoding)

    def _print(self, text: Text) -> None:
        if (safe := inert(text.plain)) != text.plain:  # joining or wrapping has made a command
            text = Text(safe)
        self._console.print(text, soft_wrap=True, highlight=False)


def prose(markdown: str, style: str = "") -> list[Part]:
    """A clause's text. Code keeps its backticks and a link its address, to do without style."""
    parts: list[Part] = []
    found = spans(markdown)
    for span, following in zip(found, [*found[1:], None], strict=False):
        styles = [style, "italic" * span.emphasis, "bold" * span.strong]
        parts.append((f"`{span.text}`" if span.code else span.text, " ".join(filter(None, styles))))
        if span.link not in ("", span.text, following and following.link):
            parts.append((f" <{span.link}>", "dim"))
    return parts
