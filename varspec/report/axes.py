"""Says in a few words what some cases of a clause have in common."""

from __future__ import annotations

from collections.abc import Collection

from varspec.causes import axes_of

_MOST_VALUES = 4


def shared(cases: Collection[str], among: Collection[str]) -> str:
    """The axes that set `cases` apart from the rest of `among`, as `write=data|set_`.

    Every one of `cases` fits the answer; others may too. It is empty if no axis tells them apart.
    """
    others = [axes_of(case) for case in set(among).difference(cases)]
    axes = dict.fromkeys(axis for case in sorted(among) for axis in axes_of(case))
    taken = {axis: {axes_of(case).get(axis, "") for case in cases} for axis in axes}
    taken = {
        a: values for a, values in taken.items() if all(values) and len(values) <= _MOST_VALUES
    }
    chosen: list[str] = []
    while others and taken:
        left = {
            axis: [other for other in others if other.get(axis) in values]
            for axis, values in taken.items()
        }
        best = min(left, key=lambda axis: len(left[axis]))
        if len(left[best]) == len(others):
            break
        chosen.append(best)
        others = left[best]
    return ", ".join(f"{axis}={'|'.join(sorted(taken[axis]))}" for axis in axes if axis in chosen)
