"""Chapter 14, first part: a variable beside an operator, or in an expression."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from varspec.protocol.operations import Values
from varspec.testing import (
    Case,
    Condition,
    Recorder,
    Ref,
    close,
    either,
    equal,
    holds,
    law,
    present,
    same,
    same_dtype,
    some,
)

from .support import given
from .support.axes import can_freeze, can_hold
from .support.expressions import EXPRESSIONS, INTEGERS, OPERATORS, Operator, evaluate
from .support.shapes import fitted

NEEDS = ["result_values"]
AGREES = "it agrees with its array"


def _variable(fw: Recorder, values: Values, *, frozen: bool = False) -> Ref:
    flag = False if frozen and can_freeze(fw.case) else None
    return given.variable(fw, values, dtype=values.dtype.name, flag=flag)


def _array(fw: Recorder, values: Values) -> Ref:
    return given.array(fw, values, values.dtype.name)


def _reflected(v: Any, method: str, other: Any) -> Any:
    return getattr(type(v), method)(v, other)


def _gives(fw: Recorder, function: Callable[..., Any], *operands: Any) -> Ref | None:
    """None if the operator was refused, gave way, or compared by identity."""
    result: Ref | None = fw.attempt.call(function, *operands)
    by_identity = " or type({0}) is bool" if _is_equality(fw.case) else ""
    if result is None or fw.sees(holds("{0} is NotImplemented" + by_identity, result)):
        return None
    return result


def _is_equality(case: Case) -> bool:
    return case.axes["operator"] in ("equal", "not-equal")


def _agrees(fw: Recorder, result: Ref | None, oracle: Ref | None) -> None:
    if result is not None and oracle is not None:
        seen, expected = fw.result_values(result), fw.result_values(oracle)
        fw.check(AGREES, same_dtype(seen, expected))
        fw.check(AGREES, close(seen, expected, 1e-5))


class _Operand(NamedTuple):
    kind: str
    given: Ref | float
    plain: Ref | float
    """What stands for it among arrays."""


def _operands(fw: Recorder, op: Operator, other: Ref) -> list[_Operand]:
    _, right, number = op.operands.fitted(fw.case)
    array = _array(fw, right)
    operands = [_Operand("variable", fw.unwrap(other), array), _Operand("array", array, array)]
    return operands if number is None else [*operands, _Operand("number", number, number)]


def _on_the_right(fw: Recorder, op: Operator, held: Ref, operand: _Operand) -> list[Ref | None]:
    results = [_gives(fw, op.function, operand.given, held)]
    # An array may take the variable itself, and so never ask the reflected method.
    if operand.kind == "array" and op.reflected:
        results.append(_gives(fw, _reflected, held, op.reflected, operand.given))
    return results


def _dtypes(case: Case) -> list[str | None]:
    """The dtype of the operator's examples, if the adapter has it."""
    dtype = OPERATORS[case.axes["operator"]].operands.left.dtype.name
    return [None] if dtype == "float32" else [*some(dtype)(case)]


def _check_both_sides(fw: Recorder, op: Operator, *, frozen: bool = False) -> None:
    left, right, _ = op.operands.fitted(fw.case)
    v, other = (_variable(fw, values, frozen=frozen) for values in (left, right))
    array = _array(fw, left)
    for operand in _operands(fw, op, other):
        fw.example_class = f"{operand.kind} on the right"
        if result := _gives(fw, op.function, fw.unwrap(v), operand.given):
            _agrees(fw, result, _gives(fw, op.function, array, operand.plain))
        fw.example_class = f"{operand.kind} on the left"
        for result in filter(None, _on_the_right(fw, op, fw.unwrap(v), operand)):
            _agrees(fw, result, _gives(fw, op.function, operand.plain, array))
    fw.example_class = None
    fw.check("the operands stay", same(fw.read(v), left))
    fw.check("the operands stay", same(fw.read(other), right))


@law("value.operators", needs=NEEDS, operator=tuple(OPERATORS), dtype=_dtypes)
def test_operators(fw: Recorder, operator: str) -> None:
    _check_both_sides(fw, OPERATORS[operator])
    if can_freeze(fw.case):  # Nothing then guards a variable against a write in place.
        _check_both_sides(fw, OPERATORS[operator], frozen=True)


@law("value.bitwise", needs=NEEDS, operator=("and", "or", "xor"), dtype=some("int32"))
def test_bitwise(fw: Recorder, operator: str) -> None:
    _check_both_sides(fw, OPERATORS[operator]._replace(operands=INTEGERS))


@law(
    "value.in-place",
    needs=NEEDS,
    operator=[name for name, op in OPERATORS.items() if op.in_place],
    dtype=_dtypes,
)
def test_in_place(fw: Recorder, operator: str) -> None:
    op = OPERATORS[operator]
    assert op.in_place is not None
    left, right, _ = op.operands.fitted(fw.case)
    other = _variable(fw, right, frozen=True)
    for operand in _operands(fw, op, other):
        fw.example_class = f"{operand.kind} on the right"
        v = _variable(fw, left, frozen=True)
        if (result := _gives(fw, op.in_place, fw.unwrap(v), operand.given)) is None:
            fw.check("a refusal changes nothing", same(fw.read(v), left))
            continue
        _agrees(fw, result, _gives(fw, op.function, _array(fw, left), operand.plain))
        now = fw.read(v)
        old_or_new = either(same(now, left), same(now, fw.result_values(result)))
        fw.check("it has the old value or the new", old_or_new)
    fw.example_class = None
    fw.check("the other operand stays", same(fw.read(other), right))


@law("value.two-variables", needs=["from_number"], operator=("add", "multiply", "divide", "less"))
def test_two_variables(fw: Recorder, operator: str) -> None:
    function, label = OPERATORS[operator].function, "a variable does as well as its number"
    with fw.setup():
        left, right = (fw.unwrap(fw.from_number(number)) for number in (1.5, 4.0))
    if (oracle := _gives(fw, function, left, 4.0)) is not None:
        with fw.expecting(label, refusal=True):
            result = fw.call(function, left, right)
            fw.check(label, equal(fw.observe(_number, result), fw.observe(_number, oracle)))


def _number(result: Any) -> float:
    return float(result)


def _sides(case: Case) -> list[str]:
    return ["left", "right", *(["assigned"] if OPERATORS[case.axes["operator"]].in_place else [])]


@law("value.operator-exists", needs=NEEDS, operator=tuple(OPERATORS), side=_sides, dtype=_dtypes)
def test_operator_exists(fw: Recorder, operator: str, side: str) -> None:
    op, results = OPERATORS[operator], []
    function = op.in_place if side == "assigned" and op.in_place else op.function
    left, right, _ = op.operands.fitted(fw.case)
    for operand in _operands(fw, op, _variable(fw, right, frozen=True)):
        held = fw.unwrap(_variable(fw, left, frozen=True))
        if side == "right":
            results += _on_the_right(fw, op, held, operand)
        else:
            results.append(_gives(fw, function, held, operand.given))
    for result in filter(None, results):
        fw.check("the result is an array", _has_a_shape(result))
    fw.choose("forwarded" if all(results) else "missing")


def _has_a_shape(result: Ref) -> Condition:
    return holds("hasattr({0}, 'shape')", result, difference="type", expected="an array")


def _expressions(case: Case) -> list[str]:
    return [name for name, each in EXPRESSIONS.items() if can_hold(case, each.values)]


@law("value.expressions", needs=NEEDS, expression=_expressions)
def test_expressions(fw: Recorder, expression: str) -> None:
    asked = EXPRESSIONS[expression]
    values = fitted(fw.case, asked.values)
    v = _variable(fw, values)
    if result := fw.attempt.call(evaluate, asked.function, fw.unwrap(v)):
        oracle = fw.attempt.call(evaluate, asked.function, _array(fw, values))
        if not asked.is_plain:
            _agrees(fw, result, oracle)
        elif oracle is not None:
            fw.check(AGREES, holds("{0} == {1}", result, oracle, difference="values"))
        if asked.is_about_items:  # Where a variable is its own array, that is no oracle.
            answer = asked.function.build()(values)
            is_right = holds("{0} == {1}", result, answer, difference="values")
            fw.check("it answers as a collection does", is_right)
    fw.check("it stays as it was", same(fw.read(v), values))
    if can_freeze(fw.case):
        v = _variable(fw, values, frozen=True)
        fw.attempt.call(evaluate, asked.function, fw.unwrap(v))
        fw.check("it stays as it was", same(fw.read(v), values))


@law("value.expression-exists", needs=NEEDS, expression=_expressions)
def test_expression_exists(fw: Recorder, expression: str) -> None:
    asked = EXPRESSIONS[expression]
    values = fitted(fw.case, asked.values)
    result = fw.attempt.call(evaluate, asked.function, fw.unwrap(_variable(fw, values)))
    if result is not None:
        fw.check("there is a result", present(result))
    fw.choose("missing" if result is None else "forwarded")
