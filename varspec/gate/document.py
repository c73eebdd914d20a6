"""A TOML file as text that can be edited in place.

tomlkit checks the syntax and converts the values. It keeps no line numbers, though, and counts the
comment above a table to the table before, so removing one entry would take the next one's comment.
This module therefore finds where each statement lies, and leaves all other text as it is.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import tomlkit

from varspec.gate.layout import LONGEST, WIDTH, laid_out

# A string that is never closed takes the rest: to search again from each quote would be quadratic.
_TOKEN = re.compile(
    r'"""(?:\\.?|[^\\])*?(?:"{3,5}|\Z)'
    r"|'''.*?(?:'{3,5}|\Z)"
    r'|"(?:\\.?|[^"\\])*"?'
    r"|'[^']*'?"
    r"|#[^\n]*|[ \t]+|[^\s\"'#\[\]{},=]+|.",
    re.S,
)


@dataclass(eq=False)
class Item:
    """An element of an array, with the comments that go with it."""

    text: str
    line: int = 0
    above: list[str] = field(default_factory=list)
    beside: str = ""
    begins_line: bool = False

    @property
    def value(self) -> Any:
        return tomlkit.parse(f"value = {self.text}").unwrap()["value"]


@dataclass(eq=False)
class Pair:
    """`before + head + text + after` is `key = value`, with the comments around it."""

    head: str
    text: str
    before: str = ""
    after: str = "\n"
    line: int = 0

    @property
    def value(self) -> Any:
        return Item(self.text).value

    def items(self) -> list[Item]:
        return [item for item in self._items() if item.text]

    def set_items(self, texts: Sequence[str]) -> None:
        """Make this an array. The comments on an element that goes pass to its successor.

        Line breaks stay too, or one word less would change every line that follows.
        """
        new = [*map(Item, texts), Item("")]
        old_items = self._items()
        added = set(texts) - {old.text for old in old_items}
        position = 0
        positions = {text: n for n, text in reversed(list(enumerate(texts)))}
        for old in old_items:
            if stays := old.text in positions:
                position = positions[old.text]
            heir = new[position if old.text else -1]
            heir.above += [*filter(None, [heir.beside]), *old.above]
            heir.beside = old.beside
            heir.begins_line |= old.begins_line
            position += stays or heir.text in added
        self.text = _array(new, len(self.head))

    def _items(self) -> list[Item]:
        """The elements, and then an empty one that holds the comments after the last."""
        items: list[Item] = []
        comments: list[str] = []
        line, last_line, is_open = self.line, 0, False
        for token, depth in _tokens(self.text[1:-1]):
            if depth == 0 and token == ",":
                is_open = False
            elif depth == 0 and token.startswith("#"):
                if line == last_line:
                    items[-1].beside = token
                else:
                    comments.append(token)
            elif depth or token.strip():
                if not is_open:
                    items.append(Item("", line, comments, begins_line=line > last_line))
                    comments, is_open = [], True
                items[-1].text += token
                last_line = line + token.count("\n")
            line += token.count("\n")
        return [*items, Item("", line, comments)]


@dataclass(eq=False)
class Table:
    name: str
    """With its brackets, as `[[known]]`; empty for the top of the file."""
    head: str = ""
    before: str = ""
    line: int = 1
    pairs: dict[str, Pair] = field(default_factory=dict)
    after: str = ""

    def pair(self, key: str) -> Pair:
        """The pair with this key, which is added at the end if there is none."""
        return self.pairs.setdefault(key, Pair(f"{tomlkit.key(key).as_string()} = ", "[]"))

    def set(self, key: str, value: Any, *, after: str = "") -> None:
        """A new pair comes `after` that key, or else at the end."""
        if after and key not in self.pairs:
            keys = list(self.pairs)
            keys.insert(keys.index(after) + 1, key)
            self.pairs = {each: self.pair(each) for each in keys}
        pair = self.pair(key)
        if pair.value != value:
            pair.before += _comments(pair.text)
            pair.text = laid_out(value, len(pair.head))

    def remove(self, key: str) -> None:
        """Remove the pair, if there is one, but not the comments around it."""
        if key not in self.pairs:
            return
        following = list(self.pairs.values())[list(self.pairs).index(key) + 1 :]
        pair = self.pairs.pop(key)
        comments = _comments(pair.before + pair.text + pair.after)
        if following:
            following[0].before = comments + following[0].before
        else:
            self.after = comments + self.after

    def __str__(self) -> str:
        pairs = (p.before + p.head + p.text + p.after for p in self.pairs.values())
        return "".join((self.before, self.head, *pairs, self.after))


class Statement:
    """A table's heading, a pair, or a line with neither. Only valid TOML has a key and a pair."""

    def __init__(self, tokens: list[str], line: int, depth: int) -> None:
        self._tokens = tokens
        self.text, self.line = "".join(tokens), line
        self.code = [n for n, token in enumerate(tokens) if token.strip() and token[0] != "#"]
        self.depth = depth
        """How deep its brackets, or the dots of one of its keys, nest."""

    @property
    def table(self) -> str:
        """The name of the table that it begins, if it does."""
        begins = self.code and self._tokens[self.code[0]] == "["
        return self._name(len(self._tokens)) if begins else ""

    @property
    def key(self) -> str:
        return self._name(self._tokens.index("="))

    def pair(self, before: str) -> Pair:
        tokens, code = self._tokens, self.code
        start, end = code[code.index(tokens.index("=")) + 1], code[-1] + 1
        head, value, after = map("".join, (tokens[:start], tokens[start:end], tokens[end:]))
        return Pair(head, value, before, after, self.line)

    def _name(self, end: int) -> str:
        return "".join(self._tokens[n].strip("\"'") for n in self.code if n < end)


class Document:
    """Valid TOML with `\\n` for line ends, split into tables and pairs."""

    def __init__(self, text: str) -> None:
        self.tables = [Table("")]
        before = ""
        for statement in statements(text):
            if statement.table:
                self.tables.append(Table(statement.table, statement.text, before, statement.line))
            elif statement.code:
                self.tables[-1].pairs[statement.key] = statement.pair(before)
            before = "" if statement.code else before + statement.text
        self._end = before

    def named(self, name: str) -> list[Table]:
        return [table for table in self.tables if table.name == name]

    def add(self, name: str, *, after: Sequence[str], comment: str = "") -> Table:
        """A new table below the last one that has this name or one of those."""
        last = max(n for n, table in enumerate(self.tables) if table.name in ("", name, *after))
        self.tables.insert(last + 1, Table(name, f"{name}\n", f"\n{comment}"))
        return self.tables[last + 1]

    def remove(self, table: Table) -> None:
        """Remove the table and the comments that touch it. A heading further up stays."""
        position = self.tables.index(table)
        lines = table.before.split("\n")[:-1]
        while lines and lines[-1].strip():
            lines.pop()
        heading = "\n".join(lines).rstrip()
        self.tables[position - 1].after += heading and f"{heading}\n"
        del self.tables[position]

    def __str__(self) -> str:
        return "".join(map(str, self.tables)) + self._end


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    """Each token, and how many brackets are open after it."""
    depth = 0
    for token in _TOKEN.findall(text):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        yield token, depth


def statements(text: str) -> Iterator[Statement]:
    """All of the text, be it valid or not."""
    tokens: list[str] = []
    line, deepest, dots = 1, 0, 0
    for token, depth in _tokens(text if text.endswith("\n") else f"{text}\n"):
        tokens.append(token)
        dots = 0 if token in ",=\n" else dots + token.count(".") * (token[0] not in "\"'#")
        deepest = max(deepest, depth, dots)
        if token == "\n" and depth <= 0:
            yield (statement := Statement(tokens, line, deepest))
            tokens, line, deepest = [], line + statement.text.count("\n"), 0
    if tokens:
        yield Statement(tokens, line, deepest)


def _comments(text: str) -> str:
    return "".join(f"{token}\n" for token, _ in _tokens(text) if token.startswith("#"))


def _array(items: list[Item], indent: int) -> str:
    """Single words fill their lines; anything longer gets a line to itself."""
    texts = [item.text for item in items if item.text]
    flat = f"[{', '.join(texts)}]"
    has_comments = any(item.above or item.beside for item in items)
    room = (WIDTH if texts[1:] else LONGEST) - indent
    if not has_comments and "\n" not in flat and len(flat) <= room:
        return flat
    lines: list[str] = []
    has_room = False
    for item in items:
        lines += item.above
        is_word = bool(item.text) and " " not in item.text and not item.beside
        may_follow = is_word and has_room and not (item.above or item.begins_line)
        if may_follow and len(lines[-1] + item.text) + 4 <= WIDTH:
            lines[-1] += f" {item.text},"
        elif item.text or item.beside:
            lines.append(f"{item.text and item.text + ','}  {item.beside}".strip())
        has_room = is_word
    return "[\n" + "".join(f"  {line}\n" for line in lines) + "]"
