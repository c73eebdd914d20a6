"""What Python can do with an array, and values on which a wrong forwarding of it shows."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from varspec.protocol.operations import Values
from varspec.testing import Case, Lambda


class Operands(NamedTuple):
    left: Values
    right: Values
    number: float | None
    """Each further kind of operand costs some frameworks a compilation."""

    def fitted(self, case: Case) -> Operands:
        """Repeated to fit the storage. Squares stay square, so that they can be multiplied."""
        shape = case.backend.storage.padded(self.left.shape)
        if len(set(self.left.shape)) == 1:
            shape = (math.lcm(*shape),) * 2
        return Operands(np.resize(self.left, shape), np.resize(self.right, shape), self.number)


# Signs and fractions tell the divisions apart. Each side is somewhere below, at and above the other
# and the number, which tells the comparisons apart.
REALS = Operands(
    np.array([[1.75, -2.25, 2.5], [4.75, 5, -6.5]], "float32"),
    np.array([[2, 0.75, 2.5], [-1.5, 7, 4]], "float32"),
    2.5,
)
POSITIVES = Operands(abs(REALS.left), abs(REALS.right), 2.5)
SQUARES = Operands(REALS.left[:, :2].copy(), REALS.right[:, :2].copy(), None)
INTEGERS = Operands(
    np.array([[1, 6, 3], [12, 5, 7]], "int32"), np.array([[2, 3, 1], [4, 0, 5]], "int32"), None
)
TRUTHS = Operands(
    np.array([[0, 0, 1], [1, 0, 1]], "bool"), np.array([[0, 1, 0], [1, 1, 1]], "bool"), None
)
FINE = np.array([[1.0001, -2.7183, 3.1416], [0.1, 2049, -6.5001]], "float32")
"""No narrower dtype holds any of these."""


class Operator(NamedTuple):
    function: Callable[[Any, Any], Any]
    operands: Operands
    reflected: str = ""
    in_place: Callable[[Any, Any], Any] | None = None


def _quotient_and_remainder(a: Any, b: Any) -> Any:
    quotient, remainder = divmod(a, b)
    return quotient * 100 + remainder


OPERATORS = {
    "add": Operator(operator.add, REALS, "__radd__", operator.iadd),
    "subtract": Operator(operator.sub, REALS, "__rsub__", operator.isub),
    "multiply": Operator(operator.mul, REALS, "__rmul__", operator.imul),
    "divide": Operator(operator.truediv, REALS, "__rtruediv__", operator.itruediv),
    "floor-divide": Operator(operator.floordiv, REALS, "__rfloordiv__", operator.ifloordiv),
    "remainder": Operator(operator.mod, REALS, "__rmod__", operator.imod),
    "divmod": Operator(_quotient_and_remainder, REALS),
    "power": Operator(operator.pow, POSITIVES, "__rpow__", operator.ipow),
    "matmul": Operator(operator.matmul, SQUARES, "__rmatmul__", operator.imatmul),
    "and": Operator(operator.and_, TRUTHS, "__rand__", operator.iand),
    "or": Operator(operator.or_, TRUTHS, "__ror__", operator.ior),
    "xor": Operator(operator.xor, TRUTHS, "__rxor__", operator.ixor),
    "shift-left": Operator(operator.lshift, INTEGERS, "__rlshift__", operator.ilshift),
    "shift-right": Operator(operator.rshift, INTEGERS, "__rrshift__", operator.irshift),
    "less": Operator(operator.lt, REALS),
    "less-or-equal": Operator(operator.le, REALS),
    "greater": Operator(operator.gt, REALS),
    "greater-or-equal": Operator(operator.ge, REALS),
    "equal": Operator(operator.eq, REALS),
    "not-equal": Operator(operator.ne, REALS),
}


class Expression(NamedTuple):
    source: str
    """In terms of `a`."""
    values: Values
    is_plain: bool = False
    """Whether it gives Python's own data, and no array."""
    is_about_items: bool = False
    """Whether it asks about the variable as a collection, and must give NumPy's answer."""

    @property
    def function(self) -> Lambda:
        return Lambda(f"lambda a: {self.source}")


_SCALAR = np.array(-2.75, "float32")

# Iteration is cut short, since it may not end. For the same reason `in` asks the type, where Python
# would fall back on iterating. `identity.as-plain-data` judges `bool`.
EXPRESSIONS = {
    "negative": Expression("-a", REALS.left),
    "positive": Expression("+a", REALS.left),
    "absolute": Expression("abs(a)", REALS.left),
    "invert": Expression("~a", TRUTHS.left),
    "invert-bits": Expression("~a", INTEGERS.left),
    "round": Expression("round(a) * 1.0", FINE),
    "round-digits": Expression("round(a, 2)", FINE),
    "row": Expression("a[-1]", REALS.left),
    "first-row": Expression("a[0]", REALS.left),
    "element": Expression("a[0, 1]", REALS.left),
    "slice": Expression("a[:, 1:]", REALS.left),
    "new-axis": Expression("a[..., None]", REALS.left),
    "new-first-axis": Expression("a[None]", REALS.left),
    "transpose": Expression("a.T", REALS.left),
    "sum": Expression("a.sum()", REALS.left),
    "first-item": Expression("next(iter(a))", REALS.left),
    "iteration": Expression(
        "len(list(zip(range(4), a)))", REALS.left, is_plain=True, is_about_items=True
    ),
    "contains": Expression(
        "[type(a).__contains__(a, n) for n in (2.5, 3.0)]",
        REALS.left[0],
        is_plain=True,
        is_about_items=True,
    ),
    "len": Expression("len(a)", REALS.left, is_plain=True, is_about_items=True),
    "ndim": Expression("int(a.ndim)", REALS.left[0], is_plain=True),
    "size": Expression("int(a.size)", REALS.left, is_plain=True),
    "int": Expression("int(a)", _SCALAR, is_plain=True),
    "int-of-vector": Expression("int(a)", _SCALAR.reshape(1), is_plain=True),
    "float": Expression("float(a)", _SCALAR, is_plain=True),
    "complex": Expression("complex(a)", _SCALAR, is_plain=True),
    "index": Expression("range(9)[a]", np.array(3, "int32"), is_plain=True),
    "index-of-float": Expression("range(9)[a]", _SCALAR, is_plain=True),
    "item": Expression("a.item()", _SCALAR, is_plain=True),
    "tolist": Expression("a.tolist()", REALS.left, is_plain=True),
}


def evaluate(function: Callable[[Any], Any], a: Any) -> Any:
    return function(a)
