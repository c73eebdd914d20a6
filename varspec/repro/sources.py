"""The source of a live module or function, parsed once."""

from __future__ import annotations

import ast
import linecache
import sys
from functools import cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

from varspec.protocol.adapter import Adapter
from varspec.repro import syntax
from varspec.repro.literals import Unprintable


class Source:
    """One module. It is known by its globals, as an adapter's file may be in no `sys.modules`."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace

    @cached_property
    def tree(self) -> ast.Module:
        lines = linecache.getlines(self.namespace.get("__file__") or "", self.namespace)
        return ast.parse("".join(lines))

    @cached_property
    def is_ours(self) -> bool:
        """Whether importing it would import varspec, so that a script must copy what it needs."""
        name = self.namespace.get("__name__")
        if name in sys.stdlib_module_names:  # `sys` may hold a hook of the harness
            return False
        return is_varspec(name) or any(map(_comes_from_varspec, list(self.namespace.values())))

    @cached_property
    def bindings(self) -> dict[str, list[ast.stmt]]:
        """For each global name, the top-level statements that bind it."""
        found: dict[str, list[ast.stmt]] = {}
        for statement in self.tree.body:
            for name in syntax.bound_in([statement]):
                found.setdefault(name, []).append(statement)
        return found

    @cached_property
    def definitions(self) -> list[ast.FunctionDef]:
        """Its functions at any depth, each before those inside it."""
        return [node for node in self._nodes if isinstance(node, ast.FunctionDef)]

    @cached_property
    def _nodes(self) -> list[ast.FunctionDef | ast.Lambda | ast.Global]:
        kinds = (ast.FunctionDef, ast.Lambda, ast.Global)
        return [node for node in ast.walk(self.tree) if isinstance(node, kinds)]

    @cached_property
    def rebound(self) -> set[str]:
        """The names that a function may assign."""
        declarations = (node for node in self._nodes if isinstance(node, ast.Global))
        return {name for declaration in declarations for name in declaration.names}

    def function(self, code: CodeType) -> ast.FunctionDef:
        """The definition that was compiled to this code. A lambda comes as a `def`."""
        found = self._functions.get((code.co_firstlineno, code.co_name), [])
        if len(found) > 1:  # lambdas on one line
            count = code.co_argcount + code.co_kwonlyargcount
            found = [n for n in found if syntax.parameters(n.args) == [*code.co_varnames[:count]]]
        if len(found) != 1 or code.co_filename != self.namespace.get("__file__"):
            raise Unprintable(f"the source of {code.co_name} is not available")
        if isinstance(node := found[0], ast.FunctionDef):
            return node
        return syntax.function("function", node.args, [ast.Return(node.body)])

    @cached_property
    def _functions(self) -> dict[tuple[int, str], list[ast.FunctionDef | ast.Lambda]]:
        found: dict[tuple[int, str], list[ast.FunctionDef | ast.Lambda]] = {}
        for node in self._nodes:
            if isinstance(node, ast.FunctionDef):
                first = node.decorator_list[0].lineno if node.decorator_list else node.lineno
                found.setdefault((first, node.name), []).append(node)
            elif isinstance(node, ast.Lambda):
                found.setdefault((node.lineno, "<lambda>"), []).append(node)
        return found


_SOURCES: dict[int, Source] = {}


def source_of(namespace: dict[str, Any]) -> Source:
    if id(namespace) not in _SOURCES:
        _SOURCES[id(namespace)] = Source(namespace)
    return _SOURCES[id(namespace)]


def is_varspec(module: object) -> bool:
    return str(module).partition(".")[0] == "varspec"


def is_adapter_class(value: object) -> bool:
    # Not `isinstance`, which would wake a framework's lazy proxies.
    return issubclass(type(value), type) and Adapter in getattr(value, "__mro__", ())


def _comes_from_varspec(value: Any) -> bool:
    if type(value) is ModuleType:
        return is_varspec(value.__name__)
    return is_adapter_class(value) or (
        type(value) in (type, FunctionType) and is_varspec(getattr(value, "__module__", ""))
    )
