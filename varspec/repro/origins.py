"""Finds the values that an adapter took from the environment, which a script must take from there.

Their source is the only reliable sign: a port number or an encoded token looks like any other.
"""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from varspec.repro import syntax
from varspec.repro.sources import Source

_READERS = {"environ", "environb", "getenv", "getenvb", "expanduser", "expandvars", "home"}


def reads_environment(nodes: Iterable[ast.AST], bindings: Mapping[str, Sequence[ast.AST]]) -> bool:
    """Whether the code does, or the definition of a name or member that it uses."""
    pending, seen = list(nodes), set()
    while pending:
        for node in ast.walk(pending.pop()):
            match node:
                case ast.Attribute(attr=name) | ast.Name(name) | ast.alias(name) if (
                    name in _READERS
                ):
                    return True
                case ast.Name(name) | ast.Attribute(ast.Name("self" | "cls"), name):
                    if name not in seen:
                        seen.add(name)
                        pending += bindings.get(name, ())
    return False


def enclosing(source: Source, node: ast.FunctionDef, line: int) -> list[ast.FunctionDef]:
    """The functions around the one that starts on this line, from the inside out."""
    around = [
        outer
        for outer in source.definitions
        if outer.lineno < line <= (outer.end_lineno or 0) and outer.body is not node.body
    ]
    return around[::-1]


def origin(
    source: Source, scopes: Sequence[ast.FunctionDef], name: str, value: Any
) -> ast.expr | None:
    """The module-level expression with which a closure's variable was read from the environment."""
    found = [
        expression
        for expression in _expressions(source, scopes, name, frozenset())
        if not (isinstance(expression, ast.Constant) and expression.value != value)
    ]
    is_certain = len({ast.dump(expression) for expression in found}) == 1
    if not is_certain or not reads_environment(found, source.bindings):
        return None
    known = {*source.namespace, *vars(builtins), *syntax.inner_names(found)}
    return found[0] if known.issuperset(_names(found[0])) else None


def _expressions(
    source: Source, scopes: Sequence[ast.FunctionDef], name: str, resolving: frozenset[str]
) -> Iterator[ast.expr]:
    """What a local variable may have been given. Its own name stands for what is not understood."""
    scope = next((scope for scope in scopes if name in syntax.scope_names(scope)), None)
    if scope is None or name in resolving:
        yield syntax.name(name)
        return

    def only(other: str) -> ast.expr | None:
        found = list(_expressions(source, scopes, other, resolving | {name}))
        return found[0] if len(found) == 1 else None

    for statement in scope.body:
        if name in syntax.bound_in([statement]):
            match statement:
                case ast.Assign([ast.Name()], value) | ast.AnnAssign(value=ast.expr() as value):
                    yield syntax.Substitution(only).visit(value)
                case _:
                    yield syntax.name(name)
    if name in syntax.parameters(scope.args):
        for call in ast.walk(source.tree):
            if isinstance(call, ast.Call) and getattr(call.func, "id", "") == scope.name:
                yield (syntax.bind(scope.args, call) or {}).get(name, syntax.name(name))


def _names(expression: ast.expr) -> set[str]:
    return {node.id for node in ast.walk(expression) if isinstance(node, ast.Name)}
