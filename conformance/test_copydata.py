"""Chapter 5: copying data between variables."""

from __future__ import annotations

import numpy as np

from varspec.protocol.routes import Route
from varspec.testing import EACH, Case, Recorder, Ref, identical, law, same

from .support import given, then, when
from .support.axes import (
    also_frozen,
    empty_kinds,
    flags,
    forms,
    freezable_kinds,
    other_devices,
    routes,
)
from .support.examples import MATRICES, ORDINARY, RANKS, SHAPES, VALUES, Sample
from .support.styles import GRADIENTS, style_of, styles, styles_if


def _attempt(fw: Recorder, copydata: Route, destination: Ref, source: Ref) -> Ref | None:
    return when.write(fw, fw.attempt, copydata, destination, source)


def _source_devices(case: Case) -> list[str | None]:
    return [None, *other_devices(case)]


@law(
    "copydata.copies",
    copydata=EACH,
    kind=EACH,
    device=EACH,
    other=_source_devices,
    dtype=EACH,
    flag=also_frozen,
    x=VALUES,
)
def test_copies(
    fw: Recorder, copydata: Route, other: str | None, flag: bool | None, x: Sample
) -> None:
    destination = given.variable(fw, x.other, flag=flag)
    source = given.variable(fw, x.values, device=other or "")
    held = fw.unwrap(destination)
    copied = when.write(fw, fw.attempt if other else fw, copydata, destination, source)
    if copied is not None:
        fw.check("the values arrive bit for bit", same(fw.read(copied), x.values))
        fw.check("the destination stays the same object", identical(fw.unwrap(copied), held))
    fw.check("the source is untouched", same(fw.read(source), x.values))
    then.attribute_is(fw, "the source is untouched", source, "device", fw.case.devices[-1])


def _starts(case: Case) -> list[str]:
    return ["full", *(["empty"] if case.has(f"empty_{case.kind}") else [])]


@law(
    "copydata.independent",
    copydata=EACH,
    write=EACH,
    kind=EACH,
    start=_starts,
    written=("source", "destination"),
    x=MATRICES,
)
def test_independent(
    fw: Recorder, copydata: Route, write: Route, start: str, written: str, x: Sample
) -> None:
    source = given.variable(fw, x.values)
    destination = given.empty(fw) if start == "empty" else given.variable(fw, x.other)
    copied = _attempt(fw, copydata, destination, source)
    if copied is not None:
        changed, bystander = (source, copied) if written == "source" else (copied, source)
        with fw.setup():
            when.overwrite(fw, write, changed, x.other)
        fw.check("a write to one does not reach the other", same(fw.read(bystander), x.values))


@law("copydata.onto-itself", copydata=EACH, kind=EACH, device=EACH, x=SHAPES)
def test_onto_itself(fw: Recorder, copydata: Route, x: Sample) -> None:
    v = given.trained(fw, given.variable(fw, x.values))
    before = then.state(fw, v)
    then.unchanged(fw, "nothing changes", _attempt(fw, copydata, v, v) or v, before)


def _for_both_kinds(case: Case) -> list[Route]:
    return [route for route in routes("copydata")(case) if route.kind is None]


@law(
    "copydata.fills-empty",
    needs=["empty_variable", "empty_parameter"],
    copydata=_for_both_kinds,
    device=EACH,
    x=VALUES,
)
def test_fills_empty(fw: Recorder, copydata: Route, x: Sample) -> None:
    source = given.variable(fw, x.values)
    filled = {
        kind: _attempt(fw, copydata, given.empty(fw, kind), source)
        for kind in ("parameter", "variable")
    }
    refused = [kind for kind, v in filled.items() if v is None]
    if len(refused) == 1:
        fw.fail(
            "both kinds are filled, or both refuse",
            f"only the {refused[0]} refuses",
            "the same of an empty variable and an empty parameter",
            f"the {refused[0]} raises {fw.last_refusal}",
        )
    for v in filter(None, filled.values()):
        if not then.is_still_valueless(fw, v):
            then.is_filled(fw, "it is filled with the source's values", v, x.values)


@law("copydata.fills-lazy", copydata=EACH, form=forms(), x=SHAPES)
def test_fills_lazy(fw: Recorder, copydata: Route, form: Route, x: Sample) -> None:
    source = given.variable(fw, x.values)
    copied = _attempt(fw, copydata, given.declared(fw, form, x.shape), source)
    if copied is not None and not then.is_still_valueless(fw, copied):
        then.is_filled(fw, "it holds the source's values", copied, x.values)


def _valueless(case: Case) -> list[Route]:
    found = routes("empty_variable", "empty_parameter", "lazy")(case)
    wants_parameter = case.axes["copydata"].kind == "parameter"
    return [r for r in found if not (wants_parameter and r.operation.name == "empty_variable")]


def _without_initializer(case: Case) -> list[Route]:
    return [route for route in _valueless(case) if "fill" not in route.options]


def _from_valueless(
    fw: Recorder, copydata: Route, source: Route, x: Sample
) -> tuple[Ref, Ref, bool]:
    """Copy into a full variable. Gives both variables, and whether the copy was refused."""
    destination = given.variable(fw, x.values)
    with fw.setup():
        valueless = fw.via(source)
    copied = _attempt(fw, copydata, destination, valueless)
    return copied or destination, valueless, copied is None


@law("copydata.from-empty", copydata=EACH, source=_valueless, x=ORDINARY)
def test_from_empty(fw: Recorder, copydata: Route, source: Route, x: Sample) -> None:
    destination, valueless, refused = _from_valueless(fw, copydata, source, x)
    values, gained = fw.read(destination), None if refused else then.value(fw, valueless)
    if gained is None:
        fw.check("the destination keeps its value", same(values, x.values))
        fw.choose("refused" if refused else "no-op")
    else:
        fw.check("both end with one value", same(values, gained))
        fw.choose("source-filled" if fw.sees(same(values, x.values)) else "source-materialized")


@law("copydata.never-destroys", copydata=EACH, source=_without_initializer, x=SHAPES)
def test_never_destroys(fw: Recorder, copydata: Route, source: Route, x: Sample) -> None:
    destination, _, _ = _from_valueless(fw, copydata, source, x)
    fw.check("the destination keeps its value", same(fw.read(destination), x.values))


@law(
    "copydata.deliberate-refusal",
    copydata=EACH,
    kind=empty_kinds,
    empty=("destination", "source"),
    x=ORDINARY,
)
def test_deliberate_refusal(fw: Recorder, copydata: Route, empty: str, x: Sample) -> None:
    pair = [given.empty(fw), given.variable(fw, x.values)]
    if _attempt(fw, copydata, *(pair if empty == "destination" else pair[::-1])) is None:
        fw.check_deliberate("the refusal is deliberate")


@law(
    "copydata.recorded",
    needs=GRADIENTS,
    copydata=EACH,
    kind=EACH,
    flag=flags,
    style=styles,
    x=RANKS,
)
def test_recorded(fw: Recorder, copydata: Route, flag: bool | None, x: Sample) -> None:
    style = style_of(fw)
    source = style.cleared(given.variable(fw, x.values))
    copied = style.attempt(copydata, given.variable(fw, x.other, flag=flag), source)
    if copied is None or not style.backpropagate_from(copied, source, beside=x.values):
        fw.choose("refused")
    elif style.nonzero_gradient(source) is None:
        fw.choose("not-differentiable")
    else:
        style.gradient_is("the whole gradient flows, or none", source, np.ones(x.shape))
        fw.choose("differentiable")


@law(
    "copydata.unrecorded",
    needs=["no_grad", "requires_grad", *GRADIENTS],
    copydata=EACH,
    kind=freezable_kinds,
    frozen=("neither", "source", "destination"),
    # What a frozen variable gets when it is asked about is for `grad.frozen-asked`.
    style=styles_if(lambda case: case.axes["frozen"] != "source"),
    x=RANKS,
)
def test_unrecorded(fw: Recorder, copydata: Route, frozen: str, x: Sample) -> None:
    style = style_of(fw)
    style.require_standing_record()
    source = style.cleared(given.variable(fw, x.values, flag=frozen != "source"))
    destination = given.variable(fw, x.other, flag=frozen != "destination")
    destination = _attempt(fw, copydata, destination, source) or destination
    then.attribute_is(fw, "both flags stay", source, "requires_grad", frozen != "source")
    then.attribute_is(fw, "both flags stay", destination, "requires_grad", frozen != "destination")
    style.backpropagate_from(destination, source, beside=x.values)
    style.got_nothing("no gradient flows to the source", source)
