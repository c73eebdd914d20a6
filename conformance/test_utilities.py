"""Chapter 20, third part: what the framework's utilities make of a variable."""

from __future__ import annotations

from typing import Any

import numpy as np

from varspec.protocol.routes import Route
from varspec.testing import EACH, Case, Recorder, Ref, close, equal, law

from .support import aspects, given, then, traits
from .support.axes import can_freeze
from .support.compilers import first_routes
from .support.examples import ORDINARY, Sample
from .support.shapes import ordinary

_USUAL = first_routes("array", "read")


def _subclasses(case: Case) -> list[Route | None]:
    return [*case.routes("subclassed")] if case.axes["aspect"] == "class" else [None]


@law(
    "metadata.passed-through",
    kind=EACH,
    pass_through=EACH,
    aspect=aspects.offered,
    subclassed=_subclasses,
    **_USUAL,
)
def test_passed_through(fw: Recorder, aspect: str) -> None:
    v, is_in = aspects.marked(fw, aspect)
    if (result := fw.attempt.pass_through(v)) is None:
        fw.choose("refused")
        return
    if aspect == "value" and then.value(fw, result) is not None:
        then.metadata_fits(fw, result)
    fw.choose("kept" if is_in(result) else "lost")


@law("metadata.retrieved", retrieve=EACH, x=ORDINARY, **_USUAL)
def test_retrieved(fw: Recorder, x: Sample) -> None:
    found = fw.retrieve(given.variable(fw, x.values), given.variable(fw, x.other))
    fw.check("it has the value of the one that was asked for", close(fw.read(found), x.values))


def _differences(accounts: Any) -> list[str]:
    """Where two nestings of lists and dicts differ, and what each has there."""
    found, pending = [], [("", *accounts)]
    while pending:
        path, one, other = pending.pop()
        if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
            pending += [(f"{path}[{key!r}]", one[key], other[key]) for key in one]
        elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
            pending += [(f"{path}[{n}]", one[n], other[n]) for n in range(len(one))]
        elif isinstance(one, float) and isinstance(other, float):
            if not np.isclose(one, other, rtol=1e-4):
                found.append(f"{path}: {one} and {other}")
        elif one != other:
            found.append(f"{path}: {one!r} and {other!r}")
    return found[::-1]


@law("metadata.both-ways", both_ways=EACH, x=ORDINARY, **_USUAL)
def test_both_ways(fw: Recorder, x: Sample) -> None:
    accounts = fw.both_ways(given.variable(fw, x.values))
    fw.check("the two ways agree", equal(fw.observe(_differences, accounts), []))


def _origins(case: Case) -> list[Route | str]:
    makers = ("variable", "subclassed", "lazy", "abstract")
    states = {"frozen": can_freeze(case), "result": case.has("compute")}
    states["configured"] = case.has("setting")
    return [
        *(route for maker in makers for route in case.routes(maker)),
        *(state for state, can in states.items() if can),
    ]


def _made(fw: Recorder, origin: Route | str) -> Ref:
    values = ordinary(fw.case)
    with fw.setup():
        if isinstance(origin, Route):
            arguments: dict[str, Any] = {"array": given.array(fw, values), "shape": values.shape}
            made: Ref = fw.via(origin, *(arguments[name] for name in origin.operation.positional))
        elif origin == "result":
            made = fw.compute(given.TRIPLE, [given.variable(fw, values)])
        elif origin == "configured":
            made = traits.marked(fw, "setting", values).v
        else:
            made = given.variable(fw, values, flag=False)
    return made


@law("metadata.classified", is_ordinary=EACH, origin=_origins, **_USUAL)
def test_classified(fw: Recorder, origin: Route | str) -> None:
    usual = given.variable(fw, ordinary(fw.case))
    fw.check("a new parameter passes", equal(fw.is_ordinary(usual), True))
    answer = fw.attempt.is_ordinary(_made(fw, origin))
    fw.choose("passes" if answer is not None and fw.sees(equal(answer, True)) else "fails")
