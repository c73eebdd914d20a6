"""Chapter 10, first half: pickle and deepcopy."""

from __future__ import annotations

import os
import pathlib
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

from varspec.protocol.adapter import FLOATS
from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Cost,
    Recorder,
    Ref,
    SetUp,
    Unsupported,
    close,
    equal,
    identical,
    law,
    same,
)

from .support import given, labels, then, when
from .support.axes import (
    flags,
    form_devices,
    form_dtypes,
    form_flags,
    forms,
    is_plain,
    is_shapeless,
    other_devices,
    routes,
)
from .support.examples import FILLED, ORDINARY, RANKS, VALUES, VARIED, Sample
from .support.given import STORED
from .support.shapes import can_stack, ordinary
from .support.styles import GRADIENTS, style_of, styles


def _named(name: str) -> Callable[[Case], list[Route]]:
    def axis(case: Case) -> list[Route]:
        found = [route for route in case.backend.routes.get("clone", ()) if route.name == name]
        if not found:
            raise Unsupported(f"the adapter has no clone.{name}")
        return found

    return axis


def _pick(state: then.State, *names: str) -> then.State:
    return {name: state[name] for name in names if name in state}


def _pasts(case: Case) -> list[str | None]:
    is_first = case.device == case.backend.devices[0]
    if case.dtype == "complex64" and is_first:
        return [None, "conjugated"]
    if case.dtype != "float32" or not is_first:
        return [None]
    offered = {"marked": True, "copied": case.has("write"), "sliced": can_stack(case)}
    return [None, *(past for past, present in offered.items() if present)]


def _second(array: Any) -> Any:
    return array[1, ...]


def _conjugate(array: Any) -> Any:
    return array.conj()


def _with_past(fw: Recorder, past: str | None, flag: bool | None, x: Sample) -> Ref:
    """A variable that holds the example, and came to it in a way that a copy might stumble on."""
    if past in ("sliced", "conjugated"):
        base = np.stack([x.other, x.values]) if past == "sliced" else np.array(x.values.conj())
        view = fw.attempt.call(_second if past == "sliced" else _conjugate, given.array(fw, base))
        if view is None:
            raise Unsupported(f"its arrays cannot be {past}")
        return given.holding(fw, view, flag=flag)
    v = given.variable(fw, x.other if past == "copied" else x.values, flag=flag)
    if past == "marked":
        fw.attempt.call(labels.set_note, fw.unwrap(v))
    elif past == "copied":
        fw.attempt.clone(v)
        with fw.setup():
            v = fw.write(v, given.array(fw, x.values))
    return v


@law(
    "clone.keeps",
    clone=EACH,
    kind=EACH,
    device=EACH,
    dtype=EACH,
    flag=flags,
    past=_pasts,
    x=VALUES,
)
def test_keeps(fw: Recorder, flag: bool | None, past: str | None, x: Sample) -> None:
    v = _with_past(fw, past, flag, x)
    if (twin := fw.attempt.clone(v)) is not None:
        fw.check("the copy has the value", same(fw.read(twin), x.values))
        fw.check("the copy has the dtype", equal(fw.dtype(twin), x.dtype))
        if fw.has("requires_grad"):
            fw.check("the copy has the flag", equal(fw.requires_grad(twin), fw.requires_grad(v)))


def _histories(case: Case) -> list[str]:
    return [
        "fresh",
        *(["trained"] if case.dtype == "float32" and all(map(case.has, STORED)) else []),
    ]


def _dtypes(case: Case) -> list[str]:
    return list(case.dtypes) if case.device == case.backend.devices[0] else ["float32"]


@law(
    "clone.not-refused",
    clone=EACH,
    kind=EACH,
    device=EACH,
    dtype=_dtypes,
    history=_histories,
    x=VALUES,
)
def test_not_refused(fw: Recorder, history: str, x: Sample) -> None:
    v = given.variable(fw, x.values)
    with fw.expecting("it can be copied"):
        fw.clone(given.trained(fw, v) if history == "trained" else v)


@law(
    "clone.valueless", clone=EACH, form=routes("lazy", "sized", "empty_variable", "empty_parameter")
)
def test_valueless(fw: Recorder, clone: Route, form: Route) -> None:
    if form.operation.name == "empty_variable" and clone.kind == "parameter":
        raise Unsupported("the route copies parameters only")
    shape = fw.case.backend.ordinary_shape
    with fw.setup():
        v = fw.via(form, *([shape] if form.operation.name == "sized" else []))
    with fw.expecting("it can be copied", refusal=True):
        fw.clone(v)


def _through_another_process(variables: list[Any], set_up: str) -> Any:
    script = set_up + (
        "import pathlib, pickle, sys; file = pathlib.Path(sys.argv[1]); "
        "file.write_bytes(pickle.dumps(pickle.loads(file.read_bytes())))"
    )
    with tempfile.TemporaryDirectory() as folder:
        file = pathlib.Path(folder, "variables.pickle")
        file.write_bytes(pickle.dumps(variables))
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        command = [sys.executable, "-", str(file)]
        subprocess.run(command, input=script.encode(), env=environment, cwd=folder, check=True)
        return pickle.loads(file.read_bytes())


@law("clone.other-process", slow=True, clone=_named("pickle"))
def test_other_process(fw: Recorder) -> None:
    # One case and one example: a new process has to import the whole framework.
    values = ordinary(fw.case)
    v = given.variable(fw, values)
    if fw.attempt.clone(v) is not None:
        with fw.expecting("another process can open it"):
            set_up = SetUp(fw.case.backend.set_up)
            copies = fw.call(_through_another_process, [v], set_up, cost=Cost.STARTS_PYTHON)
            twin = then.item(fw, copies, 0)
            fw.check("it keeps its value", same(fw.read(twin), values))


@law(
    "clone.deep-copy-is-parameter",
    needs=["parameter", "is_parameter"],
    clone=_named("deepcopy"),
    x=ORDINARY,
)
def test_deep_copy_is_parameter(fw: Recorder, x: Sample) -> None:
    if (twin := fw.attempt.clone(given.variable(fw, x.values))) is not None:
        fw.check("the copy is a parameter", equal(fw.is_parameter(twin), True))


@law("clone.same-class", clone=EACH, kind=EACH, flag=flags, x=RANKS)
def test_same_class(fw: Recorder, flag: bool | None, x: Sample) -> None:
    v = given.variable(fw, x.values, flag=flag)
    if (twin := fw.attempt.clone(v)) is not None:
        fw.check("the copy has the class", equal(then.class_of(fw, twin), then.class_of(fw, v)))


def _lazy_dtypes(case: Case) -> list[str | None]:
    return [dtype for dtype in form_dtypes(case) if dtype is None or dtype in FLOATS]


def _cleared_by(case: Case) -> list[Route | str]:
    plain = case.dtype == "float32" and case.device == case.backend.devices[0]
    return ["none", *(case.routes("clear_grad") if plain and all(map(case.has, STORED)) else [])]


@law(
    "clone.lazy",
    clone=EACH,
    form=forms(),
    device=form_devices,
    dtype=_lazy_dtypes,
    flag=form_flags,
    cleared=_cleared_by,
    x=ORDINARY,
)
def test_lazy(
    fw: Recorder, form: Route, flag: bool | None, cleared: Route | str, x: Sample
) -> None:
    v = given.declared(fw, form, x.shape, requires_grad=flag)
    if isinstance(cleared, Route):
        v = fw.attempt.via(cleared, v) or v
    # The gradient of one that has a value already is a matter for `clone.gradient`.
    is_lazy = fw.sees(equal(fw.is_lazy(v), True)) if fw.has("is_lazy") else is_shapeless(form)
    if (twin := fw.attempt.clone(v)) is None:
        return
    with fw.setup():
        original = then.state(fw, given.materialize(fw, form, v, x.shape))
    twin = given.materialize(fw, form, twin, x.shape)
    compared = ["shape", "dtype", "requires_grad", *(["grad"] * is_lazy)]
    compared += ["read"] * ("fill" in form.options)
    then.unchanged(fw, "it materialises as the original does", twin, _pick(original, *compared))


@law("clone.does-not-force", needs=["is_lazy"], clone=EACH, form=forms(), x=ORDINARY)
def test_does_not_force(fw: Recorder, form: Route, x: Sample) -> None:
    v = given.declared(fw, form, x.shape)
    before = fw.is_lazy(v)
    fw.attempt.clone(v)
    fw.check("a lazy original stays lazy", equal(fw.is_lazy(v), before))


def _is_thorough(case: Case) -> bool:
    """Whether to try every dtype and flag.

    Version 1.0 does so for the first and the last write, so a new last one took cases away.
    """
    writes = case.routes("write")
    is_outermost = case.axes["write"] in writes[:1] + writes[-1:]
    return case.axes["written"] == "original" and (is_outermost or case.at_least("1.1"))


@law(
    "clone.independent",
    clone=EACH,
    write=EACH,
    kind=EACH,
    written=("original", "copy"),
    dtype=lambda case: case.dtypes if _is_thorough(case) else [None],
    flag=lambda case: flags(case) if _is_thorough(case) else [None],
    x=FILLED,
)
def test_independent(
    fw: Recorder, write: Route, written: str, flag: bool | None, x: Sample
) -> None:
    v = given.variable(fw, x.values, flag=flag)
    fw.read(v)  # A lazy framework has no storage to share until then.
    if (twin := fw.attempt.clone(v)) is not None:
        changed, bystander = (v, twin) if written == "original" else (twin, v)
        with fw.setup():
            fw.read(when.overwrite(fw, write, changed, x.other))
        fw.check("a write to one does not reach the other", close(fw.read(bystander), x.values))


def _changes(case: Case) -> list[Route | str]:
    return [*case.routes("write"), *(["backward"] if all(map(case.has, STORED)) else [])]


def _joint_copies(case: Case) -> list[Route | None]:
    is_first = case.axes["change"] is case.route("write") and case.axes.get("flag") is not False
    return [None, *(case.routes("clone") if is_first else [])]


@law(
    "clone.shallow",
    shallow_copy=EACH,
    kind=EACH,
    flag=flags,
    change=_changes,
    after=_joint_copies,
    x=VARIED,
)
def test_shallow(
    fw: Recorder, flag: bool | None, change: Route | str, after: Route | None, x: Sample
) -> None:
    v = given.cleared(fw, given.variable(fw, x.values, flag=flag, name="w"))
    before = _pick(then.state(fw, v), "read", "dtype", "device", "requires_grad")
    twin = fw.shallow_copy(v)
    then.unchanged(fw, "the copy equals the original", twin, before)
    fw.check("the copy has the class", equal(then.class_of(fw, twin), then.class_of(fw, v)))
    if after is not None and (pair := fw.attempt.via(after, [v, twin])) is not None:
        v, twin = then.item(fw, pair, 0), then.item(fw, pair, 1)
    if isinstance(change, Route):
        with fw.setup():
            when.overwrite(fw, change, twin, x.other)
        reached = fw.sees(same(fw.read(v), x.other))
    else:
        with fw.setup():
            given.backpropagate(fw, given.SUM, [twin, given.variable(fw, x.other)])
        grad = then.gradient(fw, v)
        reached = grad is not None and not fw.sees(then.is_zero(grad))
    fw.choose("shared" if reached else "separate")


@law("clone.leaves-original", clone=EACH, kind=EACH, device=EACH, x=VARIED)
def test_leaves_original(fw: Recorder, x: Sample) -> None:
    v = given.trained(fw, given.variable(fw, x.values, name="w"))
    before = then.state(fw, v)
    fw.attempt.clone(v)
    then.unchanged(fw, "the original stays as it was", v, before)


@law("clone.trains", needs=GRADIENTS, clone=EACH, kind=EACH, device=EACH, style=styles, x=RANKS)
def test_trains(fw: Recorder, x: Sample) -> None:
    style = style_of(fw)
    v = style.trained(given.variable(fw, x.values))
    if (twin := fw.attempt.clone(v)) is None:
        return
    style.gradient_fits(twin)
    with fw.expecting("backward works"):
        style.backpropagate(given.TRIPLE, [twin])
    style.backward_works(twin)
    style.gradient_is("training the copy leaves the original's gradient", v, 2 * x.values)
    if fw.at_least("1.1"):
        _trains_beside_its_original(fw, x)


def _trains_beside_its_original(fw: Recorder, x: Sample) -> None:
    v, label = given.variable(fw, x.values), "in one pass, each gets its own gradient"
    if (twin := fw.attempt.clone(v)) is not None:
        with fw.expecting(label):
            of_original, of_twin = style_of(fw).gradients(given.WEIGHTED, [v, twin])
            then.array_is(fw, label, of_original, np.full(x.shape, 2.0))
            then.array_is(fw, label, of_twin, np.full(x.shape, 3.0))


@law("clone.shared-references", clone=EACH, kind=EACH, x=RANKS)
def test_shared_references(fw: Recorder, x: Sample) -> None:
    v, equal_valued = given.variable(fw, x.values), given.variable(fw, x.values)
    if (twins := fw.attempt.clone([v, v, equal_valued])) is not None:
        a, b, c = (fw.unwrap(then.item(fw, twins, index)) for index in range(3))
        fw.check("two references to one variable stay one", identical(a, b))
        if fw.sees(identical(a, c)):
            fw.fail("equal variables stay two", "identity", "two objects", "one object")


def _labels(case: Case) -> list[str]:
    return [*filter(case.has, ["device"]), "shape", *labels.offered(case), "initializer"]


def _declarations(case: Case) -> list[Route | None]:
    """None for a variable that is made from an array, and then the forms that take the label."""
    label = case.axes["label"]
    option = {"name": "name", "initializer": "fill"}.get(label)
    can = case.kind == "parameter" and is_plain(case) and case.has("initialize")
    declared = [*case.routes("lazy"), *case.routes("sized")] if can else []
    found = [form for form in declared if option in form.options]
    return [*found] if label == "initializer" else [None, *found]


def _keeps_initializer(fw: Recorder, clone: Route, form: Route, x: Sample) -> None:
    twin = fw.attempt.via(clone, given.initialized(fw, form, x.shape, fill=3))
    if twin is not None and (again := fw.attempt.initialize(twin, x.shape)) is not None:
        fw.check("the copy keeps it", close(fw.read(again), np.full(x.shape, 3)))


@law(
    "clone.keeps-labels",
    clone=routes("clone", "shallow_copy"),
    kind=EACH,
    device=EACH,
    label=_labels,
    form=_declarations,
    x=ORDINARY,
)
def test_keeps_labels(
    fw: Recorder, clone: Route, label: str, form: Route | None, x: Sample
) -> None:
    if form is not None and label == "initializer":
        _keeps_initializer(fw, clone, form, x)
        return
    v = given.declared(fw, form, x.shape, name="w") if form else labels.variable(fw, label, x)
    if v is not None and (twin := fw.attempt.via(clone, v)) is not None:
        seen = labels.read(fw, fw, label, twin)
        fw.check("the copy keeps it", equal(seen, labels.expected(fw, label, v)))


@law("clone.gradient", needs=STORED, clone=EACH, kind=EACH, device=EACH, x=VARIED)
def test_gradient(fw: Recorder, x: Sample) -> None:
    v = given.trained(fw, given.variable(fw, x.values))
    with fw.setup():
        twin = fw.clone(v)
    fw.choose(then.fate_of_gradient(fw, twin, 2 * x.values, "kept"))


def _gradient_is_copied(fw: Recorder, maker: Route, x: Sample) -> bool:
    live = {"requires_grad": True} if "requires_grad" in maker.options else {}
    with fw.setup():
        v = fw.via(maker, given.array(fw, x.values), **live)
        given.backpropagate(fw, given.SQUARE, [v])
    grad = then.gradient(fw, v)
    if grad is None or (twin := fw.attempt.clone(v)) is None:
        raise Unsupported("one of the kinds cannot be trained and then copied")
    copied = then.gradient(fw, twin)
    return copied is not None and fw.sees(same(copied, grad))


def _share_storage(fw: Recorder, first: Ref, second: Ref, x: Sample) -> bool:
    fw.attempt.fill_array(fw.storage(first), 99)
    return fw.sees(close(fw.read(second), np.full(x.shape, 99)))


def _sharing_is_copied(fw: Recorder, maker: Route, x: Sample) -> bool:
    array = given.array(fw, x.values)
    with fw.setup():
        first, second = fw.via(maker, array), fw.via(maker, array)
    twins = fw.attempt.clone([first, second])
    if twins is None or not _share_storage(fw, first, second, x):
        raise Unsupported("one of the kinds cannot share its storage and then be copied")
    return _share_storage(fw, then.item(fw, twins, 0), then.item(fw, twins, 1), x)


def _traits(case: Case) -> list[str]:
    needs = {"gradient": STORED, "sharing": ("storage", "fill_array")}
    return [trait for trait, operations in needs.items() if all(map(case.has, operations))]


@law(
    "clone.kinds-alike",
    needs=["variable", "parameter"],
    clone=lambda case: [route for route in case.routes("clone") if route.kind is None],
    trait=_traits,
    x=ORDINARY,
)
def test_kinds_alike(fw: Recorder, trait: str, x: Sample) -> None:
    is_copied = _gradient_is_copied if trait == "gradient" else _sharing_is_copied
    of_variable, of_parameter = (
        "kept" if is_copied(fw, fw.case.require(kind), x) else "lost"
        for kind in ("variable", "parameter")
    )
    if of_parameter != of_variable:
        fw.fail("a parameter is copied as a plain variable is", trait, of_variable, of_parameter)


@law(
    "clone.device-map",
    remap=EACH,
    kind=EACH,
    device=EACH,
    other=lambda case: [None, *other_devices(case)],
    x=VARIED,
)
def test_device_map(fw: Recorder, device: str, other: str | None, x: Sample) -> None:
    v = given.trained(fw, given.variable(fw, x.values))
    pickles = [route for route in fw.case.routes("clone") if route.name == "pickle"]
    if pickles and fw.attempt.via(pickles[0], v) is None:
        return  # `clone.not-refused` judges that.
    maps = [({device: other}, other), ({other: device}, device)] if other else [({}, device)]
    for device_map, home in maps:
        twin = fw.remap(v, device_map)
        then.lies_on(fw, "it is where the map says", twin, home)
        fw.check("it keeps its value", same(fw.read(twin), x.values))
        if fw.has(*STORED):
            then.gradient_fits(fw, twin)
