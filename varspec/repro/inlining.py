"""Turns a call into the code that it runs, and a condition into an expression.

Arguments come as source. The results are cached, since the findings of a run share most calls.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from varspec.repro import syntax
from varspec.repro.folding import can_substitute, fold, is_pure, plain_function
from varspec.repro.linking import refer
from varspec.repro.symbols import DEFINITIONS, NUMPY, SYMBOL, give_names, hint_of, is_symbol, symbol
from varspec.trace import Lambda

_MOST_VARIABLES = 1000
"""How many numbers each call has for the symbols of its variables."""
_NEEDS_A_FUNCTION = (
    *(ast.Return, ast.Yield, ast.YieldFrom, ast.Global, ast.Import, ast.ImportFrom, ast.Match),
    *(ast.ClassDef, ast.FunctionDef),  # At the top level, what these define could be pickled.
)
_CONDITIONAL = (*syntax.SCOPES, ast.IfExp, ast.BoolOp)
"""The expressions that may evaluate a part never, or more than once."""
_OPPOSITES: dict[type, type] = {ast.Is: ast.IsNot, ast.Eq: ast.NotEq, ast.In: ast.NotIn}
_OPPOSITES |= {opposite: operator for operator, opposite in _OPPOSITES.items()}


@dataclass(frozen=True, slots=True)
class Snippet:
    statements: str
    result: str
    """The expression for what it returns, if anything."""
    has_variables: bool
    inner_names: frozenset[str]
    """What its lambdas and comprehensions bind, which no variable of the script may be called."""
    is_unconditional: bool
    """Whether the first line evaluates each of its parts exactly once."""
    is_primary: bool
    """Whether the result needs no parentheses before a dot."""


@lru_cache(maxsize=4096)
def call(
    function: Callable[..., Any], arguments: str, hint: str, number: int, *, inline: bool = True
) -> Snippet:
    """The function's body for these arguments or, failing that, a call of a copy of it.

    `hint` is for a variable that holds its result. `number` tells it from the script's other calls.
    """
    node: Any = syntax.replace(_parse(f"function({arguments})"), func=refer(function))
    inliner = _Inliner(hint, number * _MOST_VARIABLES)
    match body := inliner.body(node) if inline else None:
        case [ast.Return(ast.Call() as delegation)]:
            body = inliner.body(delegation) or body
    return _snippet(fold([ast.Return(node)]) if body is None else body)


@lru_cache(maxsize=4096)
def expression(source: str, *, negate: bool = False) -> Snippet:
    node = _parse(source)
    return _snippet([ast.Return(_negation(node) if negate else node)])


@lru_cache(maxsize=1024)
def function(given: Lambda, name: str) -> str:
    """A lambda with its routes written out. If they need statements, a `def` of this name."""
    routes = {operation: refer(method) for operation, method in given.routes}
    linked = syntax.Substitution(routes.get).visit(_parse(given.source))
    inliner, names = _Inliner("result", 0), set(map(ast.unparse, routes.values()))
    body = [new for step in fold(_steps(linked.body)) for new in inliner.expand(step, names)]
    body = [step for step in body if not (isinstance(step, ast.Expr) and is_pure(step.value))]
    match body:
        case [ast.Return(ast.expr() as result)]:
            return ast.unparse(ast.Lambda(linked.args, result))
    text = ast.unparse(syntax.function(name, linked.args, body))
    own = syntax.bound_in(body)
    outer = [hint_of(found) for found in SYMBOL.findall(text) if found in DEFINITIONS]
    taken = [*own, *outer, *syntax.inner_names([linked, *body])]
    return give_names(text, taken, only=filter(is_symbol, own))


def _steps(node: ast.expr) -> list[ast.stmt]:
    """A lambda spells a sequence of statements as `(y := first(), second(), y)[-1]`."""
    match node:
        case ast.Subscript(ast.Tuple([*items, last]), ast.UnaryOp(ast.USub(), ast.Constant(1))):
            steps: list[ast.stmt] = []
            for item in items:
                if isinstance(item, ast.NamedExpr) and syntax.uses([node], item.target.id) > 1:
                    steps.append(syntax.assign(item.target.id, item.value))
                else:
                    steps.append(ast.Expr(item.value if isinstance(item, ast.NamedExpr) else item))
            return [*steps, ast.Return(last)]
    return [ast.Return(node)]


def _parse(source: str) -> ast.expr:
    node: ast.expr = syntax.Substitution({"np": syntax.name(NUMPY)}.get).visit(syntax.parse(source))
    return node


def _negation(node: ast.expr) -> ast.expr:
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.Compare(_, [operator]) if type(operator) in _OPPOSITES:
            return syntax.replace(node, ops=[_OPPOSITES[type(operator)]()])
    return ast.UnaryOp(ast.Not(), node)


@dataclass
class _Inliner(syntax.Rewriter):
    """Gives the statements that calls run, with a new symbol for each of their variables."""

    result_hint: str
    _count: int
    _pending: set[ast.Call] = field(default_factory=set)
    _before: list[ast.stmt] = field(default_factory=list)

    def body(self, call: ast.Call) -> list[ast.stmt] | None:
        """None unless the last statement is the only one that returns."""
        function = plain_function(call.func)
        bound = syntax.bind(function.args, call) if function else None
        if function is None or bound is None:
            return None
        written = function.body
        assigned = syntax.bound_in(written)
        copied = [p for p in bound if p in assigned or not can_substitute(p, bound[p], written)]
        own = {name: self._variable(name) for name in dict.fromkeys(copied + assigned)}
        meanings = bound | {name: syntax.name(variable) for name, variable in own.items()}
        body = [syntax.assign(own[parameter], bound[parameter]) for parameter in copied]
        body = fold(body + syntax.Substitution(meanings.get).visit_all(written))
        match body:
            case [*_, ast.With(body=[*inside, ast.Return(ast.expr() as value)]) as block]:
                result = self._variable(self.result_hint)
                block = syntax.replace(block, body=[*inside, syntax.assign(result, value)])
                body[-1:] = [block, ast.Return(syntax.name(result))]
        inner = syntax.walk_scope(_split(body)[0])
        rebinds = any(isinstance(node, ast.Nonlocal) for node in ast.walk(function))
        return None if rebinds or any(isinstance(n, _NEEDS_A_FUNCTION) for n in inner) else body

    def expand(self, statement: ast.stmt, functions: set[str]) -> list[ast.stmt]:
        """The statement, after the bodies of these functions that it calls."""
        certain = syntax.walk_scope([statement], closed=_CONDITIONAL)
        calls = (node for node in certain if isinstance(node, ast.Call))
        self._pending = {call for call in calls if getattr(call.func, "id", "") in functions}
        self._before = []
        last = self.visit(statement)
        return [*self._before, last]

    def visit(self, node: ast.AST) -> Any:
        # The items of a list get the variables, since a body may unpack the list.
        is_no_value = not isinstance(node, ast.expr) or isinstance(node, ast.Starred | ast.Slice)
        if is_no_value or isinstance(node, ast.List | ast.Tuple):
            return self.generic_visit(node)
        new: Any = node if self._pending.isdisjoint(ast.walk(node)) else self.generic_visit(node)
        if node in self._pending:
            self._pending.remove(node)
            statements, result = _split(self.body(new) or [ast.Return(new)])
            self._before += statements
            new = result or ast.Constant(None)
        if not self._pending or is_pure(new):
            return new
        # It is evaluated ahead of a call whose body will come before the statement.
        self._before.append(syntax.assign(variable := self._variable("value"), new))
        return syntax.name(variable)

    def _variable(self, hint: str) -> str:
        self._count += 1
        return symbol(hint, self._count, "l")


def _split(body: list[ast.stmt]) -> tuple[list[ast.stmt], ast.expr | None]:
    """The statements before a last `return`, and what that returns."""
    if body and isinstance(last := body[-1], ast.Return):
        return body[:-1], last.value
    return body, None


def _snippet(body: list[ast.stmt]) -> Snippet:
    body = [statement for statement in body if not isinstance(statement, ast.Pass)]
    statements, result = _split(body)
    first = (node for statement in body[:1] for node in ast.walk(statement))
    is_simple = bool(body) and isinstance(body[0], ast.Assign | ast.Expr | ast.Return)
    return Snippet(
        statements="\n".join(ast.unparse(statement).strip() for statement in statements),
        result="" if result is None else ast.unparse(result),
        has_variables=bool(syntax.bound_in(body)),
        inner_names=syntax.inner_names(body),
        is_unconditional=is_simple and not any(isinstance(n, _CONDITIONAL) for n in first),
        is_primary=isinstance(result, ast.Name | ast.Call | ast.Attribute | ast.Subscript),
    )
