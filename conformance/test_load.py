"""Chapter 9: loading and compatibility."""

from __future__ import annotations

from typing import Any

import numpy as np

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Recorder,
    Ref,
    Since,
    close,
    either,
    equal,
    holds,
    identical,
    law,
    same,
    some,
)

from .support import given, mismatches, then
from .support.axes import also_frozen, flags
from .support.checkpoints import attempt_restore
from .support.examples import ORDINARY, SHAPES, VALUES, Sample
from .support.given import MODULES
from .support.mismatches import DTYPE, NONE, PAST_FLOAT32, SHAPE, Mismatch
from .support.shapes import misfit_shape, taller
from .support.values import ramp


@law("load.stores", needs=MODULES, load=EACH, device=EACH, dtype=EACH, flag=also_frozen, x=VALUES)
def test_stores(fw: Recorder, x: Sample) -> None:
    module = given.module(fw, a=x.other, b=x.values)
    fw.check(
        "no key is reported", equal(fw.load(module, given.arrays(fw, b=x.other, a=x.values)), [])
    )
    then.members_are(fw, "each parameter holds its own entry", module, a=x.values, b=x.other)


def _loads(case: Case) -> list[Route | Since]:
    """Each way to load a mapping, and each way to load a file."""
    restores = case.routes("restore") if case.has("save") else []
    return [*case.backend.routes.get("load", ()), *(Since("1.1", route) for route in restores)]


def _outcome_of_file(
    fw: Recorder, restore: Route, module: Ref, mismatch: Mismatch, x: Sample
) -> str:
    entry = given.variable(fw, mismatch.source_values(x), dtype=mismatch.source_dtype, name="w")
    with fw.setup():
        saved = fw.module({"w": entry})
    is_accepted = attempt_restore(fw, restore, saved, module)
    values = fw.read(fw.member(module, "w"))
    if not is_accepted:
        fw.check("what is not loaded stays", same(values, mismatch.target_values(x)))
        return "refused"
    if fw.sees(same(values, mismatch.target_values(x))):
        return "skipped"
    return mismatch.reading_of(fw, values, x)


def _outcome(fw: Recorder, load: Route, mismatch: Mismatch, x: Sample) -> str:
    with fw.setup():
        module = fw.module({"w": mismatch.target(fw, x)})
    if load.operation.name == "restore":
        return _outcome_of_file(fw, load, module, mismatch, x)
    reported = fw.attempt.load(module, {"w": mismatch.source(fw, load, x)})
    values = fw.read(fw.member(module, "w"))
    if reported is None or fw.sees(holds("'w' in {0}", reported)):
        fw.check("what is not loaded stays", same(values, mismatch.target_values(x)))
        return "refused" if reported is None else "skipped"
    return mismatch.reading_of(fw, values, x)


@law("load.other-shape", needs=MODULES, load=_loads, mismatch=mismatches.among(*SHAPE), x=ORDINARY)
def test_other_shape(fw: Recorder, load: Route, mismatch: Mismatch, x: Sample) -> None:
    if option := _outcome(fw, load, mismatch, x):
        fw.choose(option)


@law("load.other-dtype", needs=MODULES, load=_loads, mismatch=mismatches.among(*DTYPE), x=ORDINARY)
def test_other_dtype(fw: Recorder, load: Route, mismatch: Mismatch, x: Sample) -> None:
    if option := _outcome(fw, load, mismatch, x):
        fw.choose(option)


@law(
    "load.loses-nothing",
    needs=MODULES,
    load=_loads,
    mismatch=mismatches.among(*SHAPE, *DTYPE, PAST_FLOAT32),
    x=ORDINARY,
)
def test_loses_nothing(fw: Recorder, load: Route, mismatch: Mismatch, x: Sample) -> None:
    _outcome(fw, load, mismatch, x)


_ODD_KEYS = {"missing": "b", "unexpected": "b", "unexpected-child": "b.c"}


@law("load.keys", needs=MODULES, load=EACH, key=tuple(_ODD_KEYS), x=ORDINARY)
def test_keys(fw: Recorder, key: str, x: Sample) -> None:
    members = ("a", "b") if key == "missing" else ("a",)
    entries = ("a",) if key == "missing" else ("a", _ODD_KEYS[key])
    module = given.module(fw, **dict.fromkeys(members, x.other))
    reported = fw.attempt.load(module, given.arrays(fw, **dict.fromkeys(entries, x.values)))
    if key == "missing":
        then.members_are(fw, "a parameter with no entry stays", module, b=x.other)
    if reported is None:
        fw.choose("refused")
    else:
        then.members_are(fw, "the keys that match are loaded", module, a=x.values)
        fw.choose(
            "reported" if fw.sees(holds("{1} in {0}", reported, _ODD_KEYS[key])) else "ignored"
        )


@law("load.fills-slot", needs=MODULES, slot=EACH, load=EACH, device=EACH, x=SHAPES)
def test_fills_slot(fw: Recorder, x: Sample) -> None:
    v = fw.slot(x.shape)
    fw.check("a slot reports its shape and dtype", equal(fw.shape(v), x.shape))
    fw.check("a slot reports its shape and dtype", equal(fw.dtype(v), x.dtype))
    fw.load(module := fw.module({"w": v}), given.arrays(fw, w=x.values))
    then.members_are(fw, "it holds what was loaded", module, w=x.values)
    then.metadata_fits(fw, fw.member(module, "w"))


def _entry(fw: Recorder, values: Values) -> Ref:
    """An array for an open slot, which names no device."""
    return given.array(fw, values, device=given.default_device(fw))


def _open_slot(fw: Recorder) -> tuple[Ref, str]:
    with fw.setup():
        module = fw.open_slot()
        return module, fw.keys(module).value[0]


@law("load.open-slot", needs=["open_slot", "keys", "member"], load=EACH, x=SHAPES)
def test_open_slot(fw: Recorder, x: Sample) -> None:
    module, key = _open_slot(fw)
    fw.load(module, {key: _entry(fw, x.values)})
    then.members_are(fw, "it takes any shape", module, **{key: x.values})
    then.metadata_fits(fw, fw.member(module, key))


@law(
    "load.open-slot-entry",
    needs=["open_slot", "keys", "member", "fill_array"],
    load=EACH,
    dtype=some("float32", "float64"),
    x=ORDINARY,
)
def test_open_slot_entry(fw: Recorder, x: Sample) -> None:
    module, key = _open_slot(fw)
    entry = _entry(fw, x.values)
    if (
        fw.attempt.load(module, {key: entry}) is None
        or then.value(fw, fw.member(module, key)) is None
    ):
        fw.choose("refused")
        return
    with fw.setup():
        fw.fill_array(entry, 99)
    values = fw.read(fw.member(module, key))
    if fw.sees(close(values, np.full(x.shape, 99))):
        fw.choose("aliases")
        return
    fw.check("it shares all of the entry or none", close(values, x.values))
    fw.choose("copies" if fw.sees(same(values, x.values)) else "casts")


@law("load.open-slot-again", needs=["open_slot", "keys", "member"], load=EACH, x=ORDINARY)
def test_open_slot_again(fw: Recorder, x: Sample) -> None:
    module, key = _open_slot(fw)
    larger = ramp(taller(fw.case, x.shape), start=20)
    with fw.setup():
        fw.load(module, {key: _entry(fw, x.values)})
    fw.attempt.load(module, {key: _entry(fw, larger)})
    values = fw.read(fw.member(module, key))
    if fw.sees(same(values, larger)):
        fw.choose("open")
    else:
        fw.check("it holds the first value or the second", same(values, x.values))
        fw.choose("fixed")


def _targets(case: Case) -> list[str]:
    return ["full", *filter(case.has, ["slot"])]


@law(
    "load.check-agrees",
    needs=["compatible", "load", *MODULES],
    target=_targets,
    x=ORDINARY,
    **mismatches.axes(NONE, *SHAPE, *DTYPE, mismatches.DEVICE),
)
def test_check_agrees(fw: Recorder, target: str, mismatch: Mismatch, x: Sample) -> None:
    load = fw.case.routes("load")[0]
    with fw.setup():
        shape, dtype = mismatch.target_shape(x.shape), mismatch.target_dtype
        v = fw.slot(shape, dtype=dtype) if target == "slot" else mismatch.target(fw, x)
        module, source = fw.module({"w": v}), mismatch.source(fw, load, x)
    said = fw.compatible(v, source)
    reported = fw.attempt.load(module, {"w": source})
    loaded = reported is not None and fw.sees(equal(reported, []))
    fw.check("the check says what the load does", equal(said, loaded))


def _valueless(case: Case) -> list[Route]:
    return [*case.routes("slot"), *case.routes("sized")]


@law("load.check-is-free", needs=["compatible", "is_lazy"], form=_valueless, x=ORDINARY)
def test_check_is_free(fw: Recorder, form: Route, x: Sample) -> None:
    with fw.setup():
        v, array = fw.via(form, x.shape), given.array(fw, x.values)
    before = then.state(fw, v)
    fw.compatible(v, array)
    then.unchanged(fw, "the check materialises nothing", v, before)


def _copy(mapping: dict[str, Any]) -> dict[str, Any]:
    return dict(mapping)


def _key_list(mapping: dict[str, Any]) -> list[str]:
    return list(mapping)


@law("load.keeps-parameter", needs=["keys", *MODULES], load=EACH, flag=flags, x=ORDINARY)
def test_keeps_parameter(fw: Recorder, flag: bool | None, x: Sample) -> None:
    with fw.setup():
        module = fw.module({"w": given.variable(fw, x.other, flag=flag)})
        keys, arrays = fw.keys(module), given.arrays(fw, w=x.values)
        asked = filter(fw.has, ("is_parameter", "requires_grad"))
        before = {name: getattr(fw, name)(fw.member(module, "w")) for name in asked}
        fw.load(module, mapping := fw.call(_copy, arrays))
    fw.check("it is still registered", equal(fw.keys(module), keys))
    then.unchanged(fw, "it is still a parameter, with its flag", fw.member(module, "w"), before)
    fw.check("the mapping stays as it was", equal(fw.observe(_key_list, mapping), ["w"]))
    if fw.has("to_numpy"):
        fw.check("the mapping stays as it was", same(fw.to_numpy(arrays["w"]), x.values))


@law("load.same-object", needs=MODULES, load=EACH, x=ORDINARY)
def test_same_object(fw: Recorder, x: Sample) -> None:
    module = given.module(fw, w=x.other)
    held = fw.unwrap(fw.member(module, "w"))
    fw.load(module, given.arrays(fw, w=x.values))
    label = "the same object or a new one has the entry"
    fw.check(label, close(fw.read(fw.member(module, "w")), x.values))
    fw.choose("yes" if fw.sees(identical(fw.unwrap(fw.member(module, "w")), held)) else "no")


@law("load.ties", needs=MODULES, load=EACH, x=ORDINARY)
def test_ties(fw: Recorder, x: Sample) -> None:
    v, array = given.variable(fw, x.other), given.array(fw, x.values)
    with fw.setup():
        module = fw.module({"a": v, "b": v})
        saved = fw.state(module) if fw.has("state") else {"a": array, "b": array}
        fw.load(module, saved)
    a, b = (fw.unwrap(fw.member(module, key)) for key in "ab")
    fw.check("tied parameters stay one", identical(a, b))


def _both(a: Values, b: Values) -> Any:
    return np.stack([a, b])


@law("load.tie-conflict", needs=MODULES, load=EACH, x=ORDINARY)
def test_tie_conflict(fw: Recorder, x: Sample) -> None:
    v = given.variable(fw, ramp(x.shape, start=40))
    with fw.setup():
        module = fw.module({"a": v, "b": v})
    if fw.attempt.load(module, given.arrays(fw, a=x.values, b=x.other)) is None:
        fw.choose("refused")
        return
    for key in "ab":
        values = fw.read(fw.member(module, key))
        fw.check("it has one of the entries", either(same(values, x.values), same(values, x.other)))
    fw.choose("accepted")


@law(
    "load.all-or-nothing",
    needs=MODULES,
    load=EACH,
    fault=("shape", "missing-key", "unexpected-key"),
    x=ORDINARY,
)
def test_all_or_nothing(fw: Recorder, fault: str, x: Sample) -> None:
    # A module may keep its parameters in a set. So that the verdict and the reproducer do not
    # depend on the hash seed, each key takes the fault in turn and one check covers both.
    module = given.module(fw, a=x.other, b=x.other)
    for sound, faulty in ("ab", "ba"):
        entries = {
            "shape": {sound: x.values, faulty: ramp(misfit_shape(fw.case, (29,)))},
            "missing-key": {sound: x.values},
            "unexpected-key": {sound: x.values, faulty: x.values, "c": x.values},
        }[fault]
        if fw.attempt.load(module, given.arrays(fw, **entries)) is not None:
            return
    held = fw.observe(_both, *(fw.read(fw.member(module, key)) for key in "ab"))
    fw.check("a refused load changes no parameter", same(held, _both(x.other, x.other)))
