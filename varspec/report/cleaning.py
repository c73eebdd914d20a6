"""The one place where a run's texts lose what is private, before they are judged or written.

What a baseline or a comparison goes by is never altered: signatures, cases, choices, and the names
of the adapter, its backend, its devices and its routes.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import accumulate
from typing import Any, TypeVar

from msgspec import Struct, structs

from varspec.redaction import Redactor
from varspec.results import AdapterInfo, Report

T = TypeVar("T")

# Every other field is cleaned, so one that is added later is safe until it is listed here.
_KEPT = frozenset(
    {
        *("signature", "clause", "case", "choice", "level", "verdict", "kind", "status"),
        *("name", "backend", "devices", "found_devices", "device_kinds", "dtypes", "routes"),
        *("clauses", "spec_version", "started", "environment", "commit", "ancestors"),
        *("blocked", "left_out", "since", "before", "route_details", "devices_like"),
    }
)


class Cleaner:
    """Only a process that has a value can recognise it, so each worker needs one of its own."""

    def __init__(
        self, adapter: AdapterInfo, arguments: Iterable[str] = (), public: Iterable[str] = ()
    ) -> None:
        arguments = tuple(arguments)
        names = [adapter.name, adapter.backend, *adapter.devices, *adapter.found_devices]
        self._text = cache(Redactor([*names, *adapter.routes, *public], arguments))
        # A command and a script must still work, and their words may well be in some variable
        # too: BASELINE=varspec.toml. `repro` has dealt with what an adapter read from one.
        self._secrets = Redactor(names, arguments, only_secrets=True)
        self._special: dict[str, Callable[[str], str]] = {
            "reproducer": self._script,
            "accept": self._secrets,
            "baseline": self._secrets,
        }

    def __call__(self, data: T) -> T:
        """A report, or any part of one, with its texts cleaned."""
        cleaned: T = self._clean(data, self._text)
        return cleaned

    def _clean(self, data: Any, text: Callable[[str], str]) -> Any:
        if type(data) is str:
            return data and text(data)
        if type(data) is tuple:
            return tuple(self._clean(item, text) for item in data)
        if type(data) is dict:
            return {key: self._clean(item, text) for key, item in data.items()}
        if not isinstance(data, Struct):
            return data
        fields = {
            name: self._clean(value, self._special.get(name, self._text))
            for name in data.__struct_fields__
            if name not in _KEPT and (value := getattr(data, name))
        }
        return structs.replace(data, **fields)

    def _script(self, script: str) -> str:
        """A string that holds a value reads it from the environment, so the script still works."""
        if not any(self._secrets.find(script)):
            return script
        try:
            tree, code = ast.parse(script), script.encode()
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return self._secrets(script)
        starts = [0, *accumulate(map(len, code.splitlines(keepends=True)))]
        for node, is_message in sorted(_strings(tree), key=lambda s: _start(s[0]), reverse=True):
            start = starts[node.lineno - 1] + node.col_offset
            end = starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
            new = self._string(node, code[start:end].decode(), is_message)
            code = code[:start] + new.encode() + code[end:]
        text = code.decode()
        if text.count("os.") > script.count("os.") and "\nimport os\n" not in text:
            return re.sub(r"\A(#.*\n)*", r"\g<0>import os\n", text)
        return text

    def _string(self, node: ast.expr, source: str, is_message: bool) -> str:
        match node:
            case ast.Constant(str(text)) if is_message:
                return source if self._secrets(text) == text else repr(self._secrets(text))
            case ast.Constant(str() | bytes() as value):
                return self._secrets.as_source(value) or source
        return self._secrets(source)


def clean(report: Report, arguments: Iterable[str] = ()) -> Report:
    """`arguments` are those of the run's command line; see `Redactor`."""
    public = [*(clause.id for clause in report.clauses), *{r.case for r in report.results}]
    return Cleaner(report.adapter, arguments, public)(report)


def _strings(tree: ast.AST) -> Iterator[tuple[ast.expr, bool]]:
    """Each string, and whether it is only the message of a failure."""
    pending: list[tuple[ast.AST, bool]] = [(tree, False)]
    while pending:
        node, is_message = pending.pop()
        match node:
            case ast.JoinedStr() | ast.Constant(str() | bytes()):
                yield node, is_message
            case ast.Assert(test, ast.expr() as message):
                pending += [(test, False), (message, True)]
            case _:
                is_message = is_message or isinstance(node, ast.Raise)
                pending += [(child, is_message) for child in ast.iter_child_nodes(node)]


def _start(node: ast.expr) -> tuple[int, int]:
    return node.lineno, node.col_offset
