"""Chapter 9, continued: what a checkpoint can hold."""

from __future__ import annotations

from typing import Any

import numpy as np

from varspec.protocol.adapter import FLOATS
from varspec.protocol.operations import Values
from varspec.testing import EACH, Case, Recorder, Ref, Unsupported, equal, holds, identical, law

from .support import given, labels, then
from .support.axes import can_freeze
from .support.checkpoints import files_in, have_changed, media, temporary_folder, transfer
from .support.examples import ORDINARY, SHAPES, Sample
from .support.given import MODULES
from .support.shapes import can_have, can_stack
from .support.values import edge_values, ramp

# More than ten, and in no order, since a format may know a parameter by its position or sort names.
_MANY = tuple(f"w{n}" for n in (3, 10, 1, 7, 0, 11, 5, 2, 9, 4, 8, 6))


def _many(fw: Recorder, values: dict[str, Values]) -> Ref:
    """A module in which every third parameter is frozen, if any can be."""
    members = {
        key: given.variable(fw, each, flag=False if can_freeze(fw.case) and n % 3 == 1 else None)
        for n, (key, each) in enumerate(values.items())
    }
    with fw.setup():
        module: Ref = fw.module(members)
    return module


def _frozen_since(case: Case) -> list[str | None]:
    """Which module has had a parameter frozen since it was built."""
    return [None, "saved", "loaded"] if case.has("set_requires_grad") else [None]


@law("load.many", needs=MODULES, through=media, frozen=_frozen_since, x=ORDINARY)
def test_many(fw: Recorder, through: str, frozen: str | None, x: Sample) -> None:
    values = {key: x.values + n / 16 for n, key in enumerate(_MANY)}
    saved, loaded = _many(fw, values), _many(fw, dict.fromkeys(_MANY, x.other))
    with fw.setup():
        if frozen is not None:
            fw.set_requires_grad(fw.member(saved if frozen == "saved" else loaded, _MANY[0]), False)
        asked = _MANY[:3] if fw.has("requires_grad") else ()
        flags = {key: fw.requires_grad(fw.member(loaded, key)) for key in asked}
    transfer(fw, through, saved, loaded)
    then.members_are(fw, "each parameter gets its own values", loaded, **values)
    for key, flag in flags.items():
        fw.check("each keeps its flag", equal(fw.requires_grad(fw.member(loaded, key)), flag))


def _contents(case: Case) -> list[str]:
    shapes = [x.label for x in SHAPES.fixed(case) if x.label in ("0-d", "empty", "non-contiguous")]
    # A part of a lossy array is rounded with the whole, and not as it would be alone.
    views = ["views"] if can_stack(case) and not case.backend.storage.lossy else []
    return [*case.dtypes, *dict.fromkeys(shapes), "tie", *views]


def _item(array: Any, index: int) -> Any:
    return array[index, ...]


def _members(fw: Recorder, content: str, start: int) -> tuple[dict[str, Ref], dict[str, Values]]:
    """Parameters with such content, and their values."""
    shape = fw.case.backend.ordinary_shape
    if content == "tie":
        values = ramp(shape, start=start)
        return dict.fromkeys("ab", given.variable(fw, values)), dict.fromkeys("ab", values)
    if content == "views":
        values = ramp((2, *shape), start=start)
        base = given.array(fw, values)
        views = {key: fw.attempt.call(_item, base, n) for n, key in enumerate("ab")}
        if None in views.values():
            raise Unsupported("its arrays cannot be sliced")
        members = {key: given.holding(fw, view) for key, view in views.items()}
        return members, {"a": values[0], "b": values[1]}
    dtype = content if content in fw.case.dtypes else "float32"
    values = ramp({"0-d": (), "empty": (0, 2)}.get(content, shape), dtype, start)
    values = np.asfortranarray(values) if content == "non-contiguous" else values
    return {"a": given.variable(fw, values, dtype=dtype)}, {"a": values}


@law("load.format", needs=["restore", *MODULES], save=EACH, content=_contents)
def test_format(fw: Recorder, content: str) -> None:
    members, values = _members(fw, content, start=1)
    with fw.setup():
        saved, fresh = fw.module(members), fw.module(_members(fw, content, start=20)[0])
    if content == "tie" and any(then.value(fw, fw.member(saved, key)) is None for key in values):
        raise Unsupported("its modules hold a variable under one key only")
    with temporary_folder(fw) as folder:
        is_accepted = fw.attempt.save(saved, folder) is not None
        if is_accepted and content == "tie":
            is_accepted = fw.attempt.restore(fresh, folder) is not None
        elif is_accepted:
            fw.restore(fresh, folder)
        if is_accepted:
            then.members_are(fw, "what was saved comes back", fresh, **values)
    then.members_are(fw, "saving changes nothing", saved, **values)
    fw.choose("held" if is_accepted else "refused")


def _assorted(case: Case) -> dict[str, Values]:
    """The examples that other laws take one by one, since a rebuild may be slow."""
    ordinary = ramp(case.backend.ordinary_shape, case.dtype)
    values = {"ordinary": ordinary, "strided": np.asfortranarray(ordinary)}
    if can_have(case, ()):
        values["scalar"] = ramp((), case.dtype)
    for n, edges in enumerate(() if case.backend.storage.lossy else edge_values(case.dtype)):
        values[f"edges{n}"] = np.resize(np.array(edges, ordinary.dtype), ordinary.shape)
    return values


@law("load.rebuilt", needs=MODULES, rebuild=EACH, dtype=EACH)
def test_rebuilt(fw: Recorder) -> None:
    values = _assorted(fw.case)
    flagged = fw.has("requires_grad") and can_freeze(fw.case) and fw.case.dtype in FLOATS
    members = {
        key: given.variable(fw, each, flag=False if flagged and key == "strided" else None)
        for key, each in values.items()
    }
    # A format may store a parameter in another way if it has attributes.
    fw.attempt.call(labels.set_note, fw.unwrap(members["ordinary"]))
    with fw.setup():
        module = fw.module(members)
    with temporary_folder(fw) as folder:
        rebuilt = fw.rebuild(module, folder)
    then.members_are(fw, "the values come back bit for bit", rebuilt, **values)
    then.members_are(fw, "saving changes nothing", module, ordinary=values["ordinary"])
    for key in ("ordinary", "strided"):
        old, new = fw.member(module, key), fw.member(rebuilt, key)
        for fact in filter(fw.has, ("dtype", "requires_grad", "is_parameter")):
            fw.check("each is what it was", equal(getattr(fw, fact)(new), getattr(fw, fact)(old)))
        is_new = holds("{0} is not {1}", fw.unwrap(new), fw.unwrap(old), difference="identity")
        fw.check("the parameters are new", is_new)
    if fw.has("write") and fw.case.dtype == "float32":
        _write_leaves_the_files(fw, values["ordinary"])


def _write_leaves_the_files(fw: Recorder, values: Values) -> None:
    with temporary_folder(fw) as folder:
        with fw.setup():
            v = fw.member(fw.rebuild(given.module(fw, w=values), folder), "w")
            before = fw.call(files_in, folder)
            fw.read(fw.via(fw.case.routes("write")[0], v, given.array(fw, values + 1)))
        has_changed = fw.observe(have_changed, folder, before)
    fw.check("a write to one leaves the files", equal(has_changed, False))


@law("load.rebuilt-ties", needs=MODULES, rebuild=EACH, x=ORDINARY)
def test_rebuilt_ties(fw: Recorder, x: Sample) -> None:
    v, twin = given.variable(fw, x.values), given.variable(fw, x.values)
    with fw.setup(), temporary_folder(fw) as folder:
        rebuilt = fw.rebuild(fw.module({"a": v, "b": v, "c": twin}), folder)
    a, b, c = (fw.unwrap(fw.member(rebuilt, key)) for key in "abc")
    fw.check("tied parameters stay one", identical(a, b))
    fw.check("equal ones stay two", holds("{0} is not {1}", a, c, difference="identity"))
