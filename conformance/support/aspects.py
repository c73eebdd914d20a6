"""Each thing that is true of a variable, and that a step can keep or lose."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from varspec.protocol.operations.layout import shape_to_lay_out
from varspec.testing import Case, Recorder, Ref, close, equal, identical

from . import given, then, traits
from .axes import can_freeze
from .given import STORED
from .shapes import ordinary
from .values import ramp


class Marked(NamedTuple):
    """A variable with one aspect."""

    v: Ref
    is_in: Callable[[Ref], bool]
    """Whether what has become of the variable has that aspect."""


def offered(case: Case) -> list[str]:
    """An axis, after `kind`: the aspects that the adapter can give such a variable."""
    is_parameter = case.kind == "parameter"
    can = {
        **dict.fromkeys(("class", "lazy", "abstract"), is_parameter),
        **{dtype: dtype in case.dtypes for dtype in _DTYPES},
        "frozen": can_freeze(case),
    }
    return [
        aspect
        for aspect, (needs, _) in _ASPECTS.items()
        if can.get(aspect, True) and all(map(case.has, needs))
    ]


def marked(fw: Recorder, aspect: str) -> Marked:
    with fw.setup():
        return _ASPECTS[aspect][1](fw)


def _usual(fw: Recorder) -> Ref:
    return given.variable(fw, ordinary(fw.case))


def _reporting(fw: Recorder, v: Ref, question: str) -> Marked:
    """The aspect is what the variable answers."""
    answer = getattr(fw, question)(v)

    def is_in(result: Ref) -> bool:
        now = getattr(fw.attempt, question)(result)
        return now is not None and fw.sees(equal(now, answer))

    return Marked(v, is_in)


def _holds(fw: Recorder, v: Ref, values: Any) -> bool:
    seen = then.value(fw, v)
    return seen is not None and fw.sees(close(seen, values))


def _has_gradient(fw: Recorder, v: Ref, values: Any) -> bool:
    grad = fw.grad(v)
    seen = None if grad.value is None else fw.attempt.to_numpy(grad)
    return seen is not None and fw.sees(close(seen, values))


def _backpropagates(fw: Recorder, v: Ref) -> bool:
    result = fw.attempt.forward(given.TRIPLE, [v])
    return result is not None and fw.attempt.backward(result) is not None


def _value(fw: Recorder) -> Marked:
    return Marked(_usual(fw), lambda result: _holds(fw, result, ordinary(fw.case)))


def _original(fw: Recorder) -> Marked:
    v = _usual(fw)
    return Marked(v, lambda _: _holds(fw, v, ordinary(fw.case)))


def _identity(fw: Recorder) -> Marked:
    v = _usual(fw)
    return Marked(v, lambda result: fw.sees(identical(fw.unwrap(result), fw.unwrap(v))))


def _memory(fw: Recorder) -> Marked:
    held = fw.storage(v := _usual(fw))

    def is_in(result: Ref) -> bool:
        before = then.value(fw, result)
        fw.attempt.fill_array(held, 99)
        return before is not None and not _holds(fw, result, before)

    return Marked(v, is_in)


def _dtype(fw: Recorder, dtype: str) -> Marked:
    return _reporting(fw, given.variable(fw, ordinary(fw.case).astype(dtype), dtype=dtype), "dtype")


def _flag(fw: Recorder, flag: bool | None) -> Marked:
    return _reporting(fw, given.variable(fw, ordinary(fw.case), flag=flag), "requires_grad")


def _layout(fw: Recorder) -> Marked:
    return _reporting(fw, fw.lay_out(given.variable(fw, ramp(shape_to_lay_out(fw)))), "has_layout")


def _trait(fw: Recorder, trait: str) -> Marked:
    v, is_in = traits.marked(fw, trait, ordinary(fw.case))
    return Marked(v, lambda result: fw.sees(is_in(result)))


def _gradient(fw: Recorder) -> Marked:
    v = given.trained(fw, _usual(fw))
    return Marked(v, lambda result: _has_gradient(fw, result, 2 * ordinary(fw.case)))


def _hook(fw: Recorder) -> Marked:
    fw.on_gradient(v := _usual(fw), given.SQUARE)
    squared = np.full_like(ordinary(fw.case), 9)
    return Marked(
        v, lambda result: _backpropagates(fw, result) and _has_gradient(fw, result, squared)
    )


def _graph(fw: Recorder) -> Marked:
    v = _usual(fw)

    def is_in(result: Ref) -> bool:
        given.cleared(fw, v)
        return _backpropagates(fw, result) and fw.grad(v).value is not None

    return Marked(v, is_in)


def _pending_pass(fw: Recorder) -> Marked:
    earlier = fw.forward(given.SQUARE, [v := _usual(fw)])
    return Marked(v, lambda _: fw.attempt.backward(earlier) is not None)


_DTYPES = ("float64", "int32", "complex64")
_ASPECTS: dict[str, tuple[tuple[str, ...], Callable[[Recorder], Marked]]] = {
    "value": ((), _value),
    "original": ((), _original),
    "identity": ((), _identity),
    "memory": (("storage", "fill_array"), _memory),
    **{dtype: ((), partial(_dtype, dtype=dtype)) for dtype in _DTYPES},
    "live": (("requires_grad",), partial(_flag, flag=None)),
    "frozen": (("requires_grad",), partial(_flag, flag=False)),
    "kind": (("is_parameter",), lambda fw: _reporting(fw, _usual(fw), "is_parameter")),
    "class": (("subclassed",), partial(_trait, trait="class")),
    "entry": (("set_metadata",), partial(_trait, trait="entry")),
    "layout": (("lay_out", "has_layout"), _layout),
    "lazy": (("lazy", "is_lazy"), lambda fw: _reporting(fw, fw.lazy(), "is_lazy")),
    "abstract": (
        ("abstract", "is_abstract"),
        lambda fw: _reporting(fw, fw.abstract(fw.case.backend.ordinary_shape), "is_abstract"),
    ),
    "gradient": (STORED, _gradient),
    "hook": ((*STORED, "on_gradient"), _hook),
    "graph": (STORED, _graph),
    "pending-pass": (STORED, _pending_pass),
}
"""What each needs of an adapter, and how a variable gets it."""
