"""Accumulating and partial writes: the parts that they name, and what NumPy makes of each."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from varspec.protocol.operations import Shape, Values
from varspec.protocol.routes import Route
from varspec.results import Storage
from varspec.testing import Case, Lambda, Recorder, Ref
from varspec.testing.recorder import Caller
from varspec.trace import leaves_of, map_leaves

from . import given, when
from .axes import routes
from .shapes import can_have
from .values import ORDINARY_SHAPE, ramp

_MODELS: dict[str, Callable[[Values, Any, Values], None]] = {
    "add_to": np.add.at,
    "subtract_from": np.subtract.at,
    "multiply_by": np.multiply.at,
    "write_part": np.ndarray.__setitem__,
    "add_to_part": np.add.at,
    "write_view": np.ndarray.__setitem__,
    "write_rows": np.ndarray.__setitem__,
    "add_to_rows": np.add.at,
}
OPERATIONS = tuple(_MODELS)
UPDATES = routes(*OPERATIONS)


def updated(values: Values, route: Route, index: Any, source: Values) -> Values:
    """The values after an update, or after a plain write."""
    result = np.array(values)
    _MODELS.get(route.operation.name, np.ndarray.__setitem__)(result, index, source)
    return result


@dataclass(frozen=True, eq=False)
class Part:
    """The elements that an update names."""

    name: str
    index: Any = ...
    of: Shape = ORDINARY_SHAPE
    """The shape of the variable."""
    broadcast: Shape | None = None
    """The shape of the source, if that is smaller than the part."""

    def __str__(self) -> str:
        return self.name

    @property
    def arrays(self) -> list[Values]:
        return [each for each in leaves_of(self.index) if isinstance(each, np.ndarray)]

    @property
    def source_shape(self) -> Shape:
        return np.empty(self.of)[self.index].shape if self.broadcast is None else self.broadcast

    def source(self, dtype: str = "float32", start: int = 2) -> Values:
        return ramp(self.source_shape, dtype, start)


def _positions(*numbers: int) -> Values:
    return np.array(numbers, "int32")


_ALL = slice(None)
_MASK = np.array([[False, True, True], [True, False, False]])

WHOLE = Part("whole")
ROW = Part("row", 1)
_OF_THE_WHOLE = (WHOLE, Part("0-d", of=()), Part("from-a-row", broadcast=(3,)))
_VIEWS = (
    ROW,
    Part("column", (_ALL, 1)),
    Part("tail", slice(1, None)),
    Part("element", (0, -1)),
    Part("strided", (..., slice(None, None, 2))),
    Part("reversed", (0, slice(None, None, -1))),
    Part("nothing", slice(0, 0)),
    Part("row-from-a-number", 0, broadcast=()),
    WHOLE,
)
_ROWS = (Part("one-row", _positions(1)), Part("both-rows", _positions(1, 0)))
_GATHERED = (
    _ROWS[1],
    # In a square, a write along the wrong axis fits, and so is not refused.
    Part("array-and-integer", (_positions(1), 0), of=(2, 2)),
    Part("pairs", (_positions(1, 0), _positions(0, 2))),
    # Where a slice parts two arrays, NumPy puts their axis first.
    Part("pairs-apart", (_ALL, _positions(0, 1), _ALL, _positions(1, 0)), of=(2, 2, 2, 2)),
    Part("mask", _MASK),
    Part("mask-from-a-number", _MASK, broadcast=()),
)
_PARTS = {
    "write_part": (*_VIEWS, *_GATHERED),
    "add_to_part": (*_VIEWS[:3], WHOLE, _ROWS[1]),
    "write_view": _VIEWS,
    "write_rows": _ROWS,
    "add_to_rows": (*_ROWS, Part("one-row-twice", _positions(1, 1))),
}


def parts_of(case: Case, route: Route) -> list[Part]:
    """Those that the route's operation and the adapter's arrays can express, the plainest first."""
    listed = _PARTS.get(route.operation.name, _OF_THE_WHOLE)
    padded = (_padded(part, case.backend.storage) for part in listed)
    return [
        part
        for part in padded
        if all(
            can_have(case, each.shape) and each.dtype.name in case.dtypes for each in part.arrays
        )
        and can_have(case, part.of)
        and can_have(case, part.source_shape)
    ]


@cache
def _padded(part: Part, storage: Storage) -> Part:
    """The same part of a variable whose shape is padded."""
    shape = storage.padded(part.of)
    index = np.resize(_MASK, shape) if part.index is _MASK else part.index
    broadcast = part.broadcast and storage.padded(part.broadcast)
    return replace(part, index=index, of=shape, broadcast=broadcast)


def parts(case: Case) -> list[Part]:
    """An axis, after `update`."""
    return parts_of(case, case.axes["update"])


def plain_part(case: Case) -> list[Part]:
    """An axis, after `update`: only the first."""
    return parts(case)[:1]


def first_updates(case: Case) -> list[Route]:
    """The first route of each kind of update that the adapter has."""
    found = filter(None, map(case.route, OPERATIONS))
    return [route for route in found if parts_of(case, route)]


def perform(
    fw: Recorder, caller: Caller, route: Route, v: Ref, part: Part, source: Ref
) -> Ref | None:
    """Update a part, or write the whole. The caller is `fw` or `fw.attempt`."""

    def native(item: Any) -> Any:
        return given.array(fw, item, item.dtype.name) if isinstance(item, np.ndarray) else item

    index = map_leaves(native, part.index)
    return when.call(fw, caller, route, v, index=index, rows=index, array=source, source=source)


# Applying one twice, or the two in the other order, gives another result.
FIRST, SECOND = Lambda("lambda a: a * 2 + 1"), Lambda("lambda a: a * 4 - 3")


def through(functions: list[Lambda], values: Values) -> Values:
    """What NumPy gives for one function after another."""
    for function in functions:
        values = function.build()(values)
    return values


def any_write(case: Case) -> list[Route]:
    """An axis: the routes of writes and updates, but for raw ones."""
    return [route for route in routes("write", "copydata", *OPERATIONS)(case) if not route.raw]


def usual_write(case: Case) -> list[Route]:
    """An axis: the first route of `write`. The others may skip a hook, and are no substitutes."""
    return case.routes("write")[:1]
