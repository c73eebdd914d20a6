"""Examples that are only names, for a law with many independent parts.

Each part then has a trace of its own, so its reproducer holds nothing of the others.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from varspec.testing import Case
from varspec.versions import FIRST

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


@dataclass(frozen=True)
class Part:
    label: str
    size = 0
    since = FIRST
    is_extreme = False

    def __str__(self) -> str:
        return self.label


@dataclass(frozen=True)
class Parts:
    labels: Callable[[Case], Iterable[str]]

    def fixed(self, case: Case) -> list[Part]:
        return list(map(Part, self.labels(case)))

    def strategy(self, case: Case) -> SearchStrategy[Part]:
        from hypothesis import strategies

        return strategies.sampled_from(self.fixed(case))
