"""Reads the inline Markdown of a clause as runs of styled text, for any output to draw."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt


@dataclass(frozen=True)
class Span:
    text: str
    code: bool = False
    emphasis: bool = False
    strong: bool = False
    link: str = ""


def spans(markdown: str) -> list[Span]:
    """HTML stays text, and only a link to the web stays a link: a report may be anyone's."""
    found = []
    depth = {"em": 0, "strong": 0}
    link = ""
    for token in _parser().parseInline(markdown)[0].children or ():
        if token.tag in depth:
            depth[token.tag] += token.nesting
        elif token.tag == "a":
            link = web_link(str(token.attrs.get("href", "")))
        elif token.content:
            code = token.type == "code_inline"
            found.append(Span(token.content, code, depth["em"] > 0, depth["strong"] > 0, link))
    return found


def plain(markdown: str) -> str:
    """The text without markup, but for the backticks around code."""
    return "".join(f"`{span.text}`" if span.code else span.text for span in spans(markdown))


def web_link(address: str) -> str:
    return address if address.startswith(("https://", "http://")) else ""


@cache
def _parser() -> MarkdownIt:
    rules = ["autolink", "backticks", "emphasis", "entity", "escape", "link"]
    return MarkdownIt("zero").enable(rules)
