"""Turns a call into the code that it runs, and a condition into an expression.

Arguments come as source with *holes* for whatever differs between scripts. The results are cached
format strings, so that printing a script touches no syntax tree.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from varspec.repro import syntax
from varspec.repro.folding import fold, is_straight
from varspec.repro.linking import refer
from varspec.repro.symbols import DEFINITIONS, NUMPY, SYMBOL, hint_of, symbol

_NEEDS_A_FUNCTION = (
    ast.Return | ast.Yield | ast.YieldFrom | ast.Global | ast.Import | ast.ImportFrom | ast.Match
)
_OPPOSITES: dict[type, type] = {ast.Is: ast.IsNot, ast.Eq: ast.NotEq, ast.In: ast.NotIn}
_OPPOSITES |= {opposite: operator for operator, opposite in _OPPOSITES.items()}


@dataclass(frozen=True, slots=True)
class Snippet:
    """Code as format strings, whose fields are first the holes and then its own variables."""

    statements: str
    result: str
    """The expression for what it returns, if anything."""
    variables: tuple[str, ...]
    """A hint for each of its own variables."""
    inner_names: frozenset[str]
    is_straight: bool
    """Whether the first line evaluates each of its parts exactly once."""
    is_primary: bool
    """Whether the result needs no parentheses before a dot."""


def hole(number: int) -> str:
    return symbol("hole", number, "h")


@lru_cache(maxsize=4096)
def call(function: Callable[..., Any], arguments: str, holes: int, *, inline: bool) -> Snippet:
    """The function's body for these arguments or, failing that, a call of a copy of it."""
    target = refer(function)
    node = _with_numpy(f"function({arguments})")
    assert isinstance(node, ast.Call)
    definition = DEFINITIONS.get(getattr(target, "id", ""))
    match definition.statements if inline and definition else None:
        case [ast.FunctionDef(decorator_list=[]) as found]:
            if (snippet := _inline(found, node, holes)) is not None:
                return snippet
    return _snippet(fold([ast.Return(syntax.replace(node, func=target))]), [], holes)


@lru_cache(maxsize=4096)
def expression(source: str, holes: int, *, negate: bool = False) -> Snippet:
    node = _with_numpy(source)
    return _snippet([ast.Return(_negation(node) if negate else node)], [], holes)


def _with_numpy(source: str) -> ast.expr:
    node: ast.expr = syntax.Substitution({"np": syntax.name(NUMPY)}.get).visit(syntax.parse(source))
    return node


def _negation(node: ast.expr) -> ast.expr:
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.Compare(_, [operator]) if type(operator) in _OPPOSITES:
            return syntax.replace(node, ops=[_OPPOSITES[type(operator)]()])
    return ast.UnaryOp(ast.Not(), node)


def _inline(function: ast.FunctionDef, node: ast.Call, holes: int) -> Snippet | None:
    bound = syntax.bind(function.args, node.args, {str(k.arg): k.value for k in node.keywords})
    if bound is None or any(isinstance(n, ast.Nonlocal) for n in ast.walk(function)):
        return None
    assigned = syntax.bound_in(function.body)
    copied = [p for p in bound if p in assigned or _may_change(p, bound[p], function)]
    own = {name: symbol(name, n, "l") for n, name in enumerate(dict.fromkeys(copied + assigned))}
    meanings = bound | {name: syntax.name(variable) for name, variable in own.items()}
    body = [syntax.assign(own[parameter], bound[parameter]) for parameter in copied]
    body = fold(body + syntax.Substitution(meanings.get).visit_all(function.body))
    if body and isinstance(block := body[-1], ast.With) and isinstance(block.body[-1], ast.Return):
        own["return"] = symbol("result", len(own), "l")
        last = syntax.assign(own["return"], block.body[-1].value or ast.Constant(None))
        body[-1:] = [
            syntax.replace(block, body=[*block.body[:-1], last]),
            ast.Return(syntax.name(own["return"])),
        ]
    returns = bool(body) and isinstance(body[-1], ast.Return)
    if any(
        isinstance(n, _NEEDS_A_FUNCTION) for n in syntax.walk_scope(body[: len(body) - returns])
    ):
        return None
    return _snippet(body, list(own.values()), holes)


def _may_change(parameter: str, value: ast.expr, function: ast.FunctionDef) -> bool:
    """Whether a list or dict must be one object, where its display could stand at each use."""
    if not isinstance(value, ast.List | ast.Dict) or syntax.uses(function.body, parameter) < 2:
        return False
    return any(
        isinstance(node, ast.Attribute | ast.Subscript)
        and getattr(node.value, "id", "") == parameter
        and (isinstance(node, ast.Attribute) or not isinstance(node.ctx, ast.Load))
        for node in ast.walk(function)
    )


def _snippet(body: Sequence[ast.stmt], variables: Sequence[str], holes: int) -> Snippet:
    fields = {name: f"{{{n}}}" for n, name in enumerate([*map(hole, range(holes)), *variables])}

    def template(node: ast.AST) -> str:
        text = ast.unparse(node).strip().replace("{", "{{").replace("}", "}}")
        return SYMBOL.sub(lambda found: fields.get(found[0], found[0]), text)

    body = [statement for statement in body if not isinstance(statement, ast.Pass)]
    result = body[-1].value if body and isinstance(body[-1], ast.Return) else None
    statements = [statement for statement in body if not isinstance(statement, ast.Return)]
    simple = (ast.Assign, ast.Expr, ast.Return)
    return Snippet(
        statements="\n".join(map(template, statements)),
        result="" if result is None else template(result),
        variables=tuple(map(hint_of, variables)),
        inner_names=syntax.inner_names(body),
        is_straight=bool(body) and isinstance(body[0], simple) and is_straight(body[0]),
        is_primary=isinstance(result, ast.Name | ast.Call | ast.Attribute | ast.Subscript),
    )
