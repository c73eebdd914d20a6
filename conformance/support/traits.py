"""A variable's traits: its class, entries, settings and path."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import Case, Condition, Recorder, Ref, equal, holds

from . import given, then


class Marked(NamedTuple):
    """A variable with one trait."""

    v: Ref
    is_in: Callable[[Ref], Condition]
    """Whether a variable has that trait."""


def offered(case: Case) -> list[str]:
    """An axis: the traits that the adapter can give a variable."""
    return [trait for trait, (need, _) in _TRAITS.items() if need in case.backend.routes]


def kinds(case: Case) -> list[Route | None]:
    """An axis: the usual kind of variable, unless the case's setting is only for a plain one."""
    if "setting" not in case.axes and case.axes.get("trait") != "setting":
        return [None]
    setting = case.axes.get("setting") or case.backend.routes["setting"][0]
    return [case.backend.routes[setting.kind][0] if setting.kind else None]


def marked(fw: Recorder, trait: str, values: Values) -> Marked:
    with fw.setup():
        return _TRAITS[trait][1](fw, values)


def annotated(fw: Recorder, values: Values, **entries: Any) -> Ref:
    v = given.variable(fw, values)
    with fw.setup():
        for key, value in entries.items():
            v = fw.set_metadata(v, key, value)
    return v


def entry_is(fw: Recorder, v: Ref, key: str, expected: Any) -> Condition:
    return _is(fw.get_metadata(v, key), expected, "entry")


def setting_is(fw: Recorder, v: Ref, expected: Ref) -> Condition:
    return _is(fw.get_setting(v, setting_key(fw)), expected, "setting")


def setting_key(fw: Recorder) -> str:
    return fw.case.require("setting").name


def _is(found: Ref, expected: Any, what: str) -> Condition:
    return holds("{0} == {1}", found, expected, difference=what if found.value else "absent")


def _of_a_subclass(fw: Recorder, values: Values) -> Marked:
    v = fw.subclassed(given.array(fw, values))
    name = then.class_of(fw, v)
    return Marked(v, lambda other: equal(then.class_of(fw, other), name))


def _with_an_entry(fw: Recorder, values: Values) -> Marked:
    v = annotated(fw, values, note="kept")
    return Marked(v, lambda other: entry_is(fw, other, "note", "kept"))


def _with_a_setting(fw: Recorder, values: Values) -> Marked:
    value = then.item(fw, fw.setting(), 0)
    v = fw.configured(given.array(fw, values), setting_key(fw), value)
    return Marked(v, lambda other: setting_is(fw, other, value))


def _in_a_scope(fw: Recorder, values: Values) -> Marked:
    with fw.inside(fw.name_scope("outer")):
        v = given.variable(fw, values, name="w")
    path = fw.path_of(v)
    return Marked(v, lambda other: equal(fw.path_of(other), path))


_TRAITS = {
    "class": ("subclassed", _of_a_subclass),
    "entry": ("set_metadata", _with_an_entry),
    "setting": ("setting", _with_a_setting),
    "path": ("name_scope", _in_a_scope),
}
