"""Compares a module with its model."""

from __future__ import annotations

import math
from collections.abc import Iterable

from varspec.protocol.operations import Values
from varspec.testing import Condition, Recorder, Ref, Seen, holds, identical, same

from ..support import then
from .tree_model import Leaf, Node, Role, leaves, numbers, places, variables

NUMBER = "a.flat[:1].sum().round()"
"""Of a listed array. It is 0 or NaN, and no error, if a framework lists what has no number."""
NUMBERS = f"[{NUMBER} for a in {{0}}]"
LISTED_ROLES = {
    "list_all": tuple(Role),
    "list_trainable": (Role.PARAMETER,),
    "list_non_trainable": (Role.FROZEN, Role.BUFFER, Role.TRANSIENT),
    "list_saved": (Role.PARAMETER, Role.FROZEN, Role.BUFFER),
}


def numbers_in(listed: Seen) -> list[int]:
    return list(map(_number, listed.value))


def _number(values: Values) -> int:
    first = float(values.flat[:1].sum())
    return round(first) if math.isfinite(first) else 0


def _compared(template: str, listed: Seen, expected: list[int], difference: str) -> Condition:
    return holds(template, listed, expected, difference=difference, observed=numbers_in(listed))


def includes(listed: Seen, expected: list[int]) -> Condition:
    template = f"all({NUMBERS}.count(n) >= {{1}}.count(n) for n in {{1}})"
    return _compared(template, listed, expected, "missing")


def has_only(listed: Seen, expected: list[int]) -> Condition:
    return _compared(f"set({NUMBERS}) <= set({{1}})", listed, expected, "surplus")


def is_exactly(listed: Seen, expected: list[int]) -> Condition:
    return _compared(f"sorted({NUMBERS}) == {{1}}", listed, sorted(expected), "count")


def is_in_order(listed: Seen, expected: list[int]) -> Condition:
    return _compared(f"{NUMBERS} == {{1}}", listed, expected, "order")


def listings(
    fw: Recorder, net: Ref, model: Node, operations: Iterable[str] = LISTED_ROLES
) -> list[tuple[str, Seen, list[int]]]:
    """Each of these listings that the adapter has: its name, its content and what it should be."""
    return [
        (name, getattr(fw, name)(net), numbers(model, *LISTED_ROLES[name]))
        for name in operations
        if fw.has(name)
    ]


def lists_as(
    fw: Recorder, label: str, net: Ref, model: Node, operations: Iterable[str] = LISTED_ROLES
) -> None:
    """How often a tie is listed is left open."""
    for name, listed, expected in listings(fw, net, model, operations):
        fw.check(f"{label} ({name})", includes(listed, expected))
        fw.check(f"{label} ({name})", has_only(listed, expected))


def names_are_paths(fw: Recorder, net: Ref, model: Node) -> Seen:
    paths = {path: node.number for path, node in places(model) if isinstance(node, Leaf)}
    named: Seen = fw.list_named(net)
    template = f"all({{1}}.get(name) == {NUMBER} for name, a in {{0}}.items())"
    observed = {name: _number(values) for name, values in named.value.items()}
    fw.check(
        "each name is the path to its variable", holds(template, named, paths, observed=observed)
    )
    return named


def all_are_named(fw: Recorder, named: Seen, model: Node) -> None:
    template = f"set({{1}}) <= set({NUMBER} for a in {{0}}.values())"
    condition = holds(
        template, named, numbers(model), difference="missing", observed=[*named.value]
    )
    fw.check("each variable has a name", condition)


def has_values(fw: Recorder, label: str, net: Ref, model: Node) -> None:
    for leaf, v in variables(fw, net, model):
        fw.check(label, same(fw.read(v), leaf.values(fw.case)))


def flag_is(fw: Recorder, label: str, v: Ref, leaf: Leaf) -> None:
    then.attribute_is(fw, label, v, "requires_grad", leaf.role is Role.PARAMETER)


def is_as(fw: Recorder, label: str, net: Ref, model: Node) -> None:
    """In its values, its flags and its listings."""
    for leaf, v in variables(fw, net, model):
        fw.check(label, same(fw.read(v), leaf.values(fw.case)))
        flag_is(fw, label, v, leaf)
    lists_as(fw, label, net, model)


def set_flags(model: Node, flag: bool) -> None:
    """Freeze or unfreeze a part of the model."""
    for leaf in leaves(model):
        if leaf.role in (Role.PARAMETER, Role.FROZEN):
            leaf.role = Role.PARAMETER if flag else Role.FROZEN


def keeps_ties(fw: Recorder, net: Ref, model: Node) -> None:
    first: dict[Leaf, Ref] = {}
    for leaf, v in variables(fw, net, model):
        if first.setdefault(leaf, v) is not v:
            fw.check("a tie is one variable", identical(fw.unwrap(v), fw.unwrap(first[leaf])))
