"""What `self.NAME` becomes in a script, which has no adapter."""

from __future__ import annotations

import ast
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from types import FunctionType, MethodType
from typing import Any

from varspec.repro import syntax
from varspec.repro.literals import Unprintable
from varspec.repro.origins import reads_environment
from varspec.repro.sources import Source, source_of
from varspec.repro.symbols import constant, define, imported

_IDENTITY = (lambda self, value: value).__code__.co_code


@dataclass
class Members:
    """The attributes of one adapter."""

    owner: Any
    refer: Callable[[Any, str], ast.expr]
    """Gives an expression for a live value."""
    link: Callable[[Source, ast.expr], ast.expr]
    """Rewrites an expression of a module."""

    def attribute(self, node: ast.Attribute) -> ast.expr:
        """A method or a constant stands for itself. What methods assign is on a namespace."""
        if node.attr in _assigned(self._class):
            return syntax.replace(node, value=self.state())
        return self._constant(node.attr)

    def is_identity(self, name: str) -> bool:
        """Whether the method only returns its argument, as a hook that nobody overrode may."""
        method = inspect.getattr_static(self.owner, name, None)
        return isinstance(method, FunctionType) and method.__code__.co_code == _IDENTITY

    def inherited(self, name: str, below: type) -> ast.expr:
        """`super().NAME`."""
        member = getattr(super(below, self.owner), name)
        if name == "__init__" and not isinstance(member, MethodType):
            return syntax.parse("lambda: None")
        return self.refer(member, name)

    def state(self) -> ast.expr:
        """What stands in for `self`: a namespace that `__init__` has filled."""

        def build(name: str) -> list[ast.stmt]:
            declared = [field for field in _assigned(self._class) if hasattr(self._class, field)]
            defaults = [ast.keyword(field, self._in_class_body(field)) for field in declared]
            namespace = ast.Call(syntax.parse(f"{imported('types')}.SimpleNamespace"), [], defaults)
            statements = [syntax.assign(name, namespace)]
            if isinstance(initialize := self.owner.__init__, MethodType):
                statements.append(ast.Expr(ast.Call(self.refer(initialize, "init"), [], [])))
            return statements

        return syntax.name(define((id(self.owner), "self"), "state", build))

    @property
    def _class(self) -> type:
        return self.owner if isinstance(self.owner, type) else type(self.owner)

    def _constant(self, name: str) -> ast.expr:
        member = inspect.getattr_static(self.owner, name, None)
        declared = inspect.getattr_static(self._class, name, None)
        if isinstance(declared, property | cached_property):
            getter: Any = declared.fget if isinstance(declared, property) else declared.func
            return ast.Call(self.refer(MethodType(getter, self.owner), name), [], [])
        is_data = member is declared and not hasattr(type(member), "__get__")
        if not (is_data and _reads_environment(self._class, name)):
            try:
                return self.refer(getattr(self.owner, name), name)
            except Unprintable:
                if member is not declared:
                    raise
        return constant(name, self._in_class_body(name))

    def _in_class_body(self, name: str) -> ast.expr:
        home = next(base for base in self._class.__mro__ if name in vars(base))
        for statement in _class_body(home):
            value = getattr(statement, "value", None)
            if value is not None and syntax.bound_in([statement]) == [name]:
                siblings = syntax.Substitution(lambda other: self._sibling(home, other, name))
                return self.link(class_source(home), siblings.visit(value))
        raise Unprintable(f"the source of {home.__name__}.{name} is not available")

    def _sibling(self, home: type, name: str, user: str) -> ast.expr | None:
        """What a name means in a class's body, if an earlier line of it has bound the name."""
        bound = syntax.bound_in(_class_body(home))
        return self._constant(name) if name in bound[: bound.index(user)] else None


def class_source(cls: type) -> Source:
    """The module that defines a class."""
    if cls.__module__ in sys.modules:
        return source_of(vars(sys.modules[cls.__module__]))
    for member in vars(cls).values():
        if isinstance(member, FunctionType):
            return source_of(inspect.unwrap(member).__globals__)
    return source_of({})


def _class_body(cls: type) -> list[ast.stmt]:
    classes = (node for node in ast.walk(class_source(cls).tree) if isinstance(node, ast.ClassDef))
    return next((node.body for node in classes if node.name == cls.__name__), [])


@cache
def _reads_environment(cls: type, member: str) -> bool:
    bindings: dict[str, list[ast.stmt]] = {}
    for base in cls.__mro__[:-1]:
        for statement in [*class_source(base).tree.body, *_class_body(base)]:
            for name in syntax.bound_in([statement]):
                bindings.setdefault(name, []).append(statement)
    return reads_environment(bindings.get(member, ()), bindings)


@cache
def _assigned(cls: type) -> list[str]:
    """The attributes that its methods assign."""
    members = (member for base in cls.__mro__[:-1] for member in _class_body(base))
    found = set()
    for method in (member for member in members if isinstance(member, ast.FunctionDef)):
        if method.name == "__init_subclass__":  # It has run before there is any adapter.
            continue
        for node in ast.walk(method):
            match node:
                case ast.Attribute(ast.Name(owner), name, ast.Store()):
                    if [owner] == syntax.parameters(method.args)[:1]:
                        found.add(name)
    return sorted(found)
