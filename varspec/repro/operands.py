"""The arguments of calls and conditions as source."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from varspec.repro import inlining
from varspec.repro.layout import Draft
from varspec.repro.linking import refer
from varspec.repro.literals import Unprintable, display, literal, private
from varspec.repro.symbols import imported, symbol, width
from varspec.trace import Call, Condition, Cost, Lambda, Ref, Seen, SetUp, leaves_of

COPY = imported("copy")
SET_UP = symbol("set_up", 0, "s")
"""The name under which a script has its own set-up as a text, for another Python."""
_WORTH_A_NAME = 36
"""An array that is used twice is spelt out twice if it is shorter than this."""


class Operands:
    """Knows the symbol of each result so far, and of each array that the script names."""

    def __init__(self, given: Iterable[Any], draft: Draft) -> None:
        self.symbols: dict[Ref | Seen, str] = {}
        self._draft = draft
        self._counts = Counter(literal(value) for value in given if type(value) is np.ndarray)
        self._named: dict[str, str] = {}

    def of_call(self, call: Call) -> str:
        """The argument list."""
        argument = partial(self._argument, compiles=call.cost is Cost.COMPILES)
        keywords = [f"{key}={argument(value)}" for key, value in call.kwargs.items()]
        return ", ".join([*map(argument, call.args), *keywords])

    def of_condition(self, value: Any) -> str:
        """The expression for a condition, or for one of its operands."""
        if type(value) is Condition:
            return _template(value).format(*[f"({self.of_condition(o)})" for o in value.operands])
        if type(value) is np.ndarray:
            source, shared = self._array(value)
            return source if shared else self._declare("expected", source)
        return self._other(value, self.of_condition)

    def _argument(self, value: Any, compiles: bool) -> str:
        """The framework may keep or overwrite an array, so it gets one that nothing else uses."""
        if type(value) is SetUp:
            return SET_UP
        if type(value) is Lambda:
            return self._function(value, compiles)
        if type(value) is Seen and type(value.value) is np.ndarray:
            source = private(self.symbols[value], value.value, shared=True)
        elif type(value) is Seen and holds_arrays(value):
            source = f"{COPY}.deepcopy({self.symbols[value]})"
        elif type(value) is np.ndarray:
            plain, shared = self._array(value)
            source = private(plain, value, shared=shared)
        else:
            return self._other(value, partial(self._argument, compiles=compiles))
        return self._declare("data", source)

    def _other(self, value: Any, item: Callable[[Any], str]) -> str:
        if type(value) in (Ref, Seen):
            return self.symbols[value]
        try:
            return display(value, item) or literal(value)
        except Unprintable:
            return ast.unparse(refer(value))

    def _function(self, function: Lambda, compiles: bool) -> str:
        name = self._draft.new_symbol("step" if function.routes else "function")
        source = inlining.function(function, name)
        if source.startswith("def "):
            self._draft.add(source)
        # A compiler keeps its work by function, and a default can hold state: make those once.
        elif compiles or function.build().__defaults__:
            self._draft.add(source, temporary=name, is_primary=False)
        else:
            return source
        return name

    def _declare(self, hint: str, source: str) -> str:
        self._draft.add(source, temporary=(name := self._draft.new_symbol(hint)), is_literal=True)
        return name

    def _array(self, values: NDArray[Any]) -> tuple[str, bool]:
        """Source for the array, and whether that is a name which others use too."""
        source = literal(values)
        if self._counts[source] < 2 or width(source) < _WORTH_A_NAME:
            return source, False
        if source not in self._named:
            self._named[source] = self._declare("values", source)
        return self._named[source], True


def holds_arrays(seen: Seen) -> bool:
    return any(type(leaf) is np.ndarray for leaf in leaves_of(seen.value))


def _template(condition: Condition) -> str:
    """The condition's expression, without what its operands make needless."""
    match condition.template, condition.operands:
        case "{0} == {1}", (Seen(bool()), bool(expected)):
            return "{0}" if expected else "not {0}"
    arrays = (operand for operand in condition.operands if type(operand) is np.ndarray)
    if any(not np.isnan(array).any() for array in arrays):
        return condition.template.replace(", equal_nan=True", "")
    return condition.template
