"""Chapter 16, continued: the framework's own layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from varspec.protocol.routes import Route
from varspec.testing import EACH, FILL, Case, Recorder, equal, holds, law, same

from .support import then
from .support.axes import first_route
from .support.compilers import first_routes
from .support.training import other_dtype


def _dtypes(case: Case) -> Sequence[str | None]:
    """Another than the default, which a parameter could have by luck."""
    can = "dtype" in case.axes["built_in"].options
    return [other_dtype(case) or None if can else None]


def _devices(case: Case) -> Sequence[str | None]:
    return case.backend.devices if "device" in case.axes["built_in"].options else [None]


def _entries(state: Any) -> list[Any]:
    return list(state.values())


@law(
    "module.built-in",
    needs=["list_trainable"],
    built_in=EACH,
    device=_devices,
    dtype=_dtypes,
    list_trainable=first_route("list_trainable"),
    **first_routes("read"),
)
def test_built_in(fw: Recorder, built_in: Route) -> None:
    made = fw.built_in()
    listed = fw.list_trainable(then.item(fw, made, 0))
    is_uniform = holds(
        "all(x.dtype == {1} for x in {0})", listed, fw.case.dtype, difference="dtype"
    )
    fw.check("each parameter has the layer's dtype", is_uniform)
    for n in range(len(made.value) - 1):
        role = then.item(fw, made, n + 1)
        fw.check("each role has a parameter", equal(fw.observe(bool, role), True))
        for v in (then.item(fw, role, k) for k in range(len(role.value))):
            values = fw.read(v)
            is_listed = "any(np.array_equal(x, {1}) for x in {0})"
            fw.check("it is trainable", holds(is_listed, listed, values, difference="absent"))
            if "device" in built_in.options:
                then.lies_on(fw, "it is on the layer's device", v, fw.case.device)
            if "fill" in built_in.options:
                expected = np.full_like(values.value, FILL + n)
                fw.check("it has its initializer's values", same(values, expected))
    if "device" in built_in.options and fw.has("state", "array_device"):
        saved = fw.call(_entries, fw.state(then.item(fw, made, 0)))
        for entry in (then.item(fw, saved, n) for n in range(len(saved.value))):
            fw.check("all that it saves is there", equal(fw.array_device(entry), fw.case.device))
    count = sum(map(len, made.value[1:]))
    fw.check("nothing else is trainable", holds("len({0}) == {1}", listed, count))
