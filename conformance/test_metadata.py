"""Chapter 20, first part: a variable's entries, settings, class and path, and printing it."""

from __future__ import annotations

from typing import Any

from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Condition,
    Recorder,
    Ref,
    Seen,
    absent,
    either,
    equal,
    holds,
    law,
    pairing,
    same,
)

from .support import given, then, traits, when
from .support.axes import routes
from .support.examples import ORDINARY, Sample

NONSENSE = "no/such value"


def _delete_attribute(v: Any) -> None:
    del v.priority


def _has_entries(fw: Recorder, v: Ref, entries: dict[str, Any], others: Seen) -> None:
    for key in ("note", "priority"):
        fw.check("it has what was last set", traits.entry_is(fw, v, key, entries.get(key)))
    listed = holds(
        "sorted({0}) == sorted({1} + {2})", fw.metadata_keys(v), others, list(entries), expected=""
    )
    fw.check("it lists its entries", listed)


@law("metadata.entries", needs=["get_metadata", "metadata_keys"], set_metadata=EACH, x=ORDINARY)
def test_entries(fw: Recorder, x: Sample) -> None:
    v, bystander = given.variable(fw, x.values), given.variable(fw, x.values)
    others, entries = fw.metadata_keys(v), dict[str, Any]()
    # An entry of 0 is there, though it is false.
    for key, value in (("note", "first"), ("priority", 0), ("note", "second")):
        v, entries[key] = fw.set_metadata(v, key, value), value
        _has_entries(fw, v, entries, others)
    fw.check("another variable has none", absent(fw.get_metadata(bystander, "note")))
    if fw.has("delete_metadata"):
        v = fw.delete_metadata(v, "note")
        del entries["note"]
        _has_entries(fw, v, entries, others)
    if fw.attempt.call(_delete_attribute, fw.unwrap(v)) is not None:
        del entries["priority"]
    _has_entries(fw, v, entries, others)
    fw.check("the value stays", same(fw.read(v), x.values))


@law("metadata.structure", needs=["set_metadata"], structure=EACH, x=ORDINARY)
def test_structure(fw: Recorder, x: Sample) -> None:
    first = fw.structure(traits.annotated(fw, x.values, note="kept", role="weight"))
    same_entries = fw.structure(traits.annotated(fw, x.other, role="weight", note="kept"))
    other_entries = fw.structure(traits.annotated(fw, x.values, note="kept", role="bias"))
    fw.check("the order of entries is no part of it", holds("{0} == {1}", same_entries, first))
    differs = holds("{0} != {1}", other_entries, first, expected="another structure")
    fw.check("their values are a part of it", differs)


def _ways_to_configure(case: Case) -> list[Route]:
    setting = case.axes["setting"]
    return [way for way in routes("configured")(case) if pairing.fits(case.backend, way, setting)]


@law("metadata.setting", setting=EACH, configured=_ways_to_configure, kind=traits.kinds, x=ORDINARY)
def test_setting(fw: Recorder, setting: Route, x: Sample) -> None:
    values = fw.setting()
    for index in range(len(values.value)):
        value = then.item(fw, values, index)
        v = fw.configured(given.array(fw, x.values), setting.name, value)
        fw.check("it has the setting", traits.setting_is(fw, v, value))
        fw.check("it has the array", same(fw.read(v), x.values))
        usual = fw.get_setting(given.variable(fw, x.values), setting.name)
        fw.check("the next variable does not have it", _differs(usual, value))


def _differs(found: Ref, value: Ref) -> Condition:
    return holds("{0} != {1}", found, value, difference="setting", expected="another value")


@law(
    "metadata.setting-change",
    setting=EACH,
    kind=traits.kinds,
    change=routes("set_metadata", "delete_metadata"),
    x=ORDINARY,
)
def test_setting_change(fw: Recorder, setting: Route, change: Route, x: Sample) -> None:
    key, deletes = setting.name, change.operation.name == "delete_metadata"
    v = traits.marked(fw, "setting", x.values).v if deletes else given.variable(fw, x.values)
    before, value = fw.get_setting(v, key), then.item(fw, fw.setting(), 0)
    changed = fw.attempt.via(change, v, key, *([] if deletes else [value]))
    if changed is None:
        fw.check("a refusal changes nothing", traits.setting_is(fw, v, before))
    elif deletes:
        fw.check("the setting is gone", _differs(fw.get_setting(changed, key), value))
    else:
        fw.check("it has the new value", traits.setting_is(fw, changed, value))
    fw.choose("refused" if changed is None else "accepted")


def _moments(case: Case) -> list[str]:
    return ["at-first", *["later"] * case.has("set_metadata")]


@law("metadata.invalid-setting", setting=EACH, kind=traits.kinds, moment=_moments, x=ORDINARY)
def test_invalid_setting(fw: Recorder, setting: Route, moment: str, x: Sample) -> None:
    if moment == "at-first":
        result = fw.attempt.configured(given.array(fw, x.values), setting.name, NONSENSE)
    else:
        v, is_in = traits.marked(fw, "setting", x.values)
        if (result := fw.attempt.set_metadata(v, setting.name, NONSENSE)) is None:
            fw.check("a refusal changes nothing", is_in(v))
    fw.choose("refused" if result is None else "accepted")


INVALID_SHAPES = {"negative": (-2, 3), "unknown": (None, 3), "none": None}


@law("metadata.invalid-shape", sized=EACH, shape=tuple(INVALID_SHAPES))
def test_invalid_shape(fw: Recorder, shape: str) -> None:
    v = fw.attempt.sized(INVALID_SHAPES[shape])
    reported = None if v is None else fw.attempt.shape(v)
    # Only a possible shape is read, since allocating another may end the process.
    possible = "{0} is not None and all(type(n) is int and n >= 0 for n in {0})"
    if reported is not None and fw.sees(holds(possible, reported)):
        with fw.expecting("it has the shape that it reports"):
            then.metadata_fits(fw, v)
    fw.choose("refused" if v is None else "accepted")


@law("metadata.subclass", subclassed=EACH, x=ORDINARY)
def test_subclass(fw: Recorder, x: Sample) -> None:
    v, usual = fw.subclassed(given.array(fw, x.values)), given.variable(fw, x.other)
    classes = then.class_of(fw, v), then.class_of(fw, usual)
    fw.check("it has its own class", holds("{0} != {1}", *classes, expected="another class"))
    fw.check("it holds its value", same(fw.read(v), x.values))
    then.attribute_is(fw, "it is a parameter", v, "is_parameter", True)
    then.attribute_is(fw, "it has the flag", v, "requires_grad", True)
    if fw.has("subclassed(requires_grad)"):
        frozen = fw.subclassed(given.array(fw, x.values), requires_grad=False)
        then.attribute_is(fw, "it has the flag", frozen, "requires_grad", False)
    if (copydata := fw.case.route("copydata")) is not None:
        copied = when.write(fw, fw.attempt, copydata, usual, v)
        expected = x.other if copied is None else x.values
        fw.check("a copy from it is whole or refused", same(fw.read(usual), expected))
        fw.check("a copy from it changes no class", equal(then.class_of(fw, usual), classes[1]))
    if fw.has("module", "keys"):
        fw.check("a module registers it", holds("len({0}) == 1", fw.keys(fw.module({"w": v}))))
    if (write := fw.case.route("write")) is not None:
        fw.check("it takes a write", same(fw.read(when.overwrite(fw, write, v, x.other)), x.other))


def _names_in(path: str | None, names: list[str]) -> list[str]:
    words = "".join(c if c.isalpha() else " " for c in path or "").split()
    return [word for word in words if word in names]


def _path_is(fw: Recorder, path: Seen, names: list[str], among: list[str]) -> None:
    """The separator is the framework's own, as is any suffix or further word."""
    fw.check("the path has the names in order", equal(fw.observe(_names_in, path, among), names))


@law("metadata.path", needs=["path_of"], name_scope=EACH, x=ORDINARY)
def test_path(fw: Recorder, x: Sample) -> None:
    made = []

    def make(*scopes: str) -> None:
        made.append((given.variable(fw, x.values, name="w"), [*scopes, "w"]))

    with fw.inside(fw.name_scope("outer")):
        with fw.inside(fw.name_scope("inner")):
            make("outer", "inner")
        make("outer")
        with fw.inside(fw.name_scope("outer")):
            make("outer", "outer")
    make()
    for v, names in made:
        _path_is(fw, fw.path_of(v), names, among=["outer", "inner", "w"])


def _nth(paths: list[str], index: int) -> str:
    return paths[index]


@law("metadata.module-path", nested_paths=EACH)
def test_module_path(fw: Recorder) -> None:
    names = ["outer", "inner", "last"]
    paths = fw.nested_paths(names)
    fw.check("there are two distinct paths", holds("len(set({0})) == 2", paths, expected=2))
    for index in range(len(paths.value)):
        _path_is(fw, fw.observe(_nth, paths, index), names, among=names)


@law("metadata.default-name", needs=["path_of"], x=ORDINARY)
def test_default_name(fw: Recorder, x: Sample) -> None:
    first, second = (fw.path_of(given.variable(fw, x.values)) for _ in range(2))
    distinct = holds("{0} != {1}", first, second, difference="path", expected="another path")
    fw.check("they have no path or distinct ones", either(absent(first), distinct))


def _states(case: Case) -> list[str]:
    needs = {"precision": "precision", "slot": "slot", "freed": "free_storage"}
    return [*traits.offered(case), *(state for state, need in needs.items() if case.has(need))]


def _prints(fw: Recorder, v: Ref) -> None:
    then.prints(fw, v)
    if fw.has("display"):
        with fw.expecting("it can be displayed"):
            fw.check("it can be displayed", holds("{0} != ''", fw.display(v), expected="a text"))


@law("metadata.repr", trait=_states, kind=traits.kinds, x=ORDINARY)
def test_repr(fw: Recorder, trait: str, x: Sample) -> None:
    if trait in ("slot", "freed"):
        with fw.setup():
            v = (
                fw.slot(x.shape)
                if trait == "slot"
                else fw.free_storage(given.variable(fw, x.values))
            )
        _prints(fw, v)
        return
    if trait == "precision":
        v = given.variable(fw, x.values)
        with fw.inside(fw.precision("float16")):
            _prints(fw, v)
    else:
        v, is_in = traits.marked(fw, trait, x.values)
        _prints(fw, v)
        fw.check("it keeps its trait", is_in(v))
    fw.check("it keeps its value", same(fw.read(v), x.values))
