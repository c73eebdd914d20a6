"""Chapter 7, continued: where a dtype and a device come from if the data has none."""

from __future__ import annotations

from typing import Any

import numpy as np

from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Recorder,
    Ref,
    Seen,
    Unsupported,
    equal,
    holds,
    law,
    same,
    some,
)

from .support import then, when
from .support.axes import routes
from .support.examples import ORDINARY, Sample

PYTHON_DATA: dict[str, Any] = {
    "float": 1.5,
    "floats": [[1.5, 2.0], [3.0, 4.0]],
    "integers": [[1, 2], [3, 4]],
    "numpy-scalar": 1.5,
}


def _numpy_scalar(number: float) -> Any:
    return np.float64(number)


def _python_data(case: Case) -> list[str]:
    held = case.backend.storage.holds
    return [name for name, plain in PYTHON_DATA.items() if held(np.shape(plain))]


@law("create.from-python", construct=EACH, data=_python_data)
def test_from_python(fw: Recorder, construct: Route, data: str) -> None:
    plain = PYTHON_DATA[data]
    source = fw.call(_numpy_scalar, plain) if data == "numpy-scalar" else plain
    v = fw.attempt.construct(source, **dict.fromkeys(construct.options))
    if v is None or (values := then.value(fw, v)) is None:
        fw.choose("refused")
        return
    # Some frameworks have no 0-d arrays.
    fits = "np.array_equal({0}.squeeze(), {1})"
    fw.check("it holds the values", holds(fits, values, plain, difference="values"))
    fw.choose("wide" if fw.sees(holds("{0}.itemsize == 8", values)) else "narrow")


@law(
    "create.python-exact",
    needs=["construct(dtype)"],
    construct=EACH,
    dtype=some("float64", "int32"),
)
def test_python_exact(fw: Recorder, dtype: str) -> None:
    if not fw.case.backend.storage.holds((2,)):
        raise Unsupported("the adapter's storage holds no pair of numbers")
    if fw.attempt.construct([1, 2]) is None:
        return
    limits = np.iinfo("int32")
    numbers = [0.1, 1e300] if dtype == "float64" else [int(limits.min), int(limits.max)]
    with fw.expecting("each number arrives exactly"):
        values = fw.read(fw.construct(numbers))
        fw.check("each number arrives exactly", same(values, np.array(numbers, dtype)))
    for beyond in [] if dtype == "float64" else [numbers[0] - 1, numbers[1] + 1]:
        if fw.attempt.construct([beyond]) is not None:
            fw.fail("an overflow is refused", "accepted", "a refusal", "no exception")


def _without_a_place(case: Case) -> list[Route]:
    """The ways to make a variable that can leave out both dtype and device."""
    found = routes("construct", "lazy")(case)
    return [
        way
        for way in found
        if way.operation.name == "construct"
        or (case.has("initialize") and not way.options & {"dtype", "device"})
    ]


def _moments(case: Case) -> list[str | None]:
    return [None] if case.axes["way"].operation.name == "construct" else ["made", "materialised"]


def _place(fw: Recorder, way: Route, mode: Route | None, at: str | None, x: Sample) -> list[Seen]:
    """The dtype and device of a variable that met the mode at that moment."""
    with fw.setup():
        with when.under(fw, None if at == "materialised" else mode):
            is_lazy = way.operation.name == "lazy"
            v: Ref = fw.via(way) if is_lazy else fw.via(way, x.values, **dict.fromkeys(way.options))
        if is_lazy:
            with when.under(fw, mode if at == "materialised" else None):
                v = fw.initialize(v, x.shape)
        return [getattr(fw, name)(v) for name in filter(fw.has, ("dtype", "device"))]


@law("create.under-ambient-mode", ambient=EACH, way=_without_a_place, at=_moments, x=ORDINARY)
def test_under_ambient_mode(
    fw: Recorder, ambient: Route, way: Route, at: str | None, x: Sample
) -> None:
    before, inside, after = (_place(fw, way, mode, at, x) for mode in (None, ambient, None))
    for now, was in zip(after, before, strict=True):
        fw.check("the mode ends with its block", equal(now, was))
    alike = [fw.sees(equal(now, was)) for now, was in zip(inside, before, strict=True)]
    fw.choose("ignores" if all(alike) else "follows")
