"""Simplifies code whose arguments are known, into what a person would have written."""

from __future__ import annotations

import ast
import keyword
import warnings
from collections.abc import Sequence
from typing import Any

from varspec.repro import syntax
from varspec.repro.symbols import DEFINITIONS

_PURE = {f.__name__: f for f in (bool, float, int, len, list, str, tuple)}


def fold(statements: list[ast.stmt]) -> list[ast.stmt]:
    return _Folder().visit_all(statements)


def is_pure(node: ast.expr) -> bool:
    """Whether it can be evaluated again, or not at all. A variable's attribute can do work."""
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Dict(_, items):
            return all(map(is_pure, items))
        case ast.Attribute(ast.Attribute() as owner):
            return is_pure(owner)
        case ast.Attribute(ast.Name(module)):
            return module in DEFINITIONS and DEFINITIONS[module].is_import
        case ast.UnaryOp(_, ast.Constant()):
            return True
    return isinstance(node, ast.Name | ast.Lambda | ast.Constant)


def plain_function(node: ast.AST) -> ast.FunctionDef | None:
    """The undecorated function that a name stands for, if it does."""
    definition = DEFINITIONS.get(getattr(node, "id", ""))
    match definition.statements if definition and definition.is_constant else None:
        case [ast.FunctionDef(decorator_list=[]) as function]:
            return function
    return None


class _Folder(syntax.Rewriter):
    def __init__(self, expanding: tuple[str, ...] = ()) -> None:
        self._expanding = expanding
        """The helpers that are being expanded, which one that recurses must not be again."""

    def generic_visit(self, node: ast.AST) -> Any:
        match node := super().generic_visit(node):
            case ast.IfExp(ast.Constant(test), then, otherwise):
                return then if test else otherwise
            case ast.If(ast.Constant(test), taken, other) if not _yields(node):
                return taken if test else other
            case ast.BoolOp(operator, [ast.Constant(value) as first, second]):
                return first if bool(value) == isinstance(operator, ast.Or) else second
            case ast.Starred(ast.List(items) | ast.Tuple(items), ast.Load()):
                return items
            case ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name))], []):
                is_name = name.isidentifier() and not keyword.iskeyword(name)
                return ast.Attribute(owner, name, ast.Load()) if is_name else node
            case ast.Call():
                return self._expanded(node) or _evaluated(node)
            case ast.Compare() | ast.UnaryOp() | ast.Subscript(ctx=ast.Load()):
                return _evaluated(node)
        return node

    def _expanded(self, call: ast.Call) -> ast.expr | None:
        """The expression that a lambda or a helper consists of, for these arguments."""
        name = getattr(call.func, "id", "")
        match (name not in self._expanding and plain_function(call.func)) or call.func:
            case ast.Lambda(arguments, body):
                pass
            case ast.FunctionDef(_, arguments, [ast.Return(ast.expr() as body)]):
                pass
            case _:
                return None
        bound = syntax.bind(arguments, call)
        binds = any(isinstance(part, ast.NamedExpr | ast.Yield) for part in ast.walk(body))
        if bound is None or binds or not all(can_substitute(p, bound[p], [body]) for p in bound):
            return None
        body = syntax.Substitution(bound.get).visit(body)
        expanded: ast.expr = _Folder((*self._expanding, name)).visit(body)
        return expanded


def can_substitute(parameter: str, value: ast.expr, body: Sequence[ast.AST]) -> bool:
    """Whether an argument can stand wherever the body names it, and mean the same there."""
    is_hidden = any(syntax.uses([value], name) for name in syntax.inner_names(body))
    # A list or dict is one object, and its display at each use would be several.
    is_shared = isinstance(value, ast.List | ast.Dict) and syntax.uses(body, parameter) > 1
    return is_pure(value) and not is_hidden and not is_shared


def _yields(node: ast.AST) -> bool:
    """Even where it is never reached, a `yield` makes a generator of its function."""
    return any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(node))


def _evaluated(node: ast.expr) -> ast.expr:
    """A literal for what an expression of constants alone comes to. Else the expression."""
    for part in ast.walk(node):
        if isinstance(part, syntax.SCOPES) or (isinstance(part, ast.Name) and part.id not in _PURE):
            return node
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SyntaxWarning)  # as for `(2, 3) is None`
            text = repr(eval(ast.unparse(node), {"__builtins__": _PURE}))
        ast.literal_eval(text)
    except Exception:  # It has no literal, or the script will raise the same.
        return node
    return syntax.parse(text)
