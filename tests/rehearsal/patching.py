"""Reads the rehearsed changes, and applies one to the source text of an installed framework.

FRAMEWORK.toml has a table `[regression.NAME]` or `[harmless.NAME]` for each change:

    at        `MODULE`, or `MODULE:Class.method` to look only there
    old, new  a text that occurs there exactly once, and what replaces it
    append    or else code to run at the end of the module
    clause    for a regression, the clauses to run, as `--clause` takes them; by default all
    fatal     true if it crashes or hangs the process
    unseen    why the gate misses this regression; it is then run only by name
"""

import ast
import importlib.util
from dataclasses import dataclass
from pathlib import Path

import tomlkit


class StalePatchError(Exception):
    """The framework's source no longer fits a patch."""


@dataclass(frozen=True)
class Patch:
    name: str
    harmless: bool
    at: str
    old: str = ""
    new: str = ""
    append: str = ""
    clause: str = ""
    fatal: bool = False
    unseen: str = ""

    @property
    def module(self):
        return self.at.partition(":")[0]

    def apply(self, source):
        if self.append:
            return f"{source}\n{self.append}\n"
        before, part, after = _split(source, self.at)
        if (count := part.count(self.old)) != 1:
            raise StalePatchError(f"{self.name}: {self.old!r} occurs {count} times in {self.at}")
        patched = before + part.replace(self.old, self.new) + after
        ast.parse(patched, self.name)
        return patched


def load(path):
    tables = tomlkit.parse(path.read_text(encoding="utf-8")).unwrap()
    return [
        Patch(name, harmless={"regression": False, "harmless": True}[kind], **keys)
        for kind, patches in tables.items()
        for name, keys in patches.items()
    ]


def source_of(module):
    """The text of an installed module, found without importing its package."""
    package, *parts = module.split(".")
    stem = Path(importlib.util.find_spec(package).origin).parent.joinpath(*parts)
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    return path.read_text(encoding="utf-8")


def _split(source, at):
    """The text before the definition that `at` names, its own, and the text after it."""
    node, lines = ast.parse(source), source.split("\n")
    first, last = 0, len(lines)
    for name in filter(None, at.partition(":")[2].split(".")):
        found = [child for child in node.body if getattr(child, "name", None) == name]
        if not found:
            raise StalePatchError(f"{at} does not exist")
        node = found[-1]  # after its overloads
        first, last = node.lineno - 1, node.end_lineno
    start, end = (sum(len(line) + 1 for line in lines[:n]) for n in (first, last))
    return source[:start], source[start:end], source[end:]
