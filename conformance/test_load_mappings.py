"""Chapter 9, continued: what a module and the mapping of its values have to do with each other."""

from __future__ import annotations

from typing import Any

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import EACH, Case, Recorder, Ref, Seen, equal, holds, law, same

from .support import given, then
from .support.examples import ORDINARY, Sample
from .support.given import MODULES
from .support.values import ramp

# Each odd name extends a name that matches, or is the start of one.
_MISSING, _UNEXPECTED = ["a", "abc"], ["abcd", "b", "bb_"]


@law("load.partial", needs=MODULES, load=EACH, keys=("missing", "unexpected", "both"), x=ORDINARY)
def test_partial(fw: Recorder, keys: str, x: Sample) -> None:
    missing = [] if keys == "unexpected" else _MISSING
    unexpected = [] if keys == "missing" else _UNEXPECTED
    matching, blank = {"ab": x.values, "bb": x.other}, ramp(x.shape, start=40)
    module = given.module(fw, **dict.fromkeys(sorted([*matching, *missing]), blank))
    entries = dict.fromkeys(unexpected, ramp(x.shape, start=60)) | matching
    reported = fw.attempt.load(module, given.arrays(fw, **entries))
    then.members_are(fw, "a parameter with no entry stays", module, **dict.fromkeys(missing, blank))
    if reported is not None:
        then.members_are(fw, "the keys that match are loaded", module, **matching)
        legal = [[], missing, unexpected, sorted(missing + unexpected)]
        is_exact = holds("sorted({0}) in {1}", reported, legal, difference="keys")
        fw.check("it reports all the keys of a kind or none, and no other", is_exact)


def _places(case: Case) -> list[str]:
    return ["attribute", *(kind for kind in ("list", "dict") if case.has(f"module_{kind}"))]


def _net(fw: Recorder, place: str, weights: list[Values]) -> tuple[Ref, list[Ref]]:
    """A module with a submodule for each weight, and those submodules."""
    with fw.setup():
        blocks = [fw.branch({"w": given.variable(fw, values)}) for values in weights]
        members = dict(zip("abc", blocks, strict=False))
        if place != "attribute":
            members = {
                "blocks": fw.module_list(blocks) if place == "list" else fw.module_dict(members)
            }
        return fw.branch(members), blocks


def _weight(block: Any) -> Any:
    return block.w


@law(
    "load.lenient",
    needs=["branch"],
    load_matching=EACH,
    place=_places,
    larger=("source", "module"),
    x=ORDINARY,
)
def test_lenient(fw: Recorder, place: str, larger: str, x: Sample) -> None:
    entries = [x.values + n / 4 for n in range(3 if larger == "source" else 2)]
    source, _ = _net(fw, place, entries)
    module, blocks = _net(fw, place, [x.other] * (3 if larger == "module" else 2))
    fw.load_matching(module, source)
    for block, values in zip(blocks, [*entries[:2], x.other], strict=False):
        held = fw.read(fw.call(_weight, block))
        fw.check("each parameter has its entry, or stays if there is none", same(held, values))


def _entries(mapping: Any) -> Any:
    return list(mapping.items())


def _has_entries(mapping: Any, entries: Any) -> bool:
    now = list(mapping.items())
    return [(key, id(each)) for key, each in now] == [(key, id(each)) for key, each in entries]


def _is_same(a: Any, b: Any) -> bool:
    return a is b


def _loaded(fw: Recorder, load: Route, mapping: Ref, x: Sample) -> tuple[Ref, Seen]:
    """A module that has loaded the mapping, and whether it has kept its parameter."""
    module = given.module(fw, w=x.other)
    held = fw.unwrap(fw.member(module, "w"))
    fw.via(load, module, mapping)
    return module, fw.observe(_is_same, fw.unwrap(fw.member(module, "w")), held)


def _usual_load(fw: Recorder) -> Route:
    """The first route that takes what the case's route of `state` gives."""
    loads = fw.case.routes("load")
    return next((load for load in loads if load.name == fw.case.require("state").name), loads[0])


@law("load.leaves-mapping", needs=["state", *MODULES], load=EACH, x=ORDINARY)
def test_leaves_mapping(fw: Recorder, load: Route, x: Sample) -> None:
    saved, usual = given.module(fw, w=x.values), _usual_load(fw)
    with fw.setup():
        _, expected = _loaded(fw, usual, fw.state(saved), x)
        mapping = fw.state(saved)
        entries = fw.call(_entries, mapping)
        _loaded(fw, load, mapping, x)
    fw.check("it has the same entries", equal(fw.observe(_has_entries, mapping, entries), True))
    module, observed = _loaded(fw, usual, mapping, x)
    then.members_are(fw, "it loads as a new one does", module, w=x.values)
    fw.check("it loads as a new one does", equal(observed, expected))


@law("load.entry-aliasing", needs=["fill_array", *MODULES], load=EACH, x=ORDINARY)
def test_entry_aliasing(fw: Recorder, x: Sample) -> None:
    module, entry = given.module(fw, w=x.other), given.array(fw, x.values)
    with fw.setup():
        fw.load(module, {"w": entry})
        fw.fill_array(entry, 99)
    fw.choose(then.sharing(fw, fw.member(module, "w"), x.values))


def _changes(case: Case) -> list[str]:
    return list(filter(case.has, ("load", "write")))


@law("load.state-aliasing", needs=["load", *MODULES], state=EACH, change=_changes, x=ORDINARY)
def test_state_aliasing(fw: Recorder, change: str, x: Sample) -> None:
    module, fresh = given.module(fw, w=x.values), given.module(fw, w=ramp(x.shape, start=40))
    with fw.setup():
        mapping = fw.state(module)
        if change == "load":
            fw.load(module, fw.state(given.module(fw, w=x.other)))
        else:
            fw.write(fw.member(module, "w"), given.array(fw, x.other))
        fw.load(fresh, mapping)
    values = fw.read(fw.member(fresh, "w"))
    if fw.sees(same(values, x.other)):
        fw.choose("follows")
    else:
        fw.check("it has the old values or the new", same(values, x.values))
        fw.choose("snapshot")
