"""Chapter 8: deferred values."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from varspec.testing import (
    EACH,
    Case,
    Lambda,
    Recorder,
    Ref,
    Unsupported,
    close,
    equal,
    law,
    present,
    same,
    same_dtype,
    same_shape,
)

from .support import given
from .support.examples import ORDINARY, RANKS, SHAPES, Sample
from .support.shapes import can_have
from .support.values import ramp

DEFERRING = ("defer", "compute", "evaluate")
EXPRESSIONS = {
    "sum": given.SUM,
    "quotient": Lambda("lambda a, b: a / b"),
    "comparison": Lambda("lambda a, b: a < b"),
    "scaled": Lambda("lambda a, b: a * 0.5 - b"),
}
DOUBLES = {"variables": Lambda("lambda a: a + a"), "number": Lambda("lambda a: a * 2")}
PAIRS = ("float32+float32", "int32+int32", "int64+float32", "float32+float64", "float16+float32")


def _pairs(case: Case) -> Sequence[str]:
    return [pair for pair in PAIRS if set(pair.split("+")) <= set(case.dtypes)]


def _deferred_double(fw: Recorder, v: Ref) -> Ref:
    with fw.setup():
        result: Ref = fw.compute(DOUBLES["variables"], [fw.defer(v)])
    return result


@law(
    "deferred.metadata",
    needs=DEFERRING,
    expression=tuple(EXPRESSIONS),
    dtypes=_pairs,
    right=("deferred", "eager"),
    x=ORDINARY,
)
def test_metadata(fw: Recorder, expression: str, dtypes: str, right: str, x: Sample) -> None:
    left_dtype, right_dtype = dtypes.split("+")
    row = x.shape[1:] if can_have(fw.case, x.shape[1:]) else x.shape
    a = given.variable(fw, ramp(row, left_dtype), dtype=left_dtype)
    b = given.variable(fw, x.values.astype(right_dtype), dtype=right_dtype)
    with fw.setup():
        operands = [fw.defer(a), fw.defer(b) if right == "deferred" else b]
    if (result := fw.attempt.compute(EXPRESSIONS[expression], operands)) is None:
        return
    predicted = {
        name: getattr(fw, name)(result) for name in ("shape", "dtype", "device") if fw.has(name)
    }
    if (evaluated := fw.attempt.evaluate(result)) is not None:
        for name, seen in predicted.items():
            if fw.sees(present(seen)):  # None predicts nothing.
                fw.check("the prediction comes true", equal(seen, getattr(fw, name)(evaluated)))


@law("deferred.usable", needs=[*DEFERRING, "array_beside", "to_numpy"], device=EACH, x=SHAPES)
def test_usable(fw: Recorder, device: str, x: Sample) -> None:
    result = _deferred_double(fw, given.variable(fw, x.values))
    with fw.expecting("its metadata can be passed on"):
        array = fw.array_beside(result)
        values = fw.to_numpy(array)
        fw.check("the new array matches it", same_shape(values, x.values))
        fw.check("the new array matches it", same_dtype(values, x.values))
        if fw.has("array_device"):
            fw.check("the new array matches it", equal(fw.array_device(array), device))


def _has_attribute(v: object) -> bool:
    return hasattr(v, "no_such_attribute")


def _is_instance(v: object) -> bool:
    return isinstance(v, dict)


PYTHON_QUESTIONS = {"hasattr": _has_attribute, "isinstance": _is_instance}


def _questions(case: Case) -> list[str]:
    return [*filter(case.has, ("shape", "dtype", "device", "requires_grad")), *PYTHON_QUESTIONS]


@law("deferred.reads-are-free", needs=[*DEFERRING, "work"], question=_questions, x=ORDINARY)
def test_reads_are_free(fw: Recorder, question: str, x: Sample) -> None:
    result = _deferred_double(fw, given.variable(fw, x.values))
    before = fw.work()
    with fw.expecting("it answers"):
        if question in PYTHON_QUESTIONS:
            fw.observe(PYTHON_QUESTIONS[question], fw.unwrap(result))
        else:
            getattr(fw, question)(result)
    fw.check("nothing is computed", equal(fw.work(), before))


@law("deferred.repeatable", needs=DEFERRING, device=EACH, operands=tuple(DOUBLES), x=SHAPES)
def test_repeatable(fw: Recorder, operands: str, x: Sample) -> None:
    result = fw.compute(DOUBLES[operands], [fw.defer(given.variable(fw, x.values))])
    first = fw.read(fw.evaluate(result))
    fw.check("it evaluates to the right value", close(first, np.asarray(x.values * 2)))
    fw.check("a second evaluation gives the same", same(fw.read(fw.evaluate(result)), first))


def _chain(steps: int) -> Lambda:
    return Lambda(f"lambda a: sum([a] * {steps}, a)")


@law("deferred.long-chain", slow=True, needs=DEFERRING, clone=EACH, x=ORDINARY)
def test_long_chain(fw: Recorder, x: Sample) -> None:
    with fw.setup():
        start = fw.defer(given.variable(fw, x.values))
        short = fw.compute(_chain(1), [start])
    if (twin := fw.attempt.clone(short)) is None or fw.attempt.evaluate(twin) is None:
        raise Unsupported("a deferred result cannot be copied")
    if (long := fw.attempt.compute(_chain(2000), [start])) is not None:
        with fw.expecting("a long chain is copied as a short one is", refusal=True):
            values = fw.read(fw.evaluate(fw.clone(long)))
            fw.check("the copy evaluates to the right value", close(values, x.values * 2001))


@law("deferred.later-write", needs=DEFERRING, write=EACH, x=RANKS)
def test_later_write(fw: Recorder, x: Sample) -> None:
    v = given.variable(fw, x.values)
    result = _deferred_double(fw, v)
    with fw.setup():
        fw.read(fw.write(v, given.array(fw, x.other)))
    values = fw.read(fw.evaluate(result))
    if fw.sees(close(values, x.other * 2)):
        fw.choose("seen")
    else:
        fw.check("it uses the old value or the new", close(values, x.values * 2))
        fw.choose("not-seen")
