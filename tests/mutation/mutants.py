"""Makes the mutants: mutmut's operators, and the deletion of a call or a `raise`.

mutmut's own walk leaves out decorated functions, and properties keep much of a variable's state.
"""

import ast
from collections import Counter
from dataclasses import dataclass

import libcst as cst
import libcst.matchers as m
from functions import Function, definitions, source_of
from mutmut.mutation.file_mutation import NEVER_MUTATE_FUNCTION_CALLS
from mutmut.mutation.mutators import mutation_operators

# Error texts, and what does not run.
_OPAQUE = (cst.Raise, cst.Assert, cst.Annotation)
_SPARED = m.OneOf(*map(m.Name, NEVER_MUTATE_FUNCTION_CALLS))
_DELETABLE = m.Expr(m.Call()) | m.Raise()


@dataclass(frozen=True)
class Mutant:
    function: Function
    change: str
    """The mutated statement, which names the mutant whatever its line."""
    line: int
    """Of the statement that has to run for the mutant to show."""
    source: str

    @property
    def statement(self):
        return f"{self.function.module}:{self.line}"

    def apply(self):
        self.function.redefine(ast.parse(self.source).body[0])

    def __str__(self):
        return f"{self.function.module}.{self.function.name}: {self.change}"


def mutants_of(module):
    lines = source_of(module).splitlines()
    seen = Counter()
    for function, node in definitions(module):
        text = "\n".join(
            line[node.col_offset :] for line in lines[node.lineno - 1 : node.end_lineno]
        )
        original = ast.parse(text).body[0]
        sources = dict.fromkeys(_mutated_sources(text))
        for source in sources:
            if difference := _difference(original, ast.parse(source).body[0]):
                line, change = difference
                seen[function.name, change] += 1
                if (count := seen[function.name, change]) > 1:
                    change += f"  # {count}"
                yield Mutant(function, change, node.lineno + line - 1, source)


def _mutated_sources(text):
    tree = cst.parse_module(text)
    for mutated in _variations(tree.body[0]):
        source = tree.code_for_node(mutated)
        try:
            yield ast.unparse(ast.parse(source))
        except SyntaxError:
            continue


def _variations(node):
    """The node with one mutation, in itself or below."""
    if isinstance(node, cst.Call) and m.matches(node.func, _SPARED):
        return
    for kind, _, operator in mutation_operators:
        if isinstance(node, kind):
            yield from operator(node)
    if isinstance(node, cst.BaseSmallStatement) and m.matches(node, _DELETABLE):
        yield cst.Pass()
    for child in () if isinstance(node, _OPAQUE) else node.children:
        for mutated in _variations(child):
            yield node.visit(_Replace(node, child, mutated))


class _Replace(cst.CSTTransformer):
    """Replaces one child. `deep_replace` would copy the whole tree for each level."""

    def __init__(self, parent, old, new):
        self._parent, self._old, self._new = parent, old, new

    def on_visit(self, node):
        return node is self._parent

    def on_leave(self, original_node, updated_node):
        return self._new if original_node is self._old else updated_node


def _difference(original, mutated):
    """The line and the new text of the first statement that differs."""
    for old, new in zip(_statements(original), _statements(mutated), strict=True):
        if (text := _heading(new)) != _heading(old):
            line = original.body[0].lineno if old is original else old.lineno
            return line, f"without {_heading(old).partition('(')[0]}" if text == "pass" else text
    return None


def _statements(function):
    return [node for node in ast.walk(function) if isinstance(node, ast.stmt)]


def _heading(statement):
    if isinstance(statement, ast.FunctionDef):
        defaults = filter(None, [*statement.args.defaults, *statement.args.kw_defaults])
        return f"defaults {', '.join(map(ast.unparse, defaults))}"
    return ast.unparse(statement).partition("\n")[0]
