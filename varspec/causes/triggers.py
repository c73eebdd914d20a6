"""What it takes to bring a finding about, and how ordinary that is."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache

from varspec.results import BY, Finding, Level, Result

Sighting = tuple[Result, Finding]

# A CHOICE is breached when none of its options is taken, which fails a run as a MUST does.
GRAVITY = {Level.MUST: 0, Level.CHOICE: 1, Level.SHOULD: 2}

BASICS = {
    "write.stores": ("write",),
    "copydata.copies": ("copydata",),
    "move.keeps": ("move",),
    "grad.probes": ("backward", "gradients"),
    "grad.cleared": ("clear_grad",),
    "grad.clearing-restarts": ("clear_grad",),
    "load.stores": ("load",),
    "load.round-trip": ("restore",),
    "clone.keeps": ("clone",),
    "update.result": ("add_to", "subtract_from", "multiply_by", "write_part", "write_view"),
    "optimizer.sgd": ("sgd",),
}
"""The clauses that only ask these operations to do their job.

A route that fails one on the ordinary example is broken, which explains whatever calls it.
"""

_EVERYDAY = {
    *("array", "variable", "parameter", "module", "member", "branch", "sgd"),
    *("read", "to_numpy", "storage", "shape", "dtype", "device", "array_device", "namespace"),
    *("name_of", "is_lazy", "is_parameter", "requires_grad", "grad", "list_all"),
    *("compute", "invoke", "forward", "backward", "gradients", "clear_grad", "apply_gradients"),
    *("no_grad", "fill_array"),
}
"""The operations with which laws set up and look at whatever they are about."""
_ODD_ARRAYS = {
    **dict.fromkeys(["1-d", "4-d", "fine", "large"], 1),
    **dict.fromkeys(["0-d", "size-1", "non-contiguous"], 2),
    **dict.fromkeys(["nan", "inf", "limits", "negative-zero"], 3),
    "empty": 9,
}
"""How far each class of array is from a plain matrix."""
_COMMON_DTYPES = ("float64", "float16", "bfloat16", "int32", "int64")


@dataclass(frozen=True)
class Trigger:
    """What all of some findings need. A part is empty where the plainest will do."""

    arrays: frozenset[str]
    """The classes of array that show them, if no other example does."""
    dtypes: frozenset[str]
    """Those that show them, if float32 does not."""
    routes: frozenset[str]
    """Those that each of them calls, and that the case of one is about."""

    @classmethod
    def of(cls, found: Collection[Sighting]) -> Trigger:
        classes = frozenset(class_of(finding) for _, finding in found)
        dtypes = frozenset(_dtype(result) for result, _ in found)
        return cls(
            arrays=classes if classes <= _ODD_ARRAYS.keys() else frozenset(),
            dtypes=frozenset() if "float32" in dtypes else dtypes,
            routes=(always_called(found) & ever_named(found)) - _EVERYDAY,
        )


def rank(sighting: Sighting) -> tuple[object, ...]:
    """Sorts the gravest first, and then the most ordinary, whatever order the cases ran in."""
    result, finding = sighting
    script = finding.reproducer
    return (
        GRAVITY[result.level],
        not finding.is_fatal,
        oddity(sighting),
        result.clause not in BASICS,
        (not script, script.count("\n"), finding.size),
        (result.clause, len(result.case), result.case, finding.signature, finding.observed),
    )


def oddity(sighting: Sighting) -> int:
    """0 for a plain float32 matrix, one device and one feature; more for each step from there."""
    result, finding = sighting
    name, dtype = class_of(finding), _dtype(result)
    steps = [
        0 if name == "ordinary" else _ODD_ARRAYS.get(name, 1 + name.count(" then ")),
        0 if dtype == "float32" else 1 if dtype in _COMMON_DTYPES else 2,
        "other" in axes_of(result.case),
        BY in finding.example_class,
        2 * finding.drawn,
        min(len(telling(finding.routes)[1:]), 2),
    ]
    return sum(steps)


def broken_routes(sighting: Sighting) -> set[str]:
    """Those that it shows not to do their job, even on the plainest input."""
    result, finding = sighting
    is_plain = finding.example_class == "ordinary" and _dtype(result) == "float32"
    operations = BASICS.get(result.clause, ()) if is_plain else ()
    return {route for route in finding.routes if route.partition(".")[0] in operations}


def telling(routes: Iterable[str]) -> list[str]:
    """Those that not every law calls."""
    return [route for route in routes if route.partition(".")[0] not in _EVERYDAY]


def class_of(finding: Finding) -> str:
    """The class of its example, whichever route stood in."""
    return finding.example_class.partition(BY)[0]


def always_called(found: Iterable[Sighting]) -> frozenset[str]:
    """A route that a compiled function calls is not among a finding's, but its case names it."""
    return frozenset.intersection(*(_named(r, f).union(f.routes) for r, f in found))


def ever_named(found: Iterable[Sighting]) -> frozenset[str]:
    return frozenset().union(*(_named(result, finding) for result, finding in found))


@cache
def axes_of(case: str) -> dict[str, str]:
    parts = (part.partition("=") for part in re.split(r",(?=\w+=)", case))
    return {axis: value for axis, equals, value in parts if equals}


def _named(result: Result, finding: Finding) -> frozenset[str]:
    """The routes that a case is about, as `write=data` and `step=write.data` are about one."""
    routes = {finding.example_class.partition(BY)[2]} - {""}
    for axis, value in axes_of(result.case).items():
        if (route := f"{axis}.{value}") in finding.routes:
            routes.add(route)
        elif axis != "kind" and (value in finding.routes or re.fullmatch(r"[a-z_]+\.\w+", value)):
            routes.add(value)
    return frozenset(routes)


def _dtype(result: Result) -> str:
    return axes_of(result.case).get("dtype", "float32")
