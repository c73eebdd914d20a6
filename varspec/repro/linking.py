"""Gives each free name of a function a meaning that a script can carry.

A global becomes an import or a copy of its definition. What a closure or `self` holds becomes a
literal, an import or a plain function.
"""

from __future__ import annotations

import ast
import functools
import importlib.util
import inspect
import sys
from collections.abc import Callable, Sequence
from functools import cache
from types import FunctionType, MethodType, ModuleType
from typing import Any

from varspec.redaction import Redactor
from varspec.repro import origins, syntax
from varspec.repro.literals import Unprintable, display, literal
from varspec.repro.members import Members, class_source
from varspec.repro.sources import Source, is_varspec, source_of
from varspec.repro.symbols import constant, define, imported

_CONTAINERS = (list, dict, set)
_MARKS = {
    *("raw", "only", "since", "hook"),
    *("staticmethod", "classmethod", "property", "cached_property", "override"),
}


def refer(value: Any, hint: str = "constant") -> ast.expr:
    """An expression for a live value."""
    node = syntax.parse(_source(value))
    # A container is named, since the code may change it.
    return constant(hint, node) if type(value) in _CONTAINERS else node


def _source(value: Any) -> str:
    if isinstance(value, ModuleType):
        if is_varspec(value.__name__):
            raise Unprintable(f"{value.__name__} is a part of varspec")
        return imported(value.__name__)
    if isinstance(value, functools.partial):
        keywords = [f"{key}={_source(item)}" for key, item in value.keywords.items()]
        arguments = ", ".join([*map(_source, (value.func, *value.args)), *keywords])
        return f"{imported('functools')}.partial({arguments})"
    if type(value) in (str, bytes) and (
        read := Redactor().as_source(value, lambda: imported("os"))
    ):
        return read
    if path := _import_path(value):
        return path
    if isinstance(value, MethodType) or isinstance(inspect.unwrap(value), FunctionType):
        return _function(value)
    if isinstance(value, type) and (found := _global(class_source(value), value.__name__)):
        return ast.unparse(found)
    return display(value, _source) or literal(value)


def _import_path(value: Any) -> str:
    """How to reach the value in a module that needs no varspec, if one has it."""
    if type(value) in (str, int, float, bool, tuple, list, dict, MethodType):
        return ""
    module = getattr(value, "__module__", None)
    candidates = [(module, getattr(value, name, None)) for name in ("__qualname__", "__name__")]
    if not callable(value):
        candidates.append(repr(value).rpartition(".")[::2])  # as `torch.float32`
    for module, path in candidates:
        for home in (str(module).lstrip("_"), str(module)):  # `operator` before `_operator`
            found: Any = sys.modules.get(home)
            if found is None or not isinstance(path, str) or source_of(vars(found)).is_ours:
                continue
            if functools.reduce(lambda o, n: getattr(o, n, None), path.split("."), found) is value:
                return path if home == "builtins" else f"{imported(home)}.{path}"
    return ""


@cache
def _function(function: Callable[..., Any]) -> str:
    """The symbol of a plain function that does what this function or bound method does."""
    plain = inspect.unwrap(getattr(function, "__func__", function))
    if not isinstance(plain, FunctionType):
        raise Unprintable(f"the source of a {type(plain).__name__} is not available")
    source = source_of(plain.__globals__)
    node = source.function(plain.__code__)
    decorators = [d for d in node.decorator_list if _head(d) not in _MARKS]
    node = syntax.replace(node, decorator_list=decorators)
    cells = dict(zip(plain.__code__.co_freevars, plain.__closure__ or (), strict=True))
    scopes = origins.enclosing(source, node, plain.__code__.co_firstlineno)
    held = {key: cell.cell_contents for key, cell in cells.items()}
    linker = Linker(source, _local_defaults(plain, node, scopes) | held, scopes)
    if isinstance(function, MethodType):
        node = linker.unbind(node, function)

    def build(name: str) -> list[ast.stmt]:
        linked = syntax.replace(linker.visit(syntax.replace(node, name="")), name=name)
        if not linker.keeps_self:
            return [linked]
        bound = f"{imported('functools')}.partial({name}, {linker.rename(linker.self_name)})"
        return [linked, syntax.assign(name, syntax.parse(bound))]

    hint = node.name.strip("_").replace("__", "_") if node.name.endswith("__") else node.name
    return define(function, hint, build)


def _local_defaults(
    function: FunctionType, node: ast.FunctionDef, scopes: Sequence[ast.FunctionDef]
) -> dict[str, Any]:
    """The variables of enclosing functions that are defaults, for which Python makes no cell."""
    local = {name for scope in scopes for name in syntax.scope_names(scope)}
    written = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
    values = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    pairs = zip(written, values, strict=False)
    return {d.id: value for d, value in pairs if isinstance(d, ast.Name) and d.id in local}


def _head(decorator: ast.expr) -> str:
    return ast.unparse(decorator).partition("(")[0].rpartition(".")[2]


@cache
def _global(source: Source, name: str) -> ast.expr | None:
    """What a module's global name becomes. None for a builtin."""
    statements = source.bindings.get(name, [])
    is_constant = name not in source.rebound
    if is_constant and not statements:
        return refer(source.namespace[name], name) if name in source.namespace else None
    if statements and all(isinstance(s, ast.Import | ast.ImportFrom) for s in statements):
        return _import(source, name, statements)
    # An import within `try` or `if` has had its outcome, which is all that a script needs.
    value = source.namespace.get(name, [])
    is_guarded_import = any(isinstance(n, ast.alias) for n in syntax.walk_scope(statements))
    is_read = _is_data(value) and origins.reads_environment(statements, source.bindings)
    if is_guarded_import and is_constant and not is_read and type(value) not in _CONTAINERS:
        return refer(value, name)
    link = Linker(source).visit_all
    return syntax.name(
        define((source, name), name, lambda _: link(statements), is_constant=is_constant)
    )


def _import(source: Source, name: str, statements: list[Any]) -> ast.expr | None:
    aliases = [(s, a) for s in statements for a in s.names if syntax.bound_in([a]) == [name]]
    statement, alias = aliases[-1]
    if isinstance(statement, ast.Import):
        if is_varspec(alias.name):
            raise Unprintable(f"{alias.name} is a part of varspec")
        if alias.asname:
            return syntax.name(imported(alias.name, alias=name))
        return syntax.name(imported(name, also=[a.name for _, a in aliases if "." in a.name]))
    relative = "." * statement.level + (statement.module or "")
    module = importlib.util.resolve_name(relative, source.namespace.get("__package__"))
    if module in sys.modules and (home := source_of(vars(sys.modules[module]))).is_ours:
        return _global(home, alias.name)
    return syntax.name(imported(module, alias.name, alias=name))


class Linker(syntax.Substitution):
    """Rewrites code of one module to use symbols, and drops what only a reader of it needs."""

    def __init__(
        self,
        source: Source,
        cells: dict[str, Any] | None = None,
        scopes: Sequence[ast.FunctionDef] = (),
    ) -> None:
        super().__init__(self.lookup)
        self._source, self._cells, self._scopes = source, cells or {}, scopes
        self._members: Members | None = None
        self.self_name = ""
        self.keeps_self = False
        self._class_members: set[ast.stmt] = set()

    def unbind(self, node: ast.FunctionDef, method: MethodType) -> ast.FunctionDef:
        """The method without its `self`, which from now on is a free name."""
        self._members = Members(method.__self__, refer, lambda s, n: Linker(s).visit(n))
        self.self_name = syntax.parameters(node.args)[0]
        # The adapter's own decorators expect a method.
        self.keeps_self = any(
            isinstance(statement, ast.FunctionDef)
            for decorator in node.decorator_list
            for statement in self._source.bindings.get(_head(decorator), [])
        )
        field = "posonlyargs" if node.args.posonlyargs else "args"
        rest = getattr(node.args, field)[1:]
        first = [ast.arg("_self")] if self.keeps_self else []
        return syntax.replace(node, args=syntax.replace(node.args, **{field: first + rest}))

    def lookup(self, name: str) -> ast.expr | None:
        if self._members is not None and name == self.self_name:
            return self._members.state()
        if name in self._cells:
            return self._cell(name, self._cells[name])
        return _global(self._source, name)

    def _cell(self, name: str, value: Any) -> ast.expr:
        read = _is_data(value) and origins.origin(self._source, self._scopes, name, value)
        return constant(name, Linker(self._source).visit(read)) if read else refer(value, name)

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        match node.value:
            case ast.Call(ast.Name("super")) if self._members and "__class__" in self._cells:
                return self._members.inherited(node.attr, self._cells["__class__"])
            case ast.Name(owner) if owner not in self.hidden:
                if self._members is not None and owner == self.self_name:
                    return self._members.attribute(node)
                module = self._cells.get(owner, self._source.namespace.get(owner))
                if type(module) is ModuleType and source_of(vars(module)).is_ours:
                    return _global(source_of(vars(module)), node.attr)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> Any:
        match node:
            case ast.Call(ast.Attribute(ast.Name(self.self_name), name), [argument], []):
                if self._members is not None and self._members.is_identity(name):
                    return self.visit(argument)
        return self.generic_visit(node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        return self.generic_visit(syntax.replace(node, returns=None))

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_ClassDef(self, node: ast.ClassDef) -> Any:
        self._class_members.update(node.body)
        return super().visit_ClassDef(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        # The fields of a dataclass or a named tuple need an annotation, though any will do.
        if node in self._class_members:
            return self.generic_visit(syntax.replace(node, annotation=syntax.name("object")))
        return self.visit(ast.Assign([node.target], node.value, lineno=0)) if node.value else []

    def visit_Expr(self, node: ast.Expr) -> Any:
        is_docstring = isinstance(node.value, ast.Constant)
        return [] if is_docstring else self.generic_visit(node)


def _is_data(value: Any) -> bool:
    return not callable(value) and type(value) is not ModuleType
