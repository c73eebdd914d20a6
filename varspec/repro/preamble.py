"""What comes before a script's body: imports, the adapter's set-up, constants and helpers."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from varspec.protocol.adapter import Adapter
from varspec.protocol.searching import FOUND_BESIDE
from varspec.repro import syntax
from varspec.repro.linking import Linker, refer
from varspec.repro.literals import Unprintable
from varspec.repro.members import class_source
from varspec.repro.sources import Source, is_adapter_class
from varspec.repro.symbols import DEFINITIONS, SYMBOL, Definition, define, hint_of, imported

_NEVER_RUN = re.compile(r"if (\w+\.)?TYPE_CHECKING:|if __name__ == '__main__':")
_IMPORTED = re.compile(r"^(?:from|import) (\w+)", re.MULTILINE)
_NEEDLESS_ALIAS = re.compile(r"^((?:from \S+ )?import (\w+)) as \2$", re.MULTILINE)
_NEEDLESS_IMPORT = re.compile(r"^import (\w+)\n(?=import \1\.\S+$)", re.MULTILINE)


def globals_in(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name in SYMBOL.findall(text) if name in DEFINITIONS))


def with_dependencies(names: Iterable[str]) -> list[str]:
    """These symbols and all that they use, each after what its definition evaluates."""
    ordered: dict[str, None] = {}
    seen: set[str] = set()

    def visit(name: str) -> None:
        if name not in seen:
            seen.add(name)
            if _evaluates_nothing(DEFINITIONS[name]):
                ordered[name] = None
            for other in globals_in("\n".join(_texts(name))):
                visit(other)
            ordered[name] = None

    for name in names:
        visit(name)
    return list(ordered)


@lru_cache(maxsize=1024)
def preamble(adapter: type, used: tuple[str, ...]) -> str:
    """The text that defines these symbols. Set-up keeps its place among the imports."""
    steps = [*_selecting_backend(adapter), *_steps(adapter)]
    set_up = [step for step in steps if not DEFINITIONS[step].is_import]
    needed = with_dependencies([*set_up, *_plug_ins(class_source(adapter)), *used])
    imports = [name for name in needed if DEFINITIONS[name].is_import]
    ordered: list[str] = []
    for step in steps:
        if step in needed:
            ordered += with_dependencies([step])
    ordered += sorted(imports, key=_import_order)
    lines = list(dict.fromkeys(text for name in ordered for text in _texts(name)))
    rest = dict.fromkeys(text for name in needed for text in _texts(name) if text not in lines)
    return "".join(f"{line}\n" for line in ([*lines, "", *rest, ""] if rest else lines))


def sibling_path(preamble: str) -> str:
    """The lines that let a preamble import from beside the adapter's file, if it does."""
    folder = next(filter(None, map(FOUND_BESIDE.get, _IMPORTED.findall(preamble))), None)
    if folder is None:
        return ""
    if folder.is_relative_to(Path.cwd()):
        folder = folder.relative_to(Path.cwd())
    line = f"{imported('sys')}.path.append({ast.unparse(refer(str(folder)))})"
    return "\n".join([*(text for name in globals_in(line) for text in _texts(name)), line, ""])


def tidy_imports(script: str) -> str:
    """Shorten the imports of symbols that got the names which they asked for."""
    return _NEEDLESS_IMPORT.sub("", _NEEDLESS_ALIAS.sub(r"\1", script))


@cache
def _texts(name: str) -> list[str]:
    return [ast.unparse(statement) for statement in DEFINITIONS[name].statements]


def _evaluates_nothing(definition: Definition) -> bool:
    match definition.statements:
        case [ast.FunctionDef(args=arguments, decorator_list=[])]:
            return not arguments.defaults and not any(arguments.kw_defaults)
    return False


def _import_order(name: str) -> tuple[bool, bool, str]:
    text = SYMBOL.sub(lambda found: hint_of(found[0]), "\n".join(_texts(name)))
    module = text.split()[1].partition(".")[0]
    return module not in sys.stdlib_module_names, text.startswith("from"), text


def _selecting_backend(adapter: type[Adapter]) -> list[str]:
    if not adapter.backend_variable:
        return []
    code = f"{imported('os')}.environ[{adapter.backend_variable!r}] = {adapter.backend!r}"
    return [define(code, "set_up", lambda _: ast.parse(code).body)]


@cache
def _steps(adapter: type) -> list[str]:
    """The set-up statements of the adapter's modules, and the imports up to the last of them."""
    sources = dict.fromkeys(class_source(base) for base in reversed(adapter.__mro__[:-1]))
    early = [step for source in reversed(sources) for step in _before_parent(source)]
    steps = [step for source in sources for step in _module_steps(source, source.tree.body)]
    return _up_to_last_set_up(list(dict.fromkeys([*early, *steps])))


def _before_parent(source: Source) -> list[str]:
    """What a module sets up before it imports the adapter that it derives from."""
    body = source.tree.body
    for count, statement in enumerate(body):
        names = syntax.bound_in([statement]) if isinstance(statement, ast.ImportFrom) else []
        values = [source.namespace.get(name) for name in names]
        if any(is_adapter_class(value) and value is not Adapter for value in values):
            return _up_to_last_set_up(list(_module_steps(source, body[:count])))
    return []


def _up_to_last_set_up(steps: list[str]) -> list[str]:
    while steps and DEFINITIONS[steps[-1]].is_import:
        steps.pop()
    return steps


def _plug_ins(source: Source) -> Iterator[str]:
    """The imports that no function uses. They are there for their effect, as to add a device."""
    functions = [n for n in ast.walk(source.tree) if isinstance(n, ast.FunctionDef | ast.Lambda)]
    used = {n.id for function in functions for n in ast.walk(function) if isinstance(n, ast.Name)}
    for statement in source.tree.body:
        if isinstance(statement, ast.Import):
            is_standard = statement.names[0].name.partition(".")[0] in sys.stdlib_module_names
            if not is_standard and used.isdisjoint(syntax.bound_in([statement])):
                yield from _imports(source, statement)


def _module_steps(source: Source, statements: list[ast.stmt]) -> Iterator[str]:
    for statement in statements:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            yield from _imports(source, statement)
        elif _is_set_up(statement, source):
            yield _set_up(source, statement)


def _set_up(source: Source, statement: ast.stmt) -> str:
    return define(statement, "set_up", lambda _: Linker(source).visit_all([statement]))


def _imports(source: Source, statement: ast.stmt) -> Iterator[str]:
    for name in syntax.bound_in([statement]):
        try:
            found = getattr(Linker(source).lookup(name), "id", "")
        except Unprintable:  # which matters only to a script that uses it
            continue
        if found in DEFINITIONS and DEFINITIONS[found].is_import:
            yield found


def _is_set_up(statement: ast.stmt, source: Source) -> bool:
    """Whether a top-level statement does more than bind names."""
    has_effect = any(
        (isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant))
        or (isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load))
        for node in syntax.walk_scope([statement])
    )
    if not has_effect or _NEVER_RUN.match(ast.unparse(statement)):
        return False
    names = (node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
    return not any(is_adapter_class(source.namespace.get(name)) for name in names)
