"""A model of a module in plain Python objects, and the way from it to the framework's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, TypeAlias

import numpy as np

from varspec.protocol.operations import Values
from varspec.testing import Case, Recorder, Ref

from ..support import given
from ..support.shapes import fitted
from ..support.values import carrier


class Role(Enum):
    PARAMETER = "parameter"
    FROZEN = "frozen"
    BUFFER = "buffer"
    TRANSIENT = "transient"


ADDERS = {Role.BUFFER: "add_buffer", Role.TRANSIENT: "add_transient"}
"""A buffer is made by the module that holds it, through one of these operations."""


@dataclass(eq=False)
class Leaf:
    """A variable. Its first element is its number, by which it is known in a listing."""

    number: int
    role: Role = Role.PARAMETER

    def values(self, case: Case) -> Values:
        return fitted(case, np.array([self.number, 0.1, -1 / 3], "float32"))


class Branch:
    """A module, whose members are its attributes."""

    def __init__(self, **members: Node) -> None:
        vars(self).update(members)


Node: TypeAlias = "Leaf | Branch | list[Any] | dict[str, Any] | set[Branch]"


def layer(number: int) -> Branch:
    return Branch(w=Leaf(number))


def children(node: Node) -> dict[Any, Node]:
    if isinstance(node, Leaf):
        return {}
    if isinstance(node, set):  # Sorted, so that each run makes the same calls.
        return dict(enumerate(sorted(node, key=lambda each: leaves(each)[0].number)))
    if isinstance(node, list):
        return dict(enumerate(node))
    return node if isinstance(node, dict) else vars(node)


def places(node: Node, *path: str) -> Iterator[tuple[str, Node]]:
    """Each dotted path, with what lies there. A tie comes once for each."""
    yield ".".join(path), node
    for key, child in children(node).items():
        yield from places(child, *path, str(key))


def leaves(node: Node) -> list[Leaf]:
    """Each variable once."""
    return list(dict.fromkeys(each for _, each in places(node) if isinstance(each, Leaf)))


def numbers(node: Node, *roles: Role) -> list[int]:
    """Those of the variables with these roles, or of all, in ascending order."""
    return sorted(leaf.number for leaf in leaves(node) if leaf.role in roles or not roles)


def maker(node: Node) -> str:
    """The operation that makes such a node, if it is no parameter."""
    if isinstance(node, Leaf):
        return ADDERS.get(node.role, "")
    if isinstance(node, Branch):
        return "branch"
    holds_variables = any(isinstance(child, Leaf) for child in children(node).values())
    return f"{'variable' if holds_variables else 'module'}_{type(node).__name__}"


class Builder:
    """Makes the framework's objects for a model. What is one node becomes one object."""

    def __init__(self, fw: Recorder, *, offset: int = 0) -> None:
        self._fw, self._offset = fw, offset
        self._made: dict[int, tuple[Node, Ref]] = {}

    def __call__(self, node: Node) -> Ref:
        if id(node) not in self._made:
            self._made[id(node)] = node, self._make(node)
        return self._made[id(node)][1]

    def array(self, leaf: Leaf) -> Ref:
        values = replace(leaf, number=leaf.number + self._offset).values(self._fw.case)
        return given.array(self._fw, values.astype(carrier(self._fw.case.dtype)))

    def variable(self, leaf: Leaf) -> Ref:
        if leaf.role is Role.PARAMETER and given.is_always_frozen(self._fw):
            leaf.role = Role.FROZEN
        flag = False if leaf.role is Role.FROZEN else None
        return given.holding(self._fw, self.array(leaf), flag=flag)

    def _make(self, node: Node) -> Ref:
        if isinstance(node, Leaf):
            return self.variable(node)
        members = children(node)
        buffers = {k: m for k, m in members.items() if isinstance(m, Leaf) and m.role in ADDERS}
        items = {key: self(member) for key, member in members.items() if key not in buffers}
        make = getattr(self._fw, maker(node))
        made: Ref = make(items if isinstance(node, Branch | dict) else list(items.values()))
        for name, leaf in buffers.items():
            getattr(self._fw, maker(leaf))(made, name, self.array(leaf))
        return made


def built(fw: Recorder, node: Node, *, offset: int = 0) -> Ref:
    """As set-up. With `offset`, each variable has a number that is so much higher."""
    with fw.setup():
        return Builder(fw, offset=offset)(node)


def reached(fw: Recorder, made: Ref, node: Node) -> Iterator[tuple[Node, Ref]]:
    """Each place of the model, with what the framework now has there. A set has no places."""
    yield node, made
    if not isinstance(node, set):
        for key, child in children(node).items():
            step = attribute if isinstance(node, Branch) else _item
            yield from reached(fw, fw.call(step, made, key), child)


def variables(fw: Recorder, made: Ref, node: Node) -> list[tuple[Leaf, Ref]]:
    return [(leaf, v) for leaf, v in reached(fw, made, node) if isinstance(leaf, Leaf)]


def attribute(module: Any, name: str) -> Any:
    return getattr(module, name)


def _item(items: Any, key: Any) -> Any:
    return items[key]
