"""Reverse-mode differentiation. It knows no operation, and never recurses."""

import heapq
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ._values import Value, added

_clock = itertools.count()


class Node:
    """One use of a leaf, or one result, in a recorded computation.

    Each edge is a parent, with the function from this node's gradient to that parent's share.
    """

    __slots__ = ("edges", "leaf", "time")

    def __init__(
        self, edges: Sequence[tuple["Node", Callable[[Value], Value]]] = (), leaf: Any = None
    ) -> None:
        self.edges = edges
        self.leaf = leaf
        self.time = next(_clock)


def backpropagate(root: Node, seed: Value) -> Iterator[tuple[Node, Value]]:
    """Each node that `root` depends on, with its whole gradient.

    A node is younger than its parents, so the youngest one waiting has had all its shares.
    """
    gradients = {root: seed}
    waiting = [(-root.time, root)]
    while waiting:
        _, node = heapq.heappop(waiting)
        gradient = gradients.pop(node)
        yield node, gradient
        for parent, pull_back in node.edges:
            share = pull_back(gradient)
            if parent in gradients:
                gradients[parent] = added(gradients[parent], share)
            else:
                gradients[parent] = share
                heapq.heappush(waiting, (-parent.time, parent))
