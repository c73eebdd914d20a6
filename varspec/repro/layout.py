"""The statements of a script's body, and how they are nested into fewer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from varspec.repro.symbols import SYMBOL, width

LINE_LENGTH = 100
INDENT = "    "


@dataclass(slots=True)
class Statement:
    """One line or more, within `depth` blocks."""

    depth: int
    text: str
    reach: int = 0
    """How much of the text runs first and exactly once, so that a temporary may move there."""
    temporary: str = ""
    """If set, the statement assigns the text to this symbol, and nothing needs it kept alive."""
    is_primary: bool = True
    is_literal: bool = False
    """Whether it is the same wherever and whenever it is evaluated."""
    deletes: str = ""
    """If set, the statement is a `del` of this symbol."""


def indent(text: str, depth: int = 1) -> str:
    margin = INDENT * depth
    return margin + text.replace("\n", f"\n{margin}")


def lay_out(statements: Sequence[Statement]) -> str:
    """The body's text, with each temporary that is used once moved to its use if it fits."""
    uses = Counter(SYMBOL.findall("\n".join([statement.text for statement in statements])))
    done: list[Statement] = []
    absorbed: set[str] = set()
    for statement in statements:
        while done and uses[done[-1].temporary] == 1 and _absorb(statement, done[-1]):
            absorbed.add(done.pop().temporary)
        if statement.deletes not in absorbed:
            done.append(statement)
    return "\n".join([indent(_text(s, used=s.temporary in uses), s.depth) for s in done])


def _text(statement: Statement, *, used: bool) -> str:
    if statement.deletes:
        return f"del {statement.deletes}"
    return f"{statement.temporary} = {statement.text}" if used else statement.text


def _absorb(statement: Statement, earlier: Statement) -> bool:
    before, found, after = statement.text.partition(earlier.temporary)
    if not found or earlier.depth != statement.depth:
        return False
    if len(before) >= statement.reach and not earlier.is_literal:
        return False
    stands_alone = before.endswith(("(", ", ", " = ", "if ")) and after[:1] in ("", ")", ",", ":")
    bare = earlier.is_primary or (stands_alone and " if " not in earlier.text)
    inner = earlier.text if bare else f"({earlier.text})"
    line = before.rpartition("\n")[2] + inner + after.partition("\n")[0]
    target = width(statement.temporary) + len(" = ") if statement.temporary else 0
    if len(INDENT) * statement.depth + target + width(line) > LINE_LENGTH:
        return False
    statement.text = before + inner + after
    if not earlier.is_literal:
        statement.reach = len(before)  # what came earlier still must be evaluated earlier
    elif len(before) < statement.reach:
        statement.reach += len(inner) - len(found)
    return True
