"""Spells values as TOML, in lines that are short enough to be reviewed in a diff."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import tomlkit

WIDTH = 100
"""To which lines are filled."""
LONGEST = 150
"""A value stays on one line up to here, so that a finding is mostly one line of a diff."""
_SHORT = 40
_INDENT = "  "
_PIECE = re.compile(r"[^ |,]*[ |,]*")


class OneOrMore(tuple[str, ...]):
    """Texts where the reader takes a list or a single one. A single one needs no brackets."""

    @classmethod
    def of(cls, values: Iterable[object]) -> OneOrMore:
        return cls(sorted(map(str, values)))


def toml(value: Any) -> str:
    """The value on one line."""
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_head(key)}{toml(each)}' for key, each in value.items())} }}"
    if isinstance(value, OneOrMore) and len(value) == 1:
        return toml(value[0])
    if isinstance(value, list | OneOrMore):
        return f"[{', '.join(map(toml, value))}]"
    return str(tomlkit.item(value).as_string())


def laid_out(value: Any, column: int, indent: str = "") -> str:
    """The value as it goes on from that column, in a line with that indent."""
    if column + len(flat := toml(value)) <= LONGEST:
        return flat
    if isinstance(value, dict):
        return _table(value, column, indent)
    if isinstance(value, list | OneOrMore):
        inner = indent + _INDENT
        lines = "".join(f"{inner}{laid_out(each, len(inner), inner)},\n" for each in value)
        return f"[\n{lines}{indent}]"
    return _text(value, indent + _INDENT) if isinstance(value, str) else flat


def element(value: Any) -> str:
    """The value as an element of an array that has a line for each."""
    return laid_out(value, len(_INDENT), _INDENT)


def _table(table: dict[str, Any], column: int, indent: str) -> str:
    """TOML lets an inline table break only inside a value, so each leaves room for what follows."""
    rooms = [len(_head(key)) + _unbroken(value) for key, value in table.items()]
    text = "{ "
    for (key, value), room in zip(table.items(), [*rooms[1:], 0], strict=True):
        text += _head(key)
        used = len(text.rpartition("\n")[2]) + column * ("\n" not in text)
        text += laid_out(value, used + room, indent) + ", " * bool(room)
    return f"{text} }}"


def _unbroken(value: Any) -> int:
    """The length of a value that is too short to be worth lines of its own, or else 0."""
    length = len(toml(value))
    return length if length <= _SHORT else 0


def _text(text: str, indent: str) -> str:
    """A backslash at the end of a line takes away the break and all the space after it."""
    lines = [""]
    for piece in _PIECE.findall(text):
        for part in map(_escaped, piece if len(_escaped(piece)) > WIDTH else [piece]):
            if len(indent + lines[-1] + part) >= WIDTH and lines[-1]:
                lines.append("")
            lines[-1] += part if lines[-1] else re.sub("^ ", r"\\u0020", part)
    return '"""' + "".join(f"\\\n{indent}{line}" for line in lines) + '"""'


def _escaped(text: str) -> str:
    return toml(text)[1:-1]


def _head(key: str) -> str:
    return f"{tomlkit.key(key).as_string()} = "
