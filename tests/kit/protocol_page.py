"""Writes docs/protocol.md from varspec/protocol/. Run: python tests/kit/protocol_page.py"""

import ast
import inspect
from itertools import pairwise
from pathlib import Path

from varspec.protocol import adapter, operations
from varspec.protocol.signatures import OPERATIONS
from varspec.trace import Cost

PAGE = Path(__file__).parents[2] / "docs" / "protocol.md"

INTRODUCTION = f"""\
# The adapter protocol

<!-- Generated from varspec/protocol/ by `python tests/kit/protocol_page.py`. -->

This is version {adapter.PROTOCOL_VERSION}. [adapters.md](adapters.md) is the tutorial.

An adapter is a subclass of `varspec.Adapter`. For each operation that its framework has, it defines
a method of that name, or a method named `operation__route` for each of several spellings.

- Parameters before the `*` are all needed, in this order.
- Those after the `*` are options. A method names the ones that its idiom takes, and then always
  gets them, by keyword. Write no `*` and no defaults.
- To refuse a call, let the framework's exception pass.
- Where two operations pair, routes of one name go together, as `save__npz` and `restore__npz`.

This page is generated from the docstrings in `varspec/protocol/`. After a change there, run
`python tests/kit/protocol_page.py`; a test fails until you do."""


def page():
    parts = [INTRODUCTION, *_attributes(), *_marks(), *_types()]
    for group in operations.GROUPS:
        parts += _group(group)
    return "\n\n".join(parts) + "\n"


def _attributes():
    (node,) = ast.parse(inspect.getsource(adapter.Adapter)).body
    rows = [
        (f"`{name}`", f"`{kind}`", f"`{_default(name)!r}`", doc)
        for name, kind, _, doc in _assignments(node)
    ]
    yield "## Attributes"
    yield "They say what can be called, never what should happen. Each may also be a property."
    yield _table(("Attribute", "Type", "Default", "Meaning"), rows)
    yield f"`varspec.DTYPES` lists the dtypes: {', '.join(f'`{d}`' for d in adapter.DTYPES)}."


def _default(name):
    value = getattr(adapter.Adapter, name)
    return dict(value) if hasattr(value, "keys") else value


def _marks():
    rows = [
        ("`@raw`", _line(adapter.raw.__doc__)),
        (f"`@only({_parameters(adapter.only)})`", _line(adapter.only.__doc__)),
    ]
    yield "## Marks"
    yield _table(("Decorator", "Meaning"), rows)


def _types():
    module = ast.parse(inspect.getsource(operations.types))
    aliases = (found for found in _assignments(module) if found[1] == "TypeAlias")
    rows = [(f"`{name}`", f"`{value}`", doc) for name, _, value, doc in aliases]
    yield "## Types"
    yield "Import them from `varspec.protocol.operations`."
    yield _table(("Name", "Is", "Meaning"), rows)


def _group(group):
    rows = [
        (
            f"`{name}({_parameters(method)})`",
            f"`{OPERATIONS[name].returns}`",
            " ".join([_line(method.__doc__), *_notes(OPERATIONS[name])]),
            _effect(OPERATIONS[name]),
        )
        for name, method in vars(group).items()
        if not name.startswith("_")
    ]
    yield f"## {group.__name__}"
    yield _line(group.__doc__)
    yield _table(("Operation", "Returns", "Meaning", "Effect"), rows)


def _notes(operation):
    if operation.pairs_with:
        yield f"Pairs with `{operation.pairs_with}`."
    if operation.cost is not Cost.ORDINARY:
        yield f"It {operation.cost.value}, so it may take as long as an import."


def _effect(operation):
    effects = {"reads": operation.reads, "changes": operation.changes}
    return ", ".join(f"{verb} {aspect}" for verb, aspect in effects.items() if aspect)


def _parameters(function):
    words = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        if parameter.name != "self":
            words.append(f"{parameter.name}: {parameter.annotation}")
    return ", ".join(words)


def _assignments(node):
    """The name, type, value and docstring of each annotated assignment."""
    for statement, following in pairwise([*node.body, None]):
        if isinstance(statement, ast.AnnAssign):
            doc = following.value.value if isinstance(following, ast.Expr) else ""
            parts = (statement.target, statement.annotation, statement.value)
            yield *map(ast.unparse, parts), _line(doc)


def _line(doc):
    return " ".join(doc.split())


def _table(header, rows):
    def row(cells):
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([row(header), "|---" * len(header) + "|", *map(row, rows)])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
