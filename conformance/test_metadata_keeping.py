"""Chapter 20, second part: what keeps a variable's traits, and who shares them."""

from __future__ import annotations

import tempfile

from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Recorder,
    Ref,
    equal,
    holds,
    identical,
    law,
    same,
)

from .support import given, then, traits, when
from .support.axes import forms, other_devices, other_float, routes
from .support.compilers import first_routes
from .support.examples import ORDINARY, Sample

ENTRIES = ["set_metadata", "get_metadata"]


def _destination(case: Case) -> list[str | None]:
    """One other device for a move. A cast needs another floating dtype."""
    changes = case.axes["step"].operation.changes
    if changes == "device":
        return [*other_devices(case)[:1]]
    return [None] if changes != "dtype" or other_float(case) else []


def _after(fw: Recorder, step: Route, v: Ref, x: Sample) -> Ref | None:
    """The variable that there is after the step, or None if that is refused."""
    operation = step.operation
    if operation.name == "set_requires_grad":
        return when.call(fw, fw.attempt, step, v, flag=False)
    if operation.positional[0] != "module":
        return when.step(fw, fw.attempt, step, v, x)
    with fw.setup():
        module = fw.module({"w": v})
    if operation.name == "load":
        done = fw.attempt.via(step, module, given.arrays(fw, w=x.other))
    elif operation.name == "restore":
        with fw.setup():
            folder = fw.call(tempfile.TemporaryDirectory)
            path = fw.call(getattr, folder, "name")
            fw.save(given.module(fw, w=x.other), path)
        done = fw.attempt.via(step, module, path)
    else:
        module = done = when.step(fw, fw.attempt, step, module, x)
    return None if done is None else fw.member(module, "w")


@law(
    "metadata.stays",
    trait=traits.offered,
    kind=traits.kinds,
    step=routes(
        *("write", "set_requires_grad", "move", "cast"),
        *("load", "restore", "move_module", "cast_module"),
    ),
    other=_destination,
    x=ORDINARY,
)
def test_stays(fw: Recorder, trait: str, step: Route, x: Sample) -> None:
    v, is_in = traits.marked(fw, trait, x.values)
    result = _after(fw, step, v, x)
    if result is None or fw.sees(identical(result, v)):
        fw.check("it keeps the trait", is_in(v))


@law("metadata.materializes", needs=ENTRIES, form=forms(), x=ORDINARY)
def test_materializes(fw: Recorder, form: Route, x: Sample) -> None:
    v = given.declared(fw, form, x.shape)
    with fw.setup():
        v = given.materialize(fw, form, fw.set_metadata(v, "note", "kept"), x.shape)
    fw.check("it keeps the entry", traits.entry_is(fw, v, "note", "kept"))


@law(
    "metadata.converted",
    trait=traits.offered,
    kind=traits.kinds,
    step=routes("move", "cast", "detach"),
    other=_destination,
    x=ORDINARY,
)
def test_converted(fw: Recorder, trait: str, step: Route, x: Sample) -> None:
    v, is_in = traits.marked(fw, trait, x.values)
    result = _after(fw, step, v, x)
    if result is not None and not fw.sees(identical(result, v)):
        fw.check("the source keeps the trait", is_in(v))
    fw.choose("kept" if result is not None and fw.sees(is_in(result)) else "lost")


@law(
    "metadata.copied",
    trait=traits.offered,
    kind=traits.kinds,
    clone=routes("clone", "shallow_copy"),
    x=ORDINARY,
    **first_routes("write"),
)
def test_copied(fw: Recorder, trait: str, clone: Route, x: Sample) -> None:
    v, is_in = traits.marked(fw, trait, x.values)
    if (twin := fw.attempt.via(clone, v)) is not None:
        fw.check("the copy has the trait", is_in(twin))
        if clone.operation.name == "clone" and fw.has("write"):
            fw.attempt.write(twin, given.array(fw, x.other))
            fw.check("a deep copy has a value of its own", same(fw.read(v), x.values))
    fw.check("the original keeps it", is_in(v))


def _settings(case: Case) -> list[Route | None]:
    """Each setting for the first route of a step, and else the first."""
    if case.axes["trait"] != "setting":
        return [None]
    step = case.axes["step"]
    is_first = case.routes(step.operation.name)[:1] == [step]
    return [*case.routes("setting")[: None if is_first else 1]]


def _owners(case: Case) -> list[str]:
    return ["source", "target"] if case.axes["step"].operation.name == "load_from" else ["source"]


@law(
    "metadata.in-module",
    needs=["branch"],
    trait=traits.offered,
    step=routes("clone_module", "abstract_module", "load_from"),
    setting=_settings,
    kind=traits.kinds,
    owner=_owners,
    x=ORDINARY,
    **first_routes("array", "set_metadata", "get_metadata"),
)
def test_in_module(fw: Recorder, trait: str, step: Route, owner: str, x: Sample) -> None:
    v, is_in = traits.marked(fw, trait, x.values)
    with fw.setup():
        net, plain = fw.branch({"w": v}), fw.branch({"w": given.variable(fw, x.other)})
    if step.operation.name != "load_from":
        result = fw.attempt.via(step, net)
    else:
        target, source = (net, plain) if owner == "target" else (plain, net)
        result = fw.attempt.via(step, target, source) and target
    if owner == "source":
        fw.check("the source keeps the trait", is_in(v))
    fw.choose("kept" if result and fw.sees(is_in(fw.call(getattr, result, "w"))) else "lost")


def _entries_are(fw: Recorder, label: str, v: Ref, **entries: str | None) -> None:
    for key, value in entries.items():
        fw.check(label, traits.entry_is(fw, v, key, value))


@law("metadata.copydata", needs=ENTRIES, copydata=EACH, x=ORDINARY)
def test_copydata(fw: Recorder, copydata: Route, x: Sample) -> None:
    source = traits.annotated(fw, x.other, note="theirs", origin="source")
    v = traits.annotated(fw, x.values, note="ours", role="destination")
    with fw.setup():
        v = when.write(fw, fw, copydata, v, source) or v
    if fw.sees(traits.entry_is(fw, v, "note", "ours")):
        _entries_are(fw, "it has its own entries", v, role="destination", origin=None)
        fw.choose("own")
    else:
        _entries_are(fw, "it has the source's", v, note="theirs", origin="source", role=None)
        fw.choose("replaced")
    v = fw.set_metadata(v, "note", "later")
    _entries_are(fw, "the source keeps its own", source, note="theirs", origin="source", role=None)
    with fw.setup():
        v = when.write(fw, fw, copydata, v, v) or v
    _entries_are(fw, "a copy from itself changes nothing", v, note="later")


@law("metadata.derived", needs=[*ENTRIES, "metadata_keys"], replace=EACH, x=ORDINARY)
def test_derived(fw: Recorder, x: Sample) -> None:
    v = traits.annotated(fw, x.values, note="old", role="kept")
    keys = fw.metadata_keys(v)
    variant = fw.replace(v, given.array(fw, x.other), {"note": "new", "origin": "derived"})
    fw.check("the variant has the value", same(fw.read(variant), x.other))
    fw.check("it has the class", equal(then.class_of(fw, variant), then.class_of(fw, v)))
    _entries_are(fw, "it has the entries", variant, note="new", role="kept", origin="derived")
    no_more = "set({0}) <= set({1} + ['origin'])"
    fw.check("it has no other entry", holds(no_more, fw.metadata_keys(variant), keys))
    fw.check("the original keeps its value", same(fw.read(v), x.values))
    _entries_are(fw, "the original keeps its entries", v, note="old", role="kept", origin=None)


@law(
    "metadata.independent",
    needs=ENTRIES,
    step=routes("clone", "shallow_copy", "replace"),
    kind=EACH,
    x=ORDINARY,
)
def test_independent(fw: Recorder, step: Route, x: Sample) -> None:
    v = traits.annotated(fw, x.values, note="kept", role="kept", groups=["decay"])
    arguments = [given.array(fw, x.other), {}] if step.operation.name == "replace" else []
    twin = fw.attempt.via(step, v, *arguments)
    if twin is None or fw.sees(identical(twin, v)):
        return
    if fw.attempt.set_metadata(twin, "note", "changed") is None:
        return  # The copy is no variable, which `metadata.copied` judges.
    if fw.has("delete_metadata"):
        fw.attempt.delete_metadata(twin, "role")
    _entries_are(fw, "the original keeps its entries", v, note="kept", role="kept")
    if step.operation.name == "clone":
        lists = fw.get_metadata(twin, "groups"), fw.get_metadata(v, "groups")
        apart = holds("{0} is not {1}", *lists, difference="identity", expected="another list")
        fw.check("a deep copy shares no mutable entry", apart)
