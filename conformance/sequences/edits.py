"""The alphabet of edits to a module, and short programs of them.

An edit of a container is a plain function of the module that holds it, and of new items. The same
function edits the model, so what Python's own containers do is the oracle.
"""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from varspec.testing import Case, Recorder, Ref

from .tree_model import ADDERS, Branch, Builder, Leaf, Node, Role, children, layer

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def _append(net: Any, new: Any) -> None:
    net.held.append(new)


def _insert(net: Any, new: Any) -> None:
    net.held.insert(1, new)


def _insert_first(net: Any, new: Any) -> None:
    net.held.insert(0, new)


def _insert_from_end(net: Any, new: Any) -> None:
    net.held.insert(-1, new)


def _insert_past_the_end(net: Any, new: Any) -> None:
    net.held.insert(9, new)


def _insert_before_the_start(net: Any, new: Any) -> None:
    net.held.insert(-9, new)


def _extend(net: Any, first: Any, second: Any) -> None:
    net.held.extend([first, second])


def _extend_by_iterator(net: Any, first: Any, second: Any) -> None:
    net.held.extend(iter([first, second]))


def _add_in_place(net: Any, first: Any, second: Any) -> None:
    net.held += [first, second]


def _repeat_first(net: Any) -> None:
    net.held.append(net.held[0])


def _replace(net: Any, new: Any) -> None:
    net.held[1] = new


def _replace_last(net: Any, new: Any) -> None:
    net.held[-1] = new


def _replace_slice(net: Any, first: Any, second: Any) -> None:
    net.held[1:3] = [first, second]


def _replace_slice_by_fewer(net: Any, new: Any) -> None:
    net.held[:2] = [new]


def _replace_every_other(net: Any, first: Any, second: Any) -> None:
    net.held[::-2] = [first, second]


def _pop_first(net: Any) -> None:
    net.held.pop(0)


def _pop_last(net: Any) -> None:
    net.held.pop(-1)


def _put_first_back(net: Any) -> None:
    item = net.held[0]
    net.held.pop(0)
    net.held.append(item)


def _remove_first(net: Any) -> None:
    net.held.remove(net.held[0])


def _delete(net: Any) -> None:
    del net.held[1]


def _delete_slice(net: Any) -> None:
    del net.held[:2]


def _delete_every_other(net: Any) -> None:
    del net.held[::2]


def _delete_backwards(net: Any) -> None:
    del net.held[::-2]


def _keep_slice(net: Any) -> None:
    net.held = net.held[1:]


def _clear(net: Any) -> None:
    net.held.clear()


def _put(net: Any, new: Any) -> None:
    net.held["d"] = new


def _put_default(net: Any, unused: Any, new: Any) -> None:
    net.held.setdefault("a", unused)
    net.held.setdefault("e", new)


def _update(net: Any, first: Any, second: Any) -> None:
    net.held.update({"g": first, "f": second})


def _update_by_pairs(net: Any, first: Any, second: Any) -> None:
    net.held.update([("g", first), ("f", second)])


def _repeat_key(net: Any) -> None:
    net.held["h"] = net.held["b"]


def _replace_key(net: Any, new: Any) -> None:
    net.held["b"] = new


def _pop_key(net: Any) -> None:
    net.held.pop("b")


def _rename_key(net: Any) -> None:
    item = net.held["b"]
    net.held.pop("b")
    net.held["i"] = item


def _pop_if_there(net: Any) -> None:
    net.held.pop("absent", None)
    net.held.pop("b", None)


def _delete_key(net: Any) -> None:
    del net.held["b"]


def _pop_each_item(net: Any) -> None:
    for _ in range(len(net.held)):
        net.held.popitem()


def _add(net: Any, new: Any) -> None:
    net.held.add(new)


def _add_several(net: Any, first: Any, second: Any) -> None:
    net.held.update([first, second])


def _remove_each(net: Any) -> None:
    for item in list(net.held):
        net.held.remove(item)


def _discard_each(net: Any) -> None:
    for item in list(net.held):
        net.held.discard(item)


def _pop_each(net: Any) -> None:
    for _ in range(len(net.held)):
        net.held.pop()


def _named(*edits: Callable[..., None]) -> dict[str, Callable[..., None]]:
    return {edit.__name__.strip("_").replace("_", "-"): edit for edit in edits}


_CONTAINER_EDITS = {
    "list": _named(
        *(_append, _insert, _insert_from_end, _extend, _add_in_place, _repeat_first, _replace),
        *(_replace_last, _pop_first, _pop_last, _remove_first, _delete, _delete_slice),
        *(_insert_first, _keep_slice, _clear, _insert_past_the_end, _insert_before_the_start),
        *(_replace_slice, _replace_slice_by_fewer, _put_first_back, _extend_by_iterator),
        *(_replace_every_other, _delete_every_other, _delete_backwards),
    ),
    "dict": _named(
        *(_put, _put_default, _update, _update_by_pairs, _repeat_key, _replace_key, _pop_key),
        *(_pop_if_there, _delete_key, _pop_each_item, _clear, _rename_key),
    ),
    "set": _named(_add, _add_several, _remove_each, _discard_each, _pop_each, _clear),
}
_PAIRS = {
    "list": (("insert", "repeat-first", "delete"), ("append", "pop-last", "delete-slice")),
    "dict": (("put", "repeat-key", "pop-key"), ("replace-key", "pop-key")),
    "set": (("clear",), ("add",)),
    "member": (("nothing",), ("parameter", "buffer")),
}
"""Of `gate`: an edit that may leave the books wrong, and then one that relies on them."""
_ADDITIONS = {
    "list": ("append", "insert-first", "extend", "add-in-place"),
    "dict": ("put", "update"),
    "set": ("add", "add-several"),
    "member": (),
}
"""The edits that need no item to be there."""
_MEMBER_NEEDS = {
    "nothing": "delete_member",
    "parameter": "set_member",
    "module": "set_member",
    **{role.value: operation for role, operation in ADDERS.items()},
}
"""An edit of an attribute is named after what it puts there."""


def _kind(case: Case) -> str:
    """`list`, `dict`, `set`, or `member` for the module's own attribute."""
    kind: str = case.axes["holder"].operation.name.rpartition("_")[2]
    return kind


@dataclass(frozen=True)
class Program:
    edits: tuple[str, ...]
    start: str = ""
    """What the attribute is at first, if it is no container."""
    since = "1.1"
    is_extreme = False

    @property
    def size(self) -> int:
        return len(self.edits)

    @property
    def label(self) -> str:
        return "-to-".join([self.start, *self.edits]) if self.start else " then ".join(self.edits)

    def __str__(self) -> str:
        return f"the edit {self.label}"


def _alphabet(case: Case) -> list[str]:
    if _kind(case) == "member":
        return [edit for edit, need in _MEMBER_NEEDS.items() if case.has(need)]
    return list(_CONTAINER_EDITS[_kind(case)])


def _programs(case: Case, words: Sequence[tuple[str, ...]]) -> list[Program]:
    alphabet = _alphabet(case)
    starts = alphabet if _kind(case) == "member" else [""]
    known = [edits for edits in words if set(edits) <= set(alphabet)]
    return [Program(e, start) for start in starts for e in known if not start == e[0] == "nothing"]


def single_edits(case: Case) -> list[Program]:
    return _programs(case, [(edit,) for edit in _alphabet(case)])


def additions(case: Case) -> Sequence[str]:
    return _ADDITIONS[_kind(case)]


class Programs:
    """The family of examples. A case's `holder` is the route that makes what is edited."""

    def fixed(self, case: Case) -> list[Program]:
        pairs = list(itertools.product(*_PAIRS[_kind(case)]))
        return single_edits(case) + _programs(case, pairs)

    def further(self, case: Case) -> list[Program]:
        return _programs(case, list(itertools.product(_alphabet(case), repeat=2)))

    def strategy(self, case: Case) -> SearchStrategy[Program]:
        from hypothesis import strategies as st

        edits = st.lists(st.sampled_from(_alphabet(case)), min_size=1, max_size=8).map(tuple)
        starts = list(dict.fromkeys(program.start for program in single_edits(case)))
        return st.builds(Program, edits, st.sampled_from(starts))


PROGRAMS = Programs()


class Editor:
    """A module and its model, whose attribute `held` is edited in step."""

    def __init__(self, fw: Recorder, program: Program, *, items: int = 3) -> None:
        self._fw, self._program, self._kind = fw, program, _kind(fw.case)
        self._numbers = itertools.count(1)
        self._build = Builder(fw)
        self.model = Branch(w=self._new("parameter"))
        if program.start != "nothing":
            held = self._new(program.start) if program.start else self._filled(items)
            vars(self.model)["held"] = held
        with fw.setup():
            self.net: Ref = self._make_net()

    def run(self) -> Iterator[bool]:
        """Whether each edit is accepted. It ends at a refusal, and at the first breach."""
        fw, program = self._fw, self._program
        for count, edit in enumerate(program.edits, 1):
            fw.example_class = Program(program.edits[:count], program.start).label
            try:
                is_accepted = self._assign(edit) if self._kind == "member" else self._edit(edit)
            except LookupError:  # The model has no such item, so the edit means nothing here.
                return
            yield is_accepted
            if fw.failures or not is_accepted:
                return

    def _make_net(self) -> Ref:
        if self._kind == "member":
            return self._build(self.model)
        # By the axis, since the case's `holder` does not fix its operation's route.
        held = vars(self.model)["held"]
        items = {key: self._build(item) for key, item in children(held).items()}
        content = items if self._kind == "dict" else list(items.values())
        container = self._fw.via(self._fw.case.axes["holder"], content)
        net: Ref = self._fw.branch({"w": self._build(vars(self.model)["w"]), "held": container})
        return net

    def _new(self, what: str = "") -> Node:
        holds_modules = self._fw.case.axes["holder"].operation.name.startswith("module")
        what = what or ("module" if holds_modules else "parameter")
        number = next(self._numbers)
        return layer(number) if what == "module" else Leaf(number, Role(what))

    def _filled(self, count: int) -> Node:
        items: list[Any] = [self._new() for _ in range(count)]
        if self._kind == "dict":
            return dict(zip("cab"[:count], items, strict=True))
        return items if self._kind == "list" else set(items)

    def _edit(self, name: str) -> bool:
        edit = _CONTAINER_EDITS[self._kind][name]
        new = [self._new() for _ in range(edit.__code__.co_argcount - 1)]
        edited = Branch(held=copy.copy(vars(self.model)["held"]))
        try:
            edit(edited, *new)
        except ValueError as error:  # A slice with a step takes just as many items as it has.
            raise LookupError(name) from error
        with self._fw.setup():
            items = [self._build(item) for item in new]
        if self._fw.attempt.call(edit, self.net, *items) is None:
            return False
        vars(self.model).update(vars(edited))
        return True

    def _assign(self, what: str) -> bool:
        fw, members = self._fw, vars(self.model)
        if what == "nothing":
            was = members.pop("held")
            if fw.attempt.delete_member(self.net, "held") is None:
                members["held"] = was
            return "held" not in members
        new = self._new(what)
        with fw.setup():
            if isinstance(new, Leaf) and new.role in ADDERS:
                route, member = fw.case.require(ADDERS[new.role]), self._build.array(new)
            else:
                route, member = fw.case.axes["holder"], self._build(new)
        if fw.attempt.via(route, self.net, "held", member) is None:
            return False
        members["held"] = new
        return True
