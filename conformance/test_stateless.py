"""Chapter 17: stateless calls."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    FILL,
    Case,
    Lambda,
    Recorder,
    Ref,
    Seen,
    Unsupported,
    close,
    either,
    equal,
    identical,
    law,
    same,
)
from varspec.testing.recorder import Caller

from .support import given, then
from .support.axes import can_freeze
from .support.compilers import apply, first, first_updates, is_first, one_kind, uneven, updating
from .support.examples import ORDINARY, Sample
from .support.shapes import misfit_shape

NETS = ("branch", "storage", "to_numpy")


def _at(net: Any, path: str) -> Any:
    return operator.attrgetter(path)(net)


def _reported(outcome: Any, path: str) -> Any:
    return outcome[1].get(path)


def _under(mode: Any, function: Any) -> Any:
    def entered(net: Any) -> Any:
        with mode:
            return function(net)

    return entered


def _names_in(part: Any) -> list[str]:
    return sorted(part)


def _entry(entries: Any, key: str | int) -> Any:
    return entries[key]


class _Net:
    """A module, and what it held when it was made."""

    def __init__(self, fw: Recorder, module: Ref, paths: list[str]) -> None:
        self._fw, self.module = fw, module
        with fw.setup():
            self.members = {path: fw.call(_at, module, path) for path in paths}
            self.values = {path: fw.read(v).value for path, v in self.members.items()}
            self._states = {path: then.state(fw, v) for path, v in self.members.items()}

    def others(self, offset: float = 0.5) -> dict[str, Values]:
        """Other values for each variable, in another order than the module's."""
        return {path: -self.values[path] - offset for path in reversed(self.values)}

    def call(self, caller: Caller, mapping: dict[str, Ref], body: str, *values: Values) -> Any:
        """Call an expression of `net` and, if values are given, of `array`."""
        function = self._fw.function(f"lambda net{', array' * len(values)}: {body}")
        arrays = [given.array(self._fw, each) for each in values]
        return caller.call_stateless(self.module, mapping, function, arrays)

    def is_untouched(self) -> None:
        fw = self._fw
        for path, v in self.members.items():
            held = fw.call(_at, self.module, path)
            fw.check("the module holds its own variables", identical(held, v))
            then.unchanged(fw, "its variables stay as they were", v, self._states[path])


def _frozen(fw: Recorder, values: Values) -> Ref:
    """Frozen if it can be, since a call may report only the variables that are not trained."""
    return given.variable(fw, values, flag=False if can_freeze(fw.case) else None)


def _tree(fw: Recorder, x: Sample, start: int = 0) -> _Net:
    """Live parameters on two levels, a frozen one and, if there are any, a buffer."""
    values = [uneven(x) + start + 10 * n for n in range(4)]
    paths = ["w", "inner.w", "inner.frozen"]
    with fw.setup():
        inner = fw.branch({"w": given.variable(fw, values[1]), "frozen": _frozen(fw, values[2])})
        if fw.has("add_buffer"):
            fw.add_buffer(inner, "buffer", given.array(fw, values[3]))
            paths.append("inner.buffer")
        return _Net(fw, fw.branch({"w": given.variable(fw, values[0]), "inner": inner}), paths)


def _pair(fw: Recorder, x: Sample, *, is_live: bool = False) -> _Net:
    make = given.variable if is_live else _frozen
    with fw.setup():
        module = fw.branch({"a": make(fw, x.other), "b": make(fw, uneven(x) * 2)})
    return _Net(fw, module, ["a", "b"])


def _results(fw: Recorder, outcome: Ref, count: int) -> list[Seen]:
    """The values of the list of arrays that the call's function gave."""
    results = then.item(fw, outcome, 0)
    return [fw.to_numpy(then.item(fw, results, n)) for n in range(count)]


def _storages(paths: Iterable[str]) -> str:
    return f"[{', '.join(f'storage(net.{path})' for path in paths)}]"


USES = {"array": "storage(net.{})", "operand": "net.{} * 1", "host": "read(net.{})"}


@law("stateless.uses-given", needs=NETS, call_stateless=EACH, use=list(USES), x=ORDINARY)
def test_uses_given(fw: Recorder, use: str, x: Sample) -> None:
    net = _tree(fw, x)
    for values in (net.others(0.5), net.others(1.5)):
        body = f"[{', '.join(map(USES[use].format, values))}]"
        results = then.item(fw, net.call(fw, given.arrays(fw, **values), body), 0)
        for n, expected in enumerate(values.values()):
            if use == "host":
                seen = fw.observe(_entry, results, n)
            else:
                seen = (fw.read if use == "operand" else fw.to_numpy)(then.item(fw, results, n))
            fw.check("it has the given value", same(seen, expected))
        net.is_untouched()


@law("stateless.ambient", needs=NETS, call_stateless=EACH, ambient=EACH, x=ORDINARY)
def test_ambient(fw: Recorder, x: Sample) -> None:
    net = _pair(fw, x)
    values = net.others()
    mapping, twin = given.arrays(fw, **values), _frozen(fw, values["a"])
    with fw.inside(fw.ambient()):
        expected = fw.storage(twin)
    function = fw.call(_under, fw.ambient(), fw.function("lambda net: storage(net.a)"))
    outcome = fw.call_stateless(net.module, mapping, function, [])
    seen = fw.to_numpy(then.item(fw, outcome, 0))
    fw.check("it gives what it would outside a call", same(seen, fw.to_numpy(expected)))


def _targets(case: Case) -> list[str]:
    return (
        ["frozen", "buffer"] if case.has("add_buffer") and is_first(case, "write") else ["frozen"]
    )


def _writes(case: Case) -> list[Route]:
    """Every route in the first kind of call, and else the first. All are for parameters."""
    return case.routes("write")[: None if is_first(case, "call_stateless") else 1]


@law(
    "stateless.writes",
    needs=NETS,
    call_stateless=EACH,
    write=_writes,
    target=_targets,
    x=ORDINARY,
)
def test_writes(fw: Recorder, target: str, x: Sample) -> None:
    net, path = _tree(fw, x), f"inner.{target}"
    values = net.others()
    add = f"write(net.{path}, storage(net.{path}) + array)"
    caller = fw if is_first(fw.case, "write") else fw.attempt
    body = f"({add}, {add}, {_storages(values)})[-1]"
    outcome = net.call(caller, given.arrays(fw, **values), body, x.values)
    if outcome is not None and _writes_in_place(fw, x):
        values[path] = values[path] + x.values + x.values
        for seen, expected in zip(_results(fw, outcome, len(values)), values.values(), strict=True):
            fw.check("the call sees its writes, and no others", same(seen, expected))
        then.array_is(fw, "the write comes out", fw.call(_reported, outcome, path), values[path])
    net.is_untouched()


def _writes_in_place(fw: Recorder, x: Sample) -> bool:
    """A route may give a new variable, and leave the one that a module holds."""
    v = _frozen(fw, x.other)
    with fw.setup():
        fw.write(v, given.array(fw, x.values))
        return fw.sees(same(fw.read(v), x.values))


@law("stateless.updates", needs=NETS, call_stateless=EACH, update=first_updates, x=ORDINARY)
def test_updates(fw: Recorder, update: Route, x: Sample) -> None:
    net = _pair(fw, x)
    values = net.others()
    eager = fw.function(f"lambda v, array: storage({updating(update, 'v')})")
    with fw.setup():
        twin = _frozen(fw, values["a"])
        if (updated := fw.attempt.call(apply, eager, twin, given.array(fw, x.values))) is None:
            raise Unsupported("the update is refused outside a stateless call too")
        expected = fw.to_numpy(updated)
    body = f"({updating(update, 'net.a')}, [storage(net.a)])[-1]"
    outcome = net.call(fw, given.arrays(fw, **values), body, x.values)
    fw.check("the call sees its update", same(_results(fw, outcome, 1)[0], expected))
    then.array_is(fw, "the update comes out", fw.call(_reported, outcome, "a"), expected)
    net.is_untouched()


@law("stateless.replacement", needs=(*NETS, "set_member"), call_stateless=EACH, x=ORDINARY)
def test_replacement(fw: Recorder, x: Sample) -> None:
    net, new = _pair(fw, x), _frozen(fw, x.values)
    values = net.others()
    closure = fw.function("lambda new: lambda net: (set_member(net, 'a', new), storage(net.b))[-1]")
    replace = fw.call(apply, closure, new)
    outcome = fw.attempt.call_stateless(net.module, given.arrays(fw, **values), replace, [])
    if fw.sees(identical(fw.call(_at, net.module, "a"), new)):
        fw.choose("applied")
        return
    net.is_untouched()
    if outcome is None:
        fw.choose("refused")
    elif fw.sees(same(reported := fw.to_numpy(fw.call(_reported, outcome, "a")), x.values)):
        fw.choose("reported")
    else:
        fw.check("it reports the new value or the given one", same(reported, values["a"]))
        fw.choose("forgotten")


def _reaches(case: Case) -> list[str]:
    for_a_buffer = ["given-for-a-buffer"] if case.has("add_buffer") else []
    return ["given-array", *for_a_buffer, "variable-left-out"]


def _buffered(fw: Recorder, x: Sample) -> _Net:
    with fw.setup():
        module = fw.branch({"b": _frozen(fw, uneven(x) * 2)})
        fw.add_buffer(module, "a", given.array(fw, x.other))
    return _Net(fw, module, ["a", "b"])


@law(
    "stateless.write-reach",
    needs=NETS,
    call_stateless=EACH,
    write=first("write"),
    reach=_reaches,
    x=ORDINARY,
)
def test_write_reach(fw: Recorder, reach: str, x: Sample) -> None:
    net = _buffered(fw, x) if reach == "given-for-a-buffer" else _pair(fw, x)
    values, is_given = net.others(), reach != "variable-left-out"
    mapping = given.arrays(fw, **(values if is_given else {"b": values["b"]}))
    outcome = net.call(fw.attempt, mapping, "storage(write(net.a, array))", x.values)
    left = fw.to_numpy(mapping["a"]) if is_given else fw.read(net.members["a"])
    if outcome is not None and fw.sees(same(left, x.values)):
        fw.choose("written")
    else:
        fw.check("it has its old value", same(left, (values if is_given else net.values)["a"]))
        fw.choose("refused" if outcome is None else "kept")


def _flaws(case: Case) -> list[str]:
    return [
        "missing",
        "missing-live",
        "extra",
        "shape",
        "size",
        *(["dtype"] if "float16" in case.dtypes else []),
    ]


@law("stateless.mapping", needs=NETS, call_stateless=EACH, flaw=_flaws, x=ORDINARY)
def test_mapping(fw: Recorder, flaw: str, x: Sample) -> None:
    net = _pair(fw, x, is_live=flaw == "missing-live")
    values = net.others()
    mapping = given.arrays(fw, **values)
    if flaw.startswith("missing"):
        del mapping["a"]
        values["a"] = net.values["a"]
    elif flaw == "extra":
        mapping["c"] = given.array(fw, x.values)
    else:
        shape = misfit_shape(fw.case, x.shape[1:] if flaw == "shape" else (1, x.shape[1]))
        values["a"] = x.values.astype("float16") if flaw == "dtype" else np.resize(x.values, shape)
        mapping["a"] = given.array(fw, values["a"], dtype=values["a"].dtype.name)
    if (outcome := net.call(fw.attempt, mapping, _storages("ab"))) is None:
        fw.choose("refused")
    else:
        a, b = _results(fw, outcome, 2)
        fw.check("it has the given value", same(b, values["b"]))
        if flaw == "dtype" and fw.sees(same(a, x.values)):
            fw.choose("converted")
        else:
            fw.check("it has the given value", same(a, values["a"]))
            fw.choose("used")
    net.is_untouched()
    fw.check("the module gains no member", equal(fw.observe(hasattr, net.module, "c"), False))


def _tied(fw: Recorder, x: Sample, shared: str) -> _Net:
    """One variable under the names `a.w` and `b.w`."""
    with fw.setup():
        if shared == "buffer":
            a, b = fw.branch({}), fw.branch({})
            for holder in (a, b):
                fw.add_buffer(holder, "w", given.array(fw, x.other))
            fw.set_member(b, "w", fw.call(_at, a, "w"))
        else:
            a = fw.branch({"w": (v := _frozen(fw, x.other))})
            b = a if shared == "submodule" else fw.branch({"w": v})
        module = fw.branch({"a": a, "b": b})
    return _Net(fw, module, ["a.w", "b.w"])


def _shared(case: Case) -> list[str]:
    has_buffers = case.has("add_buffer") and case.has("set_member")
    return ["variable", "submodule", *["buffer"] * has_buffers]


def _tying(case: Case) -> list[Route | None]:
    """The further routes of `set_member` may take parameters only."""
    return [*case.routes("set_member")[:1]] if case.axes["shared"] == "buffer" else [None]


@law(
    "stateless.ties",
    needs=NETS,
    call_stateless=EACH,
    write=first("write"),
    shared=_shared,
    set_member=_tying,
    x=ORDINARY,
)
def test_ties(fw: Recorder, shared: str, x: Sample) -> None:
    net = _tied(fw, x, shared)
    body = "(write(net.a.w, storage(net.b.w) + array), [storage(net.a.w), storage(net.b.w)])[-1]"
    outcome = net.call(fw.attempt, given.arrays(fw, **{"a.w": x.values * 3}), body, x.values)
    for seen in _results(fw, outcome, 2) if outcome else ():
        fw.check("both names have the given value, and the write", same(seen, x.values * 4))
    net.is_untouched()


@law(
    "stateless.tied-names",
    needs=NETS,
    call_stateless=EACH,
    names=["first", "second", "both", "conflicting"],
    x=ORDINARY,
)
def test_tied_names(fw: Recorder, names: str, x: Sample) -> None:
    net, array = _tied(fw, x, "variable"), given.array(fw, x.values)
    second = -x.values if names == "conflicting" else x.values
    mapping = {
        "first": {"a.w": array},
        "second": {"b.w": array},
        "both": {"a.w": array, "b.w": array},
        "conflicting": {"a.w": array, "b.w": given.array(fw, second)},
    }[names]
    if (outcome := net.call(fw.attempt, mapping, _storages(net.values))) is None:
        fw.choose("refused")
    else:
        a, b = _results(fw, outcome, 2)
        fw.check("it has a given value", either(same(a, second), same(a, x.values)))
        fw.check("both names have one value", same(b, a))
        fw.choose("one-value")
    net.is_untouched()


@law("stateless.exception", needs=NETS, call_stateless=EACH, write=first("write"), x=ORDINARY)
def test_exception(fw: Recorder, x: Sample) -> None:
    net = _pair(fw, x)
    mapping = given.arrays(fw, **net.others())
    if net.call(fw.attempt, mapping, "[write(net.a, array), 1 / 0]", x.values) is not None:
        fw.fail("the exception reaches the caller", "accepted", "an exception", "a result")
    net.is_untouched()
    written = fw.write(net.members["a"], given.array(fw, x.values))
    fw.check("a later write reaches the variable", same(fw.read(written), x.values))


@law("stateless.nests", needs=NETS, call_stateless=EACH, write=first("write"), x=ORDINARY)
def test_nests(fw: Recorder, x: Sample) -> None:
    net = _pair(fw, x)
    values = net.others()
    inner = "lambda net, array: storage(net.a) + storage(write(net.b, array))"
    call = f"call_stateless(net, {{'a': array * 3, 'b': array * 5}}, {inner}, [array])[0]"
    body = f"(write(net.a, array), [{call}, storage(net.a), storage(net.b)])[-1]"
    result, a, b = _results(fw, net.call(fw, given.arrays(fw, **values), body, x.values), 3)
    fw.check("the inner call uses its own mapping", same(result, x.values * 4))
    fw.check("the outer call has its own write again", same(a, x.values))
    fw.check("the outer call has its own value again", same(b, values["b"]))
    net.is_untouched()


@law(
    "stateless.made-inside",
    needs=(*NETS, "sized(fill)"),
    call_stateless=EACH,
    sized=first("sized"),
    write=first("write"),
    depth=[1, 2],
    x=ORDINARY,
)
def test_made_inside(fw: Recorder, sized: Route, depth: int, x: Sample) -> None:
    net = _pair(fw, x)
    options = {"fill": FILL, "dtype": "float32", "device": fw.case.device, "requires_grad": True}
    body = (
        f"sized({x.shape}, {', '.join(f'{k}={options.get(k)!r}' for k in sorted(sized.options))})"
    )
    if depth == 2:
        own = "{'a': storage(net.a), 'b': storage(net.b)}"
        body = f"call_stateless(net, {own}, lambda net: {body}, [])[0]"
    # `fw.function` takes no operation that has options.
    called = tuple(
        (op, fw.case.require(op).method) for op in ("sized", "storage", "call_stateless")
    )
    maker = Lambda(f"lambda net: {body}", called)
    outcome = fw.call_stateless(net.module, given.arrays(fw, **net.others()), maker, [])
    v = given.materialize(fw, sized, then.item(fw, outcome, 0), x.shape)
    fw.check("it has its initializer's value", close(fw.read(v), np.full(x.shape, FILL)))
    v = fw.write(v, given.array(fw, x.values))
    net.call(fw, given.arrays(fw, **net.others()), "storage(net.a)")
    fw.check("it keeps a write", same(fw.read(v), x.values))


@law(
    "stateless.gradients",
    needs=(*NETS, "differentiate", "compute"),
    call_stateless=EACH,
    kind=one_kind,
    x=ORDINARY,
)
def test_gradients(fw: Recorder, x: Sample) -> None:
    v = given.variable(fw, x.values)
    with fw.setup():
        net = _Net(fw, fw.branch({"w": given.variable(fw, x.other)}), ["w"])
    square = "lambda net: compute(lambda a: a * a, [net.w])"
    function = fw.function(f"lambda net, v: call_stateless(net, {{'w': v}}, {square}, [])[0]")
    gradient = then.item(fw, fw.differentiate(function, [net.module, v], [v]), 0)
    then.array_is(fw, "the given variable gets the gradient", gradient, 2 * x.values)
    net.is_untouched()


GROUPS = {
    "apart": [["inner.frozen"], ["inner.w"]],
    "overlapping": [["inner.w", "inner.frozen"], ["inner.frozen", "inner.buffer"]],
    "empty": [[], ["inner.frozen"]],
}


@law("stateless.split", needs=NETS, split=EACH, groups=list(GROUPS), x=ORDINARY)
def test_split(fw: Recorder, groups: str, x: Sample) -> None:
    net = _tree(fw, x)
    parts, left = fw.split(net.module, GROUPS[groups]), dict(net.values)
    for n, names in enumerate([*GROUPS[groups], list(left)]):
        part, due = then.item(fw, parts, n), sorted(left.keys() & names)
        held = fw.observe(_names_in, part)
        fw.check("each variable is in its first part alone", equal(held, due))
        for name in due:
            expected = left.pop(name)
            if name in held.value:
                fw.check(
                    "it has its value", same(fw.to_numpy(fw.call(_entry, part, name)), expected)
                )
    net.is_untouched()


@law("stateless.stack", needs=NETS, stack=EACH, write=first("write"), x=ORDINARY)
def test_stack(fw: Recorder, x: Sample) -> None:
    nets = [_tree(fw, x, start) for start in (3, 1, 2)]
    stacked = fw.stack([net.module for net in nets])
    names = sorted(nets[0].values)
    fw.check("it has each name", equal(fw.observe(_names_in, stacked), names))
    for path in names:
        v, values = fw.call(_entry, stacked, path), np.stack([net.values[path] for net in nets])
        fw.check("it has their values in order", same(fw.read(v), values))
        if fw.has("requires_grad"):
            flag = fw.requires_grad(nets[0].members[path])
            fw.check("it has their flag", equal(fw.requires_grad(v), flag))
        if path == "w" and fw.has(*given.STORED):
            given.backpropagate(fw, given.SQUARE, [given.cleared(fw, v)])
            then.gradient_is(fw, "its gradient is its own", v, 2 * values)
        fw.write(v, given.array(fw, -values))
    for net in nets:
        net.is_untouched()
