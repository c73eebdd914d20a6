"""The modules that laws are fed: small ones for `gate`, and those combined for `deep`."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING

from varspec.testing import Case

from ..support.axes import can_freeze
from .tree_model import Branch, Leaf, Role, layer, leaves, maker, numbers, places

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


@dataclass(frozen=True, eq=False)
class Tree:
    label: str
    _model: Branch
    since = "1.1"
    is_extreme = False

    @property
    def size(self) -> int:
        return len(leaves(self._model))

    def model(self) -> Branch:
        """A new one, which the law may change."""
        return copy.deepcopy(self._model)

    def can_be_built(self, case: Case) -> bool:
        needs = {maker(node) for _, node in places(self._model)} - {""}
        is_live = not numbers(self._model, Role.FROZEN)
        return all(map(case.has, needs)) and (is_live or can_freeze(case))

    def __str__(self) -> str:
        held = [f"{p}={x.number}" for p, x in places(self._model) if isinstance(x, Leaf)]
        return f"a module that holds {', '.join(held)}"


class Trees:
    """A family of examples. Each leaves out what the adapter cannot build."""

    def __init__(self, *trees: Tree) -> None:
        self._trees = trees

    def fixed(self, case: Case) -> list[Tree]:
        return [tree for tree in self._trees if tree.can_be_built(case)]

    def strategy(self, case: Case) -> SearchStrategy[Tree]:
        from hypothesis import strategies as st

        parts = st.sampled_from(self.fixed(case))
        return st.recursive(parts, lambda s: st.lists(s, min_size=1).map(_joined), max_leaves=5)

    def __add__(self, other: Trees) -> Trees:
        return Trees(*self._trees, *other._trees)


def _joined(parts: list[Tree]) -> Tree:
    model = Branch(**{f"part{n}": part.model() for n, part in enumerate(parts)})
    for number, leaf in enumerate(leaves(model), 1):
        leaf.number = number
    return Tree("combined", model)


def _both_levels(role: Role) -> Branch:
    return Branch(w=Leaf(1), extra=Leaf(2, role), inner=Branch(w=Leaf(3), extra=Leaf(4, role)))


_TIED, _SHARED = Leaf(1), layer(1)

NESTED = Tree("nested", Branch(w=Leaf(1), inner=Branch(w=Leaf(2), deep=layer(3)), bare=Branch()))
_PLACED = Trees(
    NESTED,
    Tree("lists", Branch(blocks=[layer(1), [layer(2), layer(3)]])),
    Tree("dicts", Branch(heads={"b": layer(1), "a": [layer(2)]}, blocks=[{"c": layer(3)}])),
    Tree("keys of digits", Branch(table={"10": Leaf(1), "2": Leaf(2)})),
    Tree("list of variables", Branch(inner=Branch(biases=[Leaf(1), Leaf(2)]))),
    Tree("dict of variables", Branch(inner=Branch(table={"b": Leaf(1), "a": Leaf(2)}))),
    Tree("buffers", _both_levels(Role.BUFFER)),
    Tree("transient buffers", _both_levels(Role.TRANSIENT)),
)
# Of one, since two sets that are built alike need not have one order.
_SET = Trees(Tree("set", Branch(w=Leaf(1), experts={layer(2)})))
_FROZEN = Trees(Tree("frozen", _both_levels(Role.FROZEN)))
LIVE = _PLACED + _SET
"""Those that hold no frozen parameter and no tie."""
UNTIED = LIVE + _FROZEN
LOADABLE = _PLACED + _FROZEN
"""Those of them in which each variable has a place, by which a load can find it."""
ASSORTED = (
    NESTED,
    Tree("containers", Branch(w=Leaf(1), blocks=[layer(2), {"a": layer(3)}])),
    *(Tree(role.value, _both_levels(role)) for role in Role if role is not Role.PARAMETER),
)
"""A few that have each role between them."""
LONG = Trees(Tree("long list", Branch(blocks=[layer(n) for n in range(1, 12)])))
"""Its index 10 comes before 2, if they are sorted as text."""
PADDED = Trees(Tree("padded key", Branch(heads={"1": layer(1), "01": layer(2)})))
"""Its keys are one, if they are read as numbers."""
TIED = Trees(
    Tree("tied variable", Branch(a=Branch(w=_TIED), b=Branch(w=_TIED, bias=Leaf(2)))),
    Tree("shared module", Branch(a=_SHARED, inner=Branch(b=_SHARED), w=Leaf(2))),
    Tree("tied to its parent", Branch(w=_TIED, inner=Branch(w=_TIED))),
    Tree("repeated in a list", Branch(blocks=[_SHARED, layer(2), _SHARED])),
)
