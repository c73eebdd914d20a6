"""Chapter 16, second half: editing a module."""

from __future__ import annotations

import gc
import weakref
from typing import Any

from varspec.protocol.routes import Route
from varspec.testing import EACH, Case, Recorder, Seen, either, equal, identical, law

from .sequences import tree_checks as tree
from .sequences.edits import PROGRAMS, Editor, Program, additions, single_edits
from .sequences.tree_model import Branch, Leaf, attribute, built, layer
from .support import given, then, when
from .support.axes import first_route, flags, none_or_each, routes
from .support.compilers import PLAIN_ROUTES
from .support.examples import ORDINARY, Sample
from .support.shapes import ordinary

_HOLDERS = (
    *("module_list", "variable_list", "module_dict", "variable_dict", "module_set"),
    "set_member",
)
HOLDERS = routes(*_HOLDERS)
NEEDS = ["branch", "list_all", "|".join(_HOLDERS)]


def _listings(x: Program) -> list[str]:
    """Only an attribute can be a buffer, for which being listed and being saved differ."""
    return ["list_all", "list_saved"] if x.start else ["list_all"]


def _lengths(net: Any) -> list[int]:
    return [len(net.held), sum(1 for _ in net.held)]


@law("module.edits", needs=NEEDS, holder=HOLDERS, x=PROGRAMS)
def test_edits(fw: Recorder, x: Program) -> None:
    editor = Editor(fw, x)
    net, model = editor.net, editor.model
    for is_accepted in editor.run():
        label = "it ends as in Python" if is_accepted else "a refusal changes nothing"
        with fw.expecting(label, refusal=True):
            if isinstance(held := vars(model).get("held"), list | dict | set):
                fw.check(label, equal(fw.observe(_lengths, net), [len(held)] * 2))
            tree.has_values(fw, label, net, model)
        for name, listed, expected in tree.listings(fw, net, model, _listings(x)):
            fw.check(f"it lists what it holds ({name})", tree.includes(listed, expected))


@law("module.edits-release", needs=NEEDS, holder=HOLDERS, x=PROGRAMS)
def test_edits_release(fw: Recorder, x: Program) -> None:
    """This is what shows a `delete_member` that does nothing."""
    editor = Editor(fw, x)
    for _ in editor.run():
        for name, listed, expected in tree.listings(fw, editor.net, editor.model, _listings(x)):
            fw.check(f"it lists only what it holds ({name})", tree.has_only(listed, expected))
        if fw.has("list_named"):
            tree.names_are_paths(fw, editor.net, editor.model)


_LATE_EDITS = ("add-after-a-call", "delete-and-add-after-a-call")
_PLAIN_EDITS = ("add-over-a-number", "add-over-a-deleted-number")


def _edits(case: Case) -> list[str]:
    has_layer = all(map(case.has, ("layer", "call_layer", "keys", "delete_member")))
    is_late_too = has_layer and case.axes["holder"] in first_route("set_member")(case)
    is_member = case.axes["holder"].operation.name == "set_member"
    further = [*_LATE_EDITS * is_late_too, *_PLAIN_EDITS * is_member]
    return [*(program.label for program in single_edits(case)), *further]


def _accepts_late(fw: Recorder, *, deletes: bool) -> bool:
    """A framework may close a layer to further state once it is built."""
    v = given.variable(fw, ordinary(fw.case))
    with fw.setup():
        fw.call_layer(dense := fw.layer(4), v)
        last = fw.keys(dense).value[-1]
    if deletes:
        fw.attempt.delete_member(dense, last)
    return fw.attempt.set_member(dense, "further", v) is not None


def _accepts_over_a_number(fw: Recorder, *, deletes: bool) -> bool:
    """A framework may remember that an attribute was no variable."""
    own, held = Leaf(1), Leaf(2)
    net, v = built(fw, Branch(w=own)), built(fw, held)
    if fw.attempt.call(setattr, net, "held", 3) is None:
        return False
    if deletes:
        fw.attempt.call(delattr, net, "held")
    if fw.attempt.via(fw.case.axes["holder"], net, "held", v) is None:
        return False
    tree.lists_as(fw, "it is listed", net, Branch(w=own, held=held))
    return True


@law("module.edit-allowed", needs=NEEDS, holder=HOLDERS, edit=_edits)
def test_edit_allowed(fw: Recorder, edit: str) -> None:
    if edit in _LATE_EDITS + _PLAIN_EDITS:
        accepts = _accepts_late if edit in _LATE_EDITS else _accepts_over_a_number
        fw.choose("accepted" if accepts(fw, deletes="delete" in edit) else "refused")
        return
    editor = Editor(fw, next(x for x in single_edits(fw.case) if x.label == edit))
    (is_accepted,) = editor.run()
    tree.has_values(fw, "the other members stay", editor.net, Branch(w=vars(editor.model)["w"]))
    fw.choose("accepted" if is_accepted else "refused")


@law("module.starts-empty", needs=NEEDS, holder=HOLDERS, edit=additions)
def test_starts_empty(fw: Recorder, edit: str) -> None:
    program, label = Program((edit,)), "an empty container takes it too"
    if not all(Editor(fw, program).run()):
        return
    editor = Editor(fw, program, items=0)
    if all(editor.run()):
        tree.lists_as(fw, label, editor.net, editor.model, ["list_all"])
    else:
        fw.fail(label, "refused", "no exception", "a refusal")


def _is_like(member: Any, container: Any) -> bool:
    return isinstance(member, type(container))


def _append_inside(container: Any, key: int | str, new: Any) -> None:
    container[key].append(new)


@law(
    "module.containers",
    needs=["branch", "list_all", "module_list"],
    holder=routes("module_list", "module_dict"),
)
def test_containers(fw: Recorder, holder: Route) -> None:
    key = "a" if holder.operation.name == "module_dict" else 0
    with fw.setup():
        inner = fw.via(fw.case.backend.routes["module_list"][0], [built(fw, layer(1))])
        container = fw.via(holder, {key: inner} if key else [inner])
        net = fw.branch({"held": container})
    member = fw.call(attribute, net, "held")
    fw.check("it is of its class", equal(fw.observe(_is_like, member, container), True))
    if fw.attempt.call(_append_inside, member, key, built(fw, layer(2))) is not None:
        fw.check("a list inside it is tracked", tree.is_exactly(fw.list_all(net), [1, 2]))


def _keys(net: Any) -> list[str]:
    return sorted(net.held)


@law("module.private-name", needs=NEEDS[:2], holder=first_route("branch", "variable_dict"))
def test_private_name(fw: Recorder, holder: Route) -> None:
    net = fw.via(holder, {"_w": built(fw, Leaf(1)), "w": built(fw, Leaf(2))})
    if holder.operation.name != "branch":
        net = fw.branch({"held": net})
        fw.check("a dict has both keys", equal(fw.observe(_keys, net), ["_w", "w"]))
    listed = fw.list_all(net)
    is_listed, is_hidden = tree.is_exactly(listed, [1, 2]), tree.is_exactly(listed, [2])
    fw.check("the other one is listed", either(is_hidden, is_listed))
    fw.choose("listed" if is_listed.holds else "hidden")


_USES = {
    "set_member": "set_member(net, 'inner', other.inner)",
    "delete_member": "delete_member(net, 'inner')",
    "load_from": "load_from(net, other)",
    "clone_module": "clone_module(net)",
    "set_trainable": "set_trainable(net, False)",
    "list_all": "list_all(net)",
}


def _is_freed(make: Any, inner: Any, use: Any, other: Any) -> bool:
    """Whether a new module dies with its last reference, after this use."""
    net = make(inner)
    gc.disable()
    try:
        use(net, other)
        watched = weakref.ref(net)
        del net
        return watched() is None
    finally:
        gc.enable()


@law("module.freed", needs=["branch"], use=lambda case: list(filter(case.has, _USES)))
def test_freed(fw: Recorder, use: str) -> None:
    make = fw.function("lambda inner: branch(dict(inner=inner))")
    other = built(fw, Branch(inner=layer(2)))

    def is_freed_after(source: str) -> Seen | None:
        step = fw.function(f"lambda net, other: {source}")
        seen: Seen | None = fw.attempt.observe(_is_freed, make, built(fw, layer(1)), step, other)
        return seen

    if (unused := is_freed_after("None")) is None or fw.sees(equal(unused, False)):
        return
    is_freed_after(_USES[use])  # A first use may import something, and so keep the stack alive.
    if (used := is_freed_after(_USES[use])) is not None:
        fw.check("it is freed with its last reference", equal(used, True))


@law(
    "module.registers",
    needs=["branch"],
    set_member=EACH,
    mode=none_or_each("ambient"),
    flag=flags,
    x=ORDINARY,
)
def test_registers(fw: Recorder, mode: Route | str, flag: bool | None, x: Sample) -> None:
    v = given.variable(fw, x.values / 3, flag=flag)
    before = then.state(fw, v)
    with when.under(fw, mode):
        first, second = fw.branch({}), fw.branch({})
        fw.set_member(first, "w", v)
        fw.set_member(second, "w", fw.call(attribute, first, "w"))
    held, tied = (fw.call(attribute, module, "w") for module in (first, second))
    fw.check("assigning a member ties it", identical(fw.unwrap(tied), fw.unwrap(held)))
    fw.check("it holds that very parameter", identical(fw.unwrap(held), fw.unwrap(v)))
    then.unchanged(fw, "the parameter is what it was", v, before)


@law("module.mistake", guarded=EACH, x=ORDINARY, **PLAIN_ROUTES)
def test_mistake(fw: Recorder, x: Sample) -> None:
    fw.guarded(given.variable(fw, x.values), given.variable(fw, x.other), False)
    a, b = given.variable(fw, x.values), given.variable(fw, x.other)
    before = {v: then.state(fw, v) for v in (a, b)}
    fw.choose("refused" if fw.attempt.guarded(a, b, True) is None else "accepted")
    for v, state in before.items():
        then.unchanged(fw, "the parameters stay as they were", v, state)
