"""Chapter 16, first half: what is done to a module is done to all that it holds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from varspec.protocol.routes import Route
from varspec.testing import EACH, Case, Recorder, Ref, close, either, equal, law, same

from .sequences import tree_checks as tree
from .sequences.tree_model import (
    Branch,
    Builder,
    Leaf,
    Role,
    attribute,
    built,
    children,
    layer,
    leaves,
    numbers,
    places,
    reached,
    variables,
)
from .sequences.trees import LIVE, LOADABLE, LONG, NESTED, PADDED, TIED, UNTIED, Tree, Trees
from .support import given, then, when
from .support.axes import can_freeze, other_float, routes
from .support.shapes import fitted
from .support.values import carrier, ramp

LISTED = ["branch", "list_all"]
OFFSET = 50
"""By so much the numbers in a second module are higher."""
REBUILDING = ("move_module", "cast_module", "clone_module", "load_from")


def _target(case: Case) -> Sequence[str | None]:
    """Where a `step` goes, if it is a move."""
    operation = case.axes["step"].operation.name
    if operation == "move_module":
        return [device for device in case.backend.devices if device != case.device][:1]
    return [None] if operation != "cast_module" or other_float(case) else []


def _first_write(case: Case) -> list[Route]:
    """The others may write by putting a new variable in the old one's place."""
    return case.routes("write")[:1]


def _computed(fw: Recorder, net: Ref) -> Ref:
    """A value that still waits to be computed has no storage that could be shared."""
    fw.list_all(net)
    return net


def _after(fw: Recorder, step: Route, net: Ref, model: Branch) -> Ref:
    """The module or its copy, after a step that keeps its numbers."""
    source = built(fw, model) if step.operation.name == "load_from" else None
    arguments: dict[str, object] = {"module": net, "source": source, "flag": False}
    arguments |= {"device": fw.case.devices[-1], "dtype": other_float(fw.case)}
    result: Ref = fw.via(step, *(arguments[name] for name in step.operation.positional))
    return result if step.operation.returns == "Module" else net


def _submodule(fw: Recorder, net: Ref, model: Branch) -> tuple[Branch, Ref]:
    """The first below the root or, if no path leads to one, the root."""
    found = [(node, made) for node, made in reached(fw, net, model) if isinstance(node, Branch)]
    return found[:2][-1]


@law("module.lists", needs=LISTED, x=UNTIED + TIED)
def test_lists(fw: Recorder, x: Tree) -> None:
    net = Builder(fw)(model := x.model())
    listings = ["list_all", "list_trainable", "list_non_trainable"]
    tree.lists_as(fw, "it lists what it holds", net, model, listings)
    if fw.has("count_elements"):
        count = sum(values.size for values in fw.list_all(net).value)
        fw.check("it counts what it lists", equal(fw.count_elements(net), count))
    if fw.has("list_named"):
        tree.all_are_named(fw, tree.names_are_paths(fw, net, model), model)


def _ties(case: Case) -> list[str]:
    return [x.label.replace(" ", "-") for x in TIED.fixed(case)]


@law("module.tied-listing", needs=LISTED, list_all=EACH, tie=_ties)
def test_tied_listing(fw: Recorder, tie: str) -> None:
    model = TIED.fixed(fw.case)[_ties(fw.case).index(tie)].model()
    listed = fw.list_all(built(fw, model))
    once = tree.is_exactly(listed, numbers(model))
    each = tree.is_exactly(listed, [x.number for _, x in places(model) if isinstance(x, Leaf)])
    fw.check("a tie is listed once, or for each path", either(each, once))
    fw.choose("once" if once.holds else "each")


_ORDERS = {"as-given": [1, 2, 3], "own-first": [2, 3, 1], "by-name": [3, 2, 1]}


@law("module.order", needs=LISTED, list_all=EACH)
def test_order(fw: Recorder) -> None:
    listed = fw.list_all(built(fw, Branch(c=layer(1), b=Leaf(2), a=Leaf(3))))
    orders = {option: tree.is_in_order(listed, order) for option, order in _ORDERS.items()}
    fw.check("the order follows a rule", either(*orders.values()))
    for option in (option for option, condition in orders.items() if condition.holds):
        fw.choose(option)


@law(
    "module.order-stable",
    needs=LISTED,
    step=routes(*REBUILDING, "set_trainable"),
    other=_target,
    x=Trees(NESTED) + LONG,
)
def test_order_stable(fw: Recorder, step: Route, x: Tree) -> None:
    model = x.model()
    with fw.setup():
        first = fw.list_all(built(fw, model))
        net = _after(fw, step, built(fw, model), model)
    order = tree.numbers_in(first)
    fw.check("the order is that of a module built alike", tree.is_in_order(fw.list_all(net), order))
    if all(isinstance(member, list) for member in children(model).values()):
        fw.check("a list is listed in its order", tree.is_in_order(first, numbers(model)))


@law("module.saves", needs=["branch"], list_saved=EACH, x=UNTIED + TIED)
def test_saves(fw: Recorder, x: Tree) -> None:
    """This is where `add_buffer` and `add_transient` differ."""
    model = x.model()
    tree.lists_as(fw, "it saves what is persistent", built(fw, model), model, ["list_saved"])


@law("module.loads", needs=["branch"], load_from=EACH, x=LOADABLE + TIED + LONG + PADDED)
def test_loads(fw: Recorder, x: Tree) -> None:
    model, other = x.model(), x.model()
    net, source = built(fw, model), built(fw, model, offset=OFFSET)
    if fw.has("set_trainable"):  # Neither the flags nor an order that rests on them may be loaded.
        with fw.setup():
            fw.set_trainable(_submodule(fw, source, model)[1], False)
    fw.load_from(net, source)
    for leaf, theirs in zip(leaves(model), leaves(other), strict=True):
        theirs.number += OFFSET
        leaf.number = leaf.number if leaf.role is Role.TRANSIENT else theirs.number
    tree.is_as(fw, "it takes what is persistent", net, model)
    tree.has_values(fw, "the source stays as it was", source, other)


@law(
    "module.converts",
    needs=["branch"],
    step=routes("move_module", "cast_module"),
    other=_target,
    x=UNTIED,
)
def test_converts(fw: Recorder, step: Route, x: Tree) -> None:
    model = x.model()
    net = _after(fw, step, built(fw, model), model)
    for leaf, v in variables(fw, net, model):
        if step.operation.name == "move_module":
            then.lies_on(fw, "each variable is moved", v, fw.case.devices[-1])
        else:
            fw.check("each variable is cast", equal(fw.dtype(v), other_float(fw.case)))
        tolerance = 1e-2 if step.operation.name == "cast_module" else 0
        fw.check("the value stays", close(fw.read(v), leaf.values(fw.case), tolerance))
        tree.flag_is(fw, "the flag stays", v, leaf)
    tree.lists_as(fw, "it lists as before", net, model)


def _counter(case: Case) -> Sequence[str]:
    has_target = bool(other_float(case))
    return [dtype for dtype in ("int64", "int32") if dtype in case.dtypes and has_target][:1]


@law("module.keeps-counters", needs=["branch", "add_buffer"], cast_module=EACH, counter=_counter)
def test_keeps_counters(fw: Recorder, counter: str) -> None:
    count = fitted(fw.case, ramp((3,), counter))
    with fw.setup():
        inner = built(fw, layer(1))
        fw.add_buffer(inner, "count", given.array(fw, count, counter))
        net = fw.branch({"inner": inner})
    inner = fw.call(attribute, fw.cast_module(net, other_float(fw.case)), "inner")
    fw.check("the counter stays", same(fw.read(fw.call(attribute, inner, "count")), count))


@law("module.copy", needs=["branch"], clone_module=EACH, x=UNTIED + TIED + LONG)
def test_copy(fw: Recorder, x: Tree) -> None:
    net = built(fw, model := x.model())
    if has_modes := fw.has("set_training", "is_training"):
        with fw.setup():
            fw.set_training(net, False)
    clone = fw.clone_module(net)
    tree.is_as(fw, "the copy is equal", clone, model)
    if has_modes:
        fw.check("the copy has the same mode", equal(fw.is_training(clone), False))


@law("module.copy-independent", needs=LISTED, clone_module=EACH, write=_first_write, x=LIVE)
def test_copy_independent(fw: Recorder, write: Route, x: Tree) -> None:
    net = built(fw, model := x.model())
    with fw.setup():
        clone = fw.clone_module(_computed(fw, net))
        for _, v in variables(fw, clone, model):
            fw.read(when.overwrite(fw, write, v, Leaf(OFFSET).values(fw.case)))
        if fw.has("set_trainable"):
            fw.set_trainable(clone, False)
        if fw.has("delete_member"):
            fw.attempt.delete_member(clone, next(iter(children(model))))
        if fw.has("set_member"):
            fw.set_member(clone, "further", built(fw, layer(OFFSET)))
    tree.is_as(fw, "the original stays as it was", net, model)


@law("module.ties", needs=["branch"], step=routes(*REBUILDING), other=_target, x=TIED)
def test_ties(fw: Recorder, step: Route, x: Tree) -> None:
    model = x.model()
    with fw.setup():
        net = _after(fw, step, built(fw, model), model)
    tree.keeps_ties(fw, net, model)


@law(
    "module.distinct",
    needs=LISTED,
    step=routes(*REBUILDING),
    other=_target,
    write=_first_write,
)
def test_distinct(fw: Recorder, step: Route, write: Route) -> None:
    model = Branch(a=Leaf(1), b=Leaf(1), inner=layer(1))
    with fw.setup():
        net = _after(fw, step, _computed(fw, built(fw, model)), model)
        (_, first), *others = variables(fw, net, model)
        dtype = fw.dtype(first).value
        values = fitted(fw.case, np.full(3, OFFSET, carrier(dtype)))
        fw.read(fw.via(write, first, given.array(fw, values, dtype, fw.case.devices[-1])))
    for leaf, v in others:
        fw.check("a write to one leaves the others", close(fw.read(v), leaf.values(fw.case), 1e-2))
    fw.check("each is listed", tree.is_exactly(fw.list_all(net), [OFFSET, 1, 1]))


@law("module.freeze", needs=["branch"], set_trainable=EACH, x=LIVE + TIED)
def test_freeze(fw: Recorder, x: Tree) -> None:
    net = built(fw, model := x.model())
    inner_model, inner = _submodule(fw, net, model)
    for label, part, module, flag in (
        ("freezing a submodule freezes what it holds", inner_model, inner, False),
        ("freezing freezes what it holds", model, net, False),
        ("unfreezing undoes it", model, net, True),
    ):
        fw.set_trainable(module, flag)
        tree.set_flags(part, flag)
        tree.is_as(fw, label, net, model)


@law(
    "module.unfreeze-frozen",
    needs=["branch", "requires_grad"],
    set_trainable=lambda case: case.routes("set_trainable") if can_freeze(case) else [],
)
def test_unfreeze_frozen(fw: Recorder) -> None:
    net = built(fw, model := Branch(w=Leaf(1, Role.FROZEN)))
    fw.set_trainable(net, True)
    is_live = fw.sees(equal(fw.requires_grad(fw.call(attribute, net, "w")), True))
    tree.set_flags(model, is_live)
    tree.lists_as(fw, "the listings follow the flag", net, model)
    fw.choose("live" if is_live else "frozen")


@law("module.unfreeze-inner", needs=["branch"], set_trainable=EACH, list_trainable=EACH)
def test_unfreeze_inner(fw: Recorder) -> None:
    net = built(fw, model := NESTED.model())
    inner_model, inner = _submodule(fw, net, model)
    fw.set_trainable(net, False)
    fw.set_trainable(inner, True)
    tree.lists_as(fw, "the submodule is live", inner, inner_model)
    is_hidden = fw.sees(tree.is_exactly(fw.list_trainable(net), []))
    tree.set_flags(model, False)
    tree.set_flags(inner_model, not is_hidden)
    tree.lists_as(fw, "all of the submodule is listed, or none", net, model)
    fw.choose("hidden" if is_hidden else "listed")


@law("module.mode", needs=["branch", "is_training"], set_training=EACH, x=UNTIED + TIED)
def test_mode(fw: Recorder, x: Tree) -> None:
    net = built(fw, model := x.model())
    modules = [(node, made) for node, made in reached(fw, net, model) if isinstance(node, Branch)]
    modes: dict[int, bool] = {}
    for (part, module), flag in ((modules[0], False), (modules[:2][-1], True), (modules[0], True)):
        fw.set_training(module, flag)
        modes |= {id(node): flag for _, node in places(part)}
        for node, made in modules:
            fw.check("the mode reaches what it holds", equal(fw.is_training(made), modes[id(node)]))
        if not flag:
            tree.is_as(fw, "values and flags stay", net, model)
