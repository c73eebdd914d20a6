"""Chapter 18: abstract initialisation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from varspec.protocol.adapter import FLOATS
from varspec.protocol.routes import Route
from varspec.testing import EACH, FILL, Case, Recorder, Ref, Unsupported, equal, law, same, some

from .sequences import tree_checks as tree
from .sequences.tree_model import ADDERS, Branch, Builder, Leaf, Role, built, numbers, variables
from .sequences.trees import ASSORTED, NESTED, TIED, Tree, Trees
from .support import given, then
from .support.axes import BOTH, other_float, routes
from .support.examples import FILLED, ORDINARY, Sample

NEEDS = ["branch", "is_abstract"]
ORIGINS = routes("abstract", "abstract_module")
DTYPES = some("float16", "float32", "float64", "int32")


class _Declarable(Trees):
    """Those that the case's `origin` can make. `abstract` makes no buffers."""

    def fixed(self, case: Case) -> list[Tree]:
        origin = case.axes.get("origin")
        if origin is not None and origin.operation.name == "abstract_module":
            return super().fixed(case)
        return [x for x in super().fixed(case) if not numbers(x.model(), *ADDERS)]


DECLARABLE = _Declarable(*ASSORTED)


class _AbstractBuilder(Builder):
    """Each parameter's initializer fills it with its number."""

    def __init__(self, fw: Recorder, route: Route) -> None:
        super().__init__(fw)
        self._route = route

    def variable(self, leaf: Leaf) -> Ref:
        options: dict[str, Any] = {"fill": leaf.number} if "fill" in self._route.options else {}
        if leaf.role is Role.FROZEN:
            options["requires_grad"] = False
        made: Ref = self._fw.via(self._route, leaf.values(self._fw.case).shape, **options)
        return made


def _abstract(fw: Recorder, origin: Route, model: Branch) -> Ref:
    """A module of abstract parameters, or the abstract version of a full one."""
    with fw.setup():
        if origin.operation.name == "abstract_module":
            made: Ref = fw.via(origin, built(fw, model))
            return made
        return _AbstractBuilder(fw, origin)(model)


def _are_abstract(fw: Recorder, label: str, held: list[tuple[Leaf, Ref]], expected: bool) -> None:
    for _, v in held:
        fw.check(label, equal(fw.is_abstract(v), expected))


def _described(fw: Recorder, net: Ref, model: Branch, dtype: str = "") -> None:
    """Each variable has the description of the one in its place in a full module."""
    label = "the description lasts"
    full = variables(fw, built(fw, model), model)
    for (leaf, v), (_, like) in zip(variables(fw, net, model), full, strict=True):
        fw.check(label, equal(fw.shape(v), leaf.values(fw.case).shape))
        fw.check(label, equal(fw.dtype(v), dtype or fw.case.dtype))
        tree.flag_is(fw, label, v, leaf)
        fw.check(label, equal(then.class_of(fw, v), then.class_of(fw, like)))


def _further_dtype(case: Case) -> Sequence[str | None]:
    """The default, and on the first device another, to which a default dtype would not lead."""
    is_first = case.device == case.backend.devices[0]
    return [None, *(some("float64", "float16")(case)[:1] if is_first else [])]


def _flags(case: Case) -> Sequence[bool | None]:
    can = "requires_grad" in case.axes["abstract"].options
    return BOTH if can and case.dtype == "float32" else [None]


@law("abstract.declares", needs=NEEDS[1:], abstract=EACH, dtype=DTYPES, flag=_flags, x=FILLED)
def test_declares(fw: Recorder, flag: bool | None, x: Sample) -> None:
    label = "it has the declared description"
    v = fw.abstract(x.shape, **({} if flag is None else {"requires_grad": flag}))
    fw.check(label, equal(fw.shape(v), x.shape))
    fw.check(label, equal(fw.dtype(v), x.dtype))
    if "requires_grad" in fw.case.axes["abstract"].options:
        then.attribute_is(fw, label, v, "requires_grad", x.dtype in FLOATS and flag is not False)
    then.attribute_is(fw, label, v, "is_parameter", True)
    then.prints(fw, v)
    fw.check("it is abstract", equal(fw.is_abstract(v), True))
    if "fill" in fw.case.axes["abstract"].options and (values := then.value(fw, v)) is not None:
        expected = np.full(x.shape, FILL).astype(x.dtype)
        fw.check("a value that it gives is its initializer's", same(values, expected))


@law(
    "abstract.of-module",
    needs=NEEDS,
    abstract_module=EACH,
    dtype=_further_dtype,
    x=Trees(*ASSORTED),
)
def test_of_module(fw: Recorder, x: Tree) -> None:
    full = built(fw, model := x.model())
    net = fw.abstract_module(full)
    _are_abstract(fw, "each variable is abstract", variables(fw, net, model), True)
    _described(fw, net, model)
    _are_abstract(fw, "the module keeps its data", variables(fw, full, model), False)
    tree.lists_as(fw, "the module keeps its data", full, model)


def _changes(case: Case) -> list[Route]:
    found = routes("cast_module", "set_trainable", "clone_module")(case)
    return [step for step in found if step.operation.name != "cast_module" or other_float(case)]


@law("abstract.lasts", needs=[*NEEDS, "abstract"], step=_changes, x=Trees(NESTED))
def test_lasts(fw: Recorder, step: Route, x: Tree) -> None:
    net, dtype = _abstract(fw, fw.case.require("abstract"), model := x.model()), "float32"
    with fw.expecting("it needs no data", refusal=True):
        if step.operation.name == "cast_module":
            net = fw.via(step, net, dtype := other_float(fw.case))
        elif step.operation.name == "clone_module":
            net = fw.via(step, net)
        else:
            fw.via(step, net, False)
            tree.set_flags(model, False)
        _are_abstract(fw, "it stays abstract", variables(fw, net, model), True)
        _described(fw, net, model, dtype)


def _on_device(fw: Recorder, held: list[tuple[Leaf, Ref]]) -> None:
    _are_abstract(fw, "it has storage", held, False)
    for _, v in held:
        then.lies_on(fw, "it lies on the device asked for", v, fw.case.device)


def _first_load(case: Case) -> list[Route]:
    """The others may put the source's variables in the place of the module's."""
    return case.routes("load_from")[:1]


@law(
    "abstract.allocates",
    needs=NEEDS,
    allocate=EACH,
    origin=ORIGINS,
    device=EACH,
    dtype=_further_dtype,
    load_from=_first_load,
    x=DECLARABLE,
)
def test_allocates(fw: Recorder, origin: Route, x: Tree) -> None:
    net = _abstract(fw, origin, model := x.model())
    fw.allocate(net, fw.case.device)
    _on_device(fw, variables(fw, net, model))
    _described(fw, net, model)
    fw.load_from(net, built(fw, model))
    for leaf, v in _persistent(fw, net, model):
        fw.check("a load fills it", same(fw.read(v), leaf.values(fw.case).astype(fw.case.dtype)))


def _persistent(fw: Recorder, net: Ref, model: Branch) -> list[tuple[Leaf, Ref]]:
    return [(leaf, v) for leaf, v in variables(fw, net, model) if leaf.role is not Role.TRANSIENT]


@law(
    "abstract.allocates-own",
    needs=NEEDS,
    allocate_own=EACH,
    origin=ORIGINS,
    device=EACH,
    x=DECLARABLE,
)
def test_allocates_own(fw: Recorder, origin: Route, x: Tree) -> None:
    net = _abstract(fw, origin, model := x.model())
    fw.allocate_own(net, fw.case.device)
    held, own = variables(fw, net, model), list(vars(model).values())
    _on_device(fw, [(leaf, v) for leaf, v in held if leaf in own])
    below = [(leaf, v) for leaf, v in held if leaf not in own]
    _are_abstract(fw, "the submodules stay abstract", below, True)


@law(
    "abstract.slot",
    needs=["slot(device, dtype)", "branch"],
    slot=EACH,
    device=EACH,
    dtype=some("float32", "float64"),
    load_from=_first_load,
    x=ORDINARY,
)
def test_slot(fw: Recorder, x: Sample) -> None:
    net = fw.branch({"w": (v := fw.slot(x.shape))})
    fw.check("it has the dtype asked for", equal(fw.dtype(v), x.dtype))
    then.attribute_is(fw, "it is live", v, "requires_grad", True)
    fw.load_from(net, fw.branch({"w": given.variable(fw, x.values / 3)}))
    ((_, v),) = variables(fw, net, Branch(w=Leaf(1)))
    fw.check("a load fills it", same(fw.read(v), x.values / 3))
    then.lies_on(fw, "it lies on the device asked for", v, fw.case.device)


def _initial(fw: Recorder, leaf: Leaf) -> Any:
    return np.full_like(leaf.values(fw.case), leaf.number)


@law("abstract.initializes", needs=[*NEEDS, "abstract(fill)"], run_initializers=EACH, x=DECLARABLE)
def test_initializes(fw: Recorder, x: Tree) -> None:
    net = _abstract(fw, fw.case.require("abstract"), model := x.model())
    fw.run_initializers(net)
    _are_abstract(fw, "it has storage", held := variables(fw, net, model), False)
    for leaf, v in held:
        fw.check("it has its initializer's value", same(fw.read(v), _initial(fw, leaf)))
    _described(fw, net, model)


@law("abstract.load", needs=NEEDS, load_from=EACH, origin=ORIGINS, x=DECLARABLE)
def test_load(fw: Recorder, origin: Route, x: Tree) -> None:
    net = _abstract(fw, origin, model := x.model())
    is_refused = fw.attempt.load_from(net, built(fw, model)) is None
    held = _persistent(fw, net, model)
    if is_refused or fw.sees(equal(fw.is_abstract(held[0][1]), True)):
        _are_abstract(fw, "all are filled, or none", held, True)
        fw.choose("refused" if is_refused else "ignored")
    else:
        for leaf, v in held:
            fw.check("it has the loaded value", same(fw.read(v), leaf.values(fw.case)))
        fw.choose("filled")
    _described(fw, net, model)


@law(
    "abstract.initialize-loaded",
    needs=[*NEEDS, "abstract(fill)"],
    run_initializers=EACH,
    load_from=_first_load,
)
def test_initialize_loaded(fw: Recorder) -> None:
    net = _abstract(fw, fw.case.require("abstract"), model := Branch(w=Leaf(1)))
    fw.attempt.load_from(net, built(fw, model))
    ((leaf, v),) = variables(fw, net, model)
    if fw.sees(equal(fw.is_abstract(v), True)):
        raise Unsupported("a load does not fill an abstract module")
    is_refused = fw.attempt.run_initializers(net) is None
    if not is_refused and fw.sees(same(fw.read(v), _initial(fw, leaf))):
        fw.choose("overwritten")
    else:
        fw.check(
            "it has the loaded value or its initializer's", same(fw.read(v), leaf.values(fw.case))
        )
        fw.choose("refused" if is_refused else "kept")


@law(
    "abstract.ties",
    needs=["branch", "abstract"],
    step=routes("abstract_module", "allocate", "run_initializers", "load_from"),
    x=TIED,
)
def test_ties(fw: Recorder, step: Route, x: Tree) -> None:
    is_origin = step.operation.name == "abstract_module"
    net = _abstract(fw, step if is_origin else fw.case.require("abstract"), model := x.model())
    if step.operation.name == "load_from":
        fw.attempt.via(step, net, built(fw, model))
    elif not is_origin:
        with fw.setup():
            fw.via(step, net, *([fw.case.device] if step.operation.name == "allocate" else []))
    tree.keeps_ties(fw, net, model)
