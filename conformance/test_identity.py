"""Chapter 10, second half: when two variables are one, and what a parameter is."""

from __future__ import annotations

from typing import Any

import numpy as np

from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Recorder,
    Ref,
    Unsupported,
    close,
    either,
    equal,
    holds,
    identical,
    law,
    same,
)

from .support import given, then, when
from .support.axes import can_freeze, routes, target_of_step
from .support.examples import ORDINARY, RANKS, SHAPES, VARIED, Sample


def _hash(v: object) -> int:
    return hash(v)


def _distinct_keys(a: object, b: object) -> int:
    return len({a, b, a})


@law("identity.hash", kind=EACH, x=RANKS)
def test_hash(fw: Recorder, x: Sample) -> None:
    a, b = (fw.unwrap(given.variable(fw, x.values)) for _ in range(2))
    first = fw.attempt.observe(_hash, a)
    if first is None:
        fw.choose("unhashable")
    elif fw.sees(equal(fw.observe(_hash, b), first)):
        fw.fail("it hashes by identity or not at all", "hash", "two hashes", "one hash")
    else:
        fw.choose("identity")


@law(
    "identity.hash-stable",
    step=routes("write", "copydata", "move", "cast"),
    other=target_of_step,
    kind=EACH,
    x=RANKS,
)
def test_hash_stable(fw: Recorder, step: Route, x: Sample) -> None:
    v = given.variable(fw, x.values)
    held = fw.unwrap(v)
    if (before := fw.attempt.observe(_hash, held)) is not None:
        when.step(fw, fw.attempt, step, v, x)
        if not fw.sees(equal(fw.observe(_hash, held), before)):
            fw.fail("the hash stays", "hash", "the same hash", "another hash")


@law("identity.distinct-keys", kind=EACH, x=SHAPES)
def test_distinct_keys(fw: Recorder, x: Sample) -> None:
    a, b = (fw.unwrap(given.variable(fw, x.values)) for _ in range(2))
    if fw.attempt.observe(_hash, a) is not None:
        fw.check("equal variables are two keys", equal(fw.observe(_distinct_keys, a, b), 2))


@law("identity.parameter-is-variable", needs=["parameter", "compute"], x=SHAPES)
def test_parameter_is_variable(fw: Recorder, x: Sample) -> None:
    parameter = given.variable(fw, x.values)
    with fw.setup():
        plain, twin = (fw.variable(given.array(fw, x.other)) for _ in range(2))
        fw.compute(given.SUM, [plain, twin])
    for operands in ([parameter, plain], [plain, parameter]):
        total = fw.read(fw.compute(given.SUM, operands))
        fw.check("it computes beside a plain variable", close(total, x.values + x.other))
    for copydata in fw.case.routes("copydata"):
        if copydata.kind is None:
            copied = when.write(fw, fw, copydata, plain, parameter)
            fw.check("it can be copied into a plain variable", same(fw.read(copied), x.values))


def _add(v: Any, operand: Any) -> Any:
    v += operand
    return v


def _subtract(v: Any, operand: Any) -> Any:
    v -= operand
    return v


def _multiply(v: Any, operand: Any) -> Any:
    v *= operand
    return v


def _divide(v: Any, operand: Any) -> Any:
    v /= operand
    return v


def _defines(v: object, method: str) -> bool:
    return hasattr(type(v), method)


OPERATORS = {
    "add": (_add, "__iadd__"),
    "subtract": (_subtract, "__isub__"),
    "multiply": (_multiply, "__imul__"),
    "divide": (_divide, "__itruediv__"),
}


def _in_place(fw: Recorder, operator: str, held: Ref) -> Ref | None:
    with when.not_recording(fw):
        result: Ref | None = fw.attempt.call(OPERATORS[operator][0], held, 2)
    return result


def _needs_operator(fw: Recorder, operator: str, held: Ref) -> None:
    if fw.case.backend.storage.lossy and not fw.has("compute"):
        raise Unsupported("it has no arithmetic, so its operators may work on packed bytes")
    if not fw.sees(equal(fw.observe(_defines, held, OPERATORS[operator][1]), True)):
        raise Unsupported("the class defines no in-place arithmetic")


@law("identity.in-place", operator=tuple(OPERATORS), x=SHAPES)
def test_in_place(fw: Recorder, operator: str, x: Sample) -> None:
    v = given.variable(fw, x.values)
    held, before = fw.unwrap(v), then.state(fw, v)
    _needs_operator(fw, operator, held)
    if (result := _in_place(fw, operator, held)) is None:
        then.unchanged(fw, "a refusal changes nothing", v, before)
        return
    fw.check("the name still holds the parameter", identical(result, held))
    expected = np.asarray(OPERATORS[operator][0](x.values.copy(), 2))
    fw.check("the parameter has the new value", close(fw.read(v), expected))
    kept = [name for name in ("dtype", "requires_grad") if name in before]
    then.unchanged(fw, "it keeps dtype and flag", v, {name: before[name] for name in kept})


def _operands(case: Case) -> list[str]:
    return ["number", "array", "variable"] if case.axes["operator"] == "add" else ["number"]


def _recordings(case: Case) -> list[str]:
    return ["on", *(["off"] if case.has("no_grad") else [])]


@law(
    "identity.in-place-operand",
    operator=tuple(OPERATORS),
    operand=_operands,
    recording=_recordings,
    x=VARIED,
)
def test_in_place_operand(
    fw: Recorder, operator: str, operand: str, recording: str, x: Sample
) -> None:
    v, twos, update = (
        given.variable(fw, x.values),
        np.full_like(x.values, 2),
        OPERATORS[operator][0],
    )
    _needs_operator(fw, operator, held := fw.unwrap(v))
    other: Ref | int = 2
    if operand != "number":
        other = given.array(fw, twos) if operand == "array" else fw.unwrap(given.variable(fw, twos))
    with when.under(fw, fw.case.route("no_grad") if recording == "off" else None):
        result = fw.attempt.call(update, held, other)
    values = fw.read(v)
    old_or_new = either(same(values, x.values), close(values, update(x.values.copy(), 2)))
    fw.check("it has the old value or the new", old_or_new)
    fw.choose("refused" if result is None else "accepted")


@law("identity.no-silent-rebinding", operator=tuple(OPERATORS), x=ORDINARY)
def test_no_silent_rebinding(fw: Recorder, operator: str, x: Sample) -> None:
    held = fw.unwrap(given.variable(fw, x.values))
    if (result := _in_place(fw, operator, held)) is None:
        fw.check_deliberate("the refusal is deliberate")
    else:
        fw.check("the name still holds the parameter", identical(result, held))


def _float(v: Any) -> object:
    return float(v)


def _bool(v: Any) -> object:
    return bool(v)


def _asarray(v: Any) -> object:
    return np.asarray(v, "float64").tolist()


READERS = {"float": _float, "bool": _bool, "asarray": _asarray}


@law("identity.as-plain-data", function=tuple(READERS), elements=(1, 2))
def test_as_plain_data(fw: Recorder, function: str, elements: int) -> None:
    outcomes = set()
    for number in (0.0, 1.0):
        values = np.full(elements, number, "float32")
        v = given.variable(fw, values, flag=False if can_freeze(fw.case) else None)
        seen = fw.attempt.observe(READERS[function], fw.unwrap(v))
        expected = values.tolist() if function == "asarray" else number
        is_value = seen is not None and fw.sees(equal(seen, expected))
        fw.check("it stays as it was", same(fw.read(v), values))
        outcomes.add("refused" if seen is None else "value" if is_value else "other")
    fw.choose(outcomes.pop() if len(outcomes) == 1 else "other")


@law("identity.repr", kind=EACH, device=EACH, x=SHAPES)
def test_repr(fw: Recorder, x: Sample) -> None:
    v = given.trained(fw, given.variable(fw, x.values, name="w"))
    before = then.state(fw, v)
    then.prints(fw, v)
    then.unchanged(fw, "printing changes nothing", v, before)


@law("identity.tied-names", needs=["module", "keys"], x=ORDINARY)
def test_tied_names(fw: Recorder, x: Sample) -> None:
    v = given.variable(fw, x.values)
    with fw.setup():
        module = fw.module({"a": v, "b": v})
    keys = fw.keys(module)
    fw.check("it is listed under one name or both", holds("len({0}) in (1, 2)", keys))
    fw.choose("once" if fw.sees(holds("len({0}) == 1", keys)) else "each")
