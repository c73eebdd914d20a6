"""Chapter 3: the device of an empty variable."""

from __future__ import annotations

from varspec.protocol.routes import Route
from varspec.testing import EACH, Recorder, Ref, Seen, equal, law, present

from .support import given, then, when
from .support.axes import (
    WRITES,
    empty_kinds,
    forms,
    is_shapeless,
    none_or_each,
    other_devices,
    routes,
)
from .support.examples import ORDINARY, SHAPES, Sample

PLACE = ("device", "namespace")


def _answers(fw: Recorder, v: Ref) -> dict[str, Seen]:
    """Where the variable says it is. A question that it refuses is left out."""
    asked = {name: getattr(fw.attempt, name)(v) for name in PLACE if fw.has(name)}
    return {name: seen for name, seen in asked.items() if seen is not None}


def _reports(fw: Recorder, label: str, v: Ref, device: str, x: Sample) -> None:
    fw.check(label, equal(fw.device(v), device))
    if fw.has("namespace"):
        resident = given.variable(fw, x.values, device=device)
        fw.check(label, equal(fw.namespace(v), expected := fw.namespace(resident)))
        fw.check("a variable with a value has a namespace", present(expected))


@law("empty.unplaced", needs=["device"], kind=empty_kinds, x=ORDINARY)
def test_unplaced(fw: Recorder, x: Sample) -> None:
    v = given.empty(fw)
    if any(fw.sees(present(seen)) for seen in _answers(fw, v).values()):
        default = given.default_device(fw)
        _reports(fw, "it reports no device, or the default", v, default, x)
        fw.choose("default")
    else:
        fw.choose("none")


@law("empty.moved", needs=["device"], kind=empty_kinds, move=EACH, device=EACH, x=ORDINARY)
def test_moved(fw: Recorder, device: str, x: Sample) -> None:
    v = given.empty(fw)
    for target in [*other_devices(fw.case)[:1], device]:
        before = _answers(fw, v)
        moved = fw.attempt.move(v, target)
        if moved is None:
            then.unchanged(fw, "a refused move changes nothing", v, dict(before))
        else:
            _reports(fw, "it reports where it was moved to", moved, target, x)
            v = moved


@law(
    "empty.materializes-there",
    form=forms(),
    move=EACH,
    clone=none_or_each("clone"),
    device=EACH,
    other=EACH,
    x=ORDINARY,
)
def test_materializes_there(
    fw: Recorder, form: Route, clone: Route | str, device: str, other: str, x: Sample
) -> None:
    v = fw.attempt.move(given.declared(fw, form, x.shape), device)
    twin = v and (v if clone == "none" else fw.attempt.clone(v))
    twin = twin and fw.attempt.move(twin, other)
    if twin is None:
        return
    for each, home in [(twin, other), *([] if clone == "none" else [(v, device)])]:
        with fw.setup():
            if not is_shapeless(form) or then.value(fw, each) is None:
                each = given.materialize(fw, form, each, x.shape)
        then.lies_on(fw, "it materialises where it was last moved to", each, home)


@law(
    "empty.reads-are-pure",
    needs=["device"],
    kind=empty_kinds,
    step=routes("move", "write"),
    device=EACH,
    x=ORDINARY,
)
def test_reads_are_pure(fw: Recorder, step: Route, x: Sample) -> None:
    asked, unasked = given.empty(fw), given.empty(fw)
    for name in filter(fw.has, PLACE):
        getattr(fw.attempt, name)(asked)
    asked, unasked = (when.step(fw, fw.attempt, step, v, x) or v for v in (asked, unasked))
    then.unchanged(fw, "an earlier read changes no answer", asked, dict(_answers(fw, unasked)))


@law("empty.repr", kind=empty_kinds, device=EACH)
def test_repr(fw: Recorder, device: str) -> None:
    v = given.empty(fw)
    then.prints(fw, v)
    if fw.has("move") and (moved := fw.attempt.move(v, device)) is not None:
        then.prints(fw, moved)


@law("empty.first-write", kind=empty_kinds, write=WRITES, device=EACH, x=SHAPES)
def test_first_write(fw: Recorder, write: Route, x: Sample) -> None:
    v = given.empty(fw)
    written = when.write(fw, fw.attempt, write, v, when.source_for(fw, write, x.values))
    if written is None:
        untouched = then.state(fw, given.empty(fw))
        untouched.pop("name_of", None)  # A framework may number its variables.
        then.unchanged(fw, "a refused write changes nothing", v, untouched)
    elif not then.is_still_valueless(fw, written):
        then.is_filled(fw, "it holds what was written", written, x.values)


@law(
    "empty.copy-keeps-place",
    needs=["device", "move"],
    kind=empty_kinds,
    clone=EACH,
    device=EACH,
    x=ORDINARY,
)
def test_copy_keeps_place(fw: Recorder, device: str, x: Sample) -> None:
    v = given.empty(fw)
    v = fw.attempt.move(v, device) or v
    before = _answers(fw, v)
    if (twin := fw.attempt.clone(v)) is not None:
        then.unchanged(fw, "the copy has the original's place", twin, dict(before))


@law("empty.no-gradient", needs=["set_grad"], kind=empty_kinds, x=SHAPES)
def test_no_gradient(fw: Recorder, x: Sample) -> None:
    if fw.attempt.set_grad(given.empty(fw), given.array(fw, x.values)) is not None:
        fw.fail("a gradient with no value is refused", "accepted", "a refusal", "no exception")
