"""Chapter 13, first part: accumulating and partial writes."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Condition,
    Recorder,
    Ref,
    Unsupported,
    equal,
    identical,
    law,
    same,
    some,
)

from .support import given, then, updates, when
from .support.axes import can_freeze, routes
from .support.shapes import can_have, ordinary
from .support.updates import ROW, UPDATES, WHOLE, Part, parts, plain_part, updated
from .support.values import ramp

_OFFSETS = {"float32": 2.0**-12, "float64": 2.0**-32, "int32": 2**24 + 1}
"""With these, a detour through a narrower dtype shows."""


def _old_values(part: Part, dtype: str = "float32") -> Values:
    values = ramp(part.of, dtype, start=20)
    return np.asarray(values + _OFFSETS.get(dtype, 0), values.dtype)  # NumPy 1 widens a scalar.


def _frozen(fw: Recorder) -> bool | None:
    """The flag under which a framework accepts the most updates."""
    return False if can_freeze(fw.case) else None


def _writes_and_updates(case: Case) -> list[Route]:
    return [*case.routes("write")[:1], *UPDATES(case)]


def _dtypes(case: Case) -> list[str | None]:
    others = some("float16", "float64", "int32")(case)
    return [None, *others] if case.axes["part"] in plain_part(case) else [None]


@law(
    "update.result",
    needs=[
        "add_to|subtract_from|multiply_by|write_part|add_to_part|write_view|write_rows|add_to_rows"
    ],
    update=UPDATES,
    part=parts,
    dtype=_dtypes,
)
def test_result(fw: Recorder, update: Route, part: Part) -> None:
    old, new = _old_values(part, fw.case.dtype), part.source(fw.case.dtype)
    for flag in (None, _frozen(fw)):  # A framework may update only what requires no gradient.
        v, source = given.variable(fw, old, flag=flag, name="w"), given.array(fw, new)
        fw.read(v)  # A lazy framework has no storage until then.
        kept = {name: getattr(fw, name)(v) for name in ("requires_grad", "name_of") if fw.has(name)}
        if changed := updates.perform(fw, fw.attempt, update, v, part, source):
            break
    else:
        return
    fw.check("it ends as in NumPy", same(fw.read(changed), updated(old, update, part.index, new)))
    then.metadata_fits(fw, changed)
    then.unchanged(fw, "flag and name stay", changed, kept)
    if fw.has("to_numpy"):
        fw.check("the source stays", same(fw.to_numpy(source), new))


@law("update.accepted", update=UPDATES, part=parts, dtype=_dtypes)
def test_accepted(fw: Recorder, update: Route, part: Part) -> None:
    old = _old_values(part, fw.case.dtype)
    v, source = given.variable(fw, old), given.array(fw, part.source(fw.case.dtype))
    if updates.perform(fw, fw.attempt, update, v, part, source) is not None:
        fw.choose("accepted")
    else:
        fw.check("a refused update changes nothing", same(fw.read(v), old))
        fw.choose("refused")


def _elements(array: Any, index: Any) -> Any:
    return array[index]


def _part_of(fw: Recorder, v: Ref, index: Any) -> Ref:
    part: Ref | None = fw.attempt.call(_elements, fw.storage(v), index)
    if part is None:
        raise Unsupported("its arrays take no index that leaves out an axis")
    return part


def _plain_indices(case: Case) -> list[Part]:
    found = updates.parts_of(case, case.require("write_part"))
    return [part for part in found if not part.arrays and part.broadcast is None]


@law("update.any-readable-index", needs=["storage"], write_part=EACH, part=_plain_indices)
def test_any_readable_index(fw: Recorder, part: Part) -> None:
    v = given.variable(fw, _old_values(part), flag=_frozen(fw))
    if (elements := fw.attempt.call(_elements, fw.storage(v), part.index)) is not None:
        fw.release(elements)  # A framework may refuse to change what a view still shows.
        with fw.expecting("what can be read can be written", refusal=True):
            fw.write_part(v, part.index, given.array(fw, part.source()))


def _makers(case: Case) -> list[Route | None]:
    return [None, *case.routes("variable_with_cache")]


@law(
    "update.every-reader",
    needs=["storage", "to_numpy"],
    maker=_makers,
    update=_writes_and_updates,
    part=plain_part,
)
def test_every_reader(fw: Recorder, maker: Route | None, update: Route, part: Part) -> None:
    def is_seen(label: str, expected: Values) -> None:
        fw.check(label, same(fw.to_numpy(fw.storage(v)), expected))
        fw.check(label, same(fw.to_numpy(_part_of(fw, v, 1)), expected[1]))

    old = _old_values(part)
    with fw.setup():
        v = fw.via(maker or fw.case.maker, given.array(fw, old))
    is_seen("its array has the first value", old)
    v, expected = _in_a_row(fw, v, old, [(update, part)])
    is_seen("its array has the new value", expected)


_FILL = 41.25
"""No other law uses it, so memory that was never initialised does not hold it by chance."""


@law(
    "update.lazy",
    needs=["sized(fill)"],
    sized=EACH,
    update=routes("add_to", "write_part"),
    part=plain_part,
)
def test_lazy(fw: Recorder, sized: Route, update: Route, part: Part) -> None:
    v, new = given.declared(fw, sized, part.of, fill=_FILL), part.source()
    initial = np.full(part.of, _FILL, "float32")
    if changed := updates.perform(fw, fw.attempt, update, v, part, given.array(fw, new)):
        expected = updated(initial, update, part.index, new)
        fw.check("it starts from the initial value", same(fw.read(changed), expected))
    elif not fw.has("is_lazy") or fw.sees(equal(fw.is_lazy(v), False)):
        fw.check("a refusal leaves it lazy or initialised", same(fw.read(v), initial))


class _Misfit(NamedTuple):
    """How a source differs from the part that it is for."""

    name: str
    source_dtype: str = "float32"
    target_dtype: str = "float32"
    extra_axes: tuple[int, ...] = ()

    def __str__(self) -> str:
        return self.name

    def source(self, part: Part) -> Values:
        values = ramp((*self.extra_axes, *part.source_shape), self.source_dtype, start=2)
        return values + 0.5 if self.target_dtype == "int32" else values


def _misfits(case: Case) -> list[_Misfit]:
    every = [
        _Misfit("larger", extra_axes=(2,)),
        _Misfit("float16", source_dtype="float16"),
        _Misfit("float64", source_dtype="float64"),
        _Misfit("into-int32", target_dtype="int32"),
    ]
    return [
        each
        for each in every
        if {each.source_dtype, each.target_dtype} <= set(case.dtypes)
        and can_have(case, each.source(case.axes["part"]).shape)
    ]


ANY_MISFIT: dict[str, Any] = {"update": UPDATES, "part": plain_part, "misfit": _misfits}


def _attempt_misfit(fw: Recorder, update: Route, v: Ref, part: Part, misfit: _Misfit) -> Ref | None:
    source = given.array(fw, misfit.source(part), misfit.source_dtype)
    return updates.perform(fw, fw.attempt, update, v, part, source)


@law("update.misfit", **ANY_MISFIT)
def test_misfit(fw: Recorder, update: Route, part: Part, misfit: _Misfit) -> None:
    old, new = ramp(part.of, misfit.target_dtype, start=20), misfit.source(part)
    v = given.variable(fw, old, dtype=misfit.target_dtype)
    if (changed := _attempt_misfit(fw, update, v, part, misfit)) is None:
        fw.choose("refused")
        return
    values = fw.read(changed)
    if misfit.extra_axes:
        readings = {"adopted": [_grown(old, update, part, new)]}
    else:
        exact = updated(old.astype("float64"), update, part.index, new)
        converted_first = updated(old, update, part.index, new.astype(old.dtype))
        readings = {"cast": [exact.astype(old.dtype), converted_first]}
        readings["adopted"] = [exact.astype(new.dtype)]
    for option, candidates in readings.items():
        if any(fw.sees(same(values, candidate)) for candidate in candidates):
            fw.choose(option)
            return
    fw.check("every element arrives", same(values, readings["adopted"][0]))


def _grown(old: Values, update: Route, part: Part, sources: Values) -> Values:
    """What `v = v + x` gives where `x` has one more axis."""
    return np.stack([updated(old, update, part.index, source) for source in sources])


@law("update.stays-consistent", **ANY_MISFIT)
def test_stays_consistent(fw: Recorder, update: Route, part: Part, misfit: _Misfit) -> None:
    v = given.variable(fw, _old_values(part, misfit.target_dtype), dtype=misfit.target_dtype)
    before = then.state(fw, v)
    if (changed := _attempt_misfit(fw, update, v, part, misfit)) is None:
        then.unchanged(fw, "a refused update changes nothing", v, before)
    else:
        then.metadata_fits(fw, changed)


def _series(case: Case, update: Route, company: str) -> list[tuple[Route, Part]]:
    """The steps of a series that starts and ends with the update."""
    own = [
        part for part in updates.parts_of(case, update) if part.of == case.backend.ordinary_shape
    ]
    if company == "itself":
        return [(update, part) for part in [*own[:3], own[0]]]
    others = [case.require("write")] if company == "a-write" else updates.first_updates(case)
    between = [(route, updates.parts_of(case, route)[0]) for route in others]
    return [(update, own[0]), *between, (update, own[0])]


def _in_a_row(
    fw: Recorder, v: Ref, values: Values, steps: list[tuple[Route, Part]]
) -> tuple[Ref, Values]:
    """The variable after the steps, with nothing read between them, and NumPy's result."""
    for n, (route, part) in enumerate(steps):
        source = part.source(start=2 + n)
        if changed := updates.perform(fw, fw.attempt, route, v, part, given.array(fw, source)):
            v, values = changed, updated(values, route, part.index, source)
    return v, values


@law("update.in-a-row", update=UPDATES, part=plain_part, company=["itself", "a-write", "others"])
def test_in_a_row(fw: Recorder, update: Route, company: str) -> None:
    old = ordinary(fw.case, start=20)
    for was_read in (False, True):
        fw.example_class = "read before" if was_read else "never read"
        v = given.variable(fw, old, flag=_frozen(fw))
        if was_read:
            fw.read(v)  # A lazy framework has no storage until then.
        v, expected = _in_a_row(fw, v, old, _series(fw.case, update, company))
        fw.check("it ends as in NumPy", same(fw.read(v), expected))


_FEEDBACK: dict[str, list[tuple[Part, Any]]] = {
    WHOLE.name: [(WHOLE, ...), (WHOLE, ...)],
    ROW.name: [(ROW, 0), (Part("first-row", 0), 1)],
}
"""Two updates in a row, each with the index of the variable's own elements that are its source."""


def _own_parts(case: Case) -> list[Part]:
    return [part for part in plain_part(case) if part.name in _FEEDBACK]


@law("update.from-itself", needs=["storage"], update=UPDATES, part=_own_parts)
def test_from_itself(fw: Recorder, update: Route, part: Part) -> None:
    values = ordinary(fw.case, start=2)
    v = given.variable(fw, values, flag=_frozen(fw))
    for target, origin in _FEEDBACK[part.name]:
        with fw.setup():
            source = fw.storage(v) if origin is ... else _part_of(fw, v, origin)
        if changed := updates.perform(fw, fw.attempt, update, v, target, source):
            v, values = changed, updated(values, update, target.index, values[origin])
    fw.check("it ends as in NumPy", same(fw.read(v), values))


def _keeps_its_buffer(fw: Recorder, steps: list[tuple[Route, Part]]) -> Condition:
    old = ordinary(fw.case, start=20)
    v = given.variable(fw, old, flag=_frozen(fw))
    buffer = fw.buffer_of(v)
    v, expected = _in_a_row(fw, v, old, steps)
    is_kept = identical(fw.buffer_of(v), buffer)
    fw.check("it ends as in NumPy", same(fw.read(v), expected))
    return is_kept


@law("update.storage", needs=["buffer_of"], update=_writes_and_updates, part=plain_part)
def test_storage(fw: Recorder, update: Route, part: Part) -> None:
    fw.choose("kept" if fw.sees(_keeps_its_buffer(fw, [(update, part)])) else "replaced")


@law("update.storage-in-a-row", needs=["buffer_of"], update=_writes_and_updates, part=plain_part)
def test_storage_in_a_row(fw: Recorder, update: Route, part: Part) -> None:
    if fw.sees(_keeps_its_buffer(fw, [(update, part)])):
        fw.check("the storage is kept", _keeps_its_buffer(fw, [(update, part)] * 3))


@law("update.under-ambient-mode", update=UPDATES, part=plain_part, ambient=EACH)
def test_under_ambient_mode(fw: Recorder, update: Route, part: Part, ambient: Route) -> None:
    old, new = _old_values(part), part.source()
    v, source = given.variable(fw, old), given.array(fw, new)
    with when.under(fw, ambient):
        changed = updates.perform(fw, fw.attempt, update, v, part, source)
    if changed is not None:
        expected = updated(old, update, part.index, new)
        fw.check("it ends as in NumPy", same(fw.read(changed), expected))
