"""Chapter 12, continued: one compiled function meets several variables."""

from __future__ import annotations

from typing import Any

from varspec.testing import EACH, Case, Recorder, Ref, either, equal, holds, law, same

from .support import given, then
from .support.compilers import (
    COMPILED,
    PLAIN_ROUTES,
    apply,
    first,
    first_routes,
    is_first,
    one_kind,
    rounds,
)
from .support.examples import ORDINARY, Sample
from .support.given import MODULES

AXES = {"write": first("write"), "kind": one_kind, **PLAIN_ROUTES}

ADD_TO_FIRST = "lambda a, b, array: storage(write(a, storage(a) + array)) + storage(b) * 3"
ADD_TO_MEMBER = (
    "lambda net, array: storage(write(member(net, 'a'), storage(member(net, 'a')) + array))"
    " + storage(member(net, 'b')) * 3"
)
CLOSURES = {
    "read": "lambda a, b: lambda v, array: compute(lambda p, q: p + q, [a, v])",
    "write": "lambda a, b: lambda v, array: compute(lambda p, q: p + q, [a, write(v, array)])",
    "gradient": "lambda a, b: lambda v, array: "
    "gradients(lambda p, q, r: p * 2 + q * 3 + r * 0, [a, b, v], [v])[0] * array",
}


class _Model:
    """Variables by name, and the values that they should hold."""

    def __init__(self, fw: Recorder, x: Sample) -> None:
        self._fw, self._added = fw, x.values
        self._values = {"u": x.other, "v": x.other * 2 + 1, "w": -x.values}
        self.variables = {key: given.variable(fw, each) for key, each in self._values.items()}

    def adds(self, compiled: Ref, arguments: list[Ref], a: str, b: str) -> bool:
        """Call a function that adds to `a`, and gives `a + 3 * b`. False if that is refused."""
        fw, values = self._fw, self._values
        result = fw.attempt.invoke(compiled, [*arguments, given.array(fw, self._added)])
        if result is None:
            return False
        values[a] = values[a] + self._added
        fw.check("it gives the eager result", same(fw.to_numpy(result), values[a] + values[b] * 3))
        for key, v in self.variables.items():
            fw.check("it changes the variable that it was given", same(fw.read(v), values[key]))
        return True

    def adds_each(self, compiled: Ref, pairs: str) -> bool:
        """The same for each pair of names, as `uv vu`, until one is refused."""
        return all(
            self.adds(compiled, [self.variables[a], self.variables[b]], a, b)
            for a, b in map(tuple, pairs.split())
        )


@law("compile.other-variables", needs=COMPILED, jit=EACH, x=ORDINARY, **AXES)
def test_other_variables(fw: Recorder, x: Sample) -> None:
    model, compiled = _Model(fw, x), fw.jit(fw.function(ADD_TO_FIRST))
    if model.adds_each(compiled, "uv uv uv") and not model.adds_each(compiled, "vu wu uv"):
        fw.fail("it takes other variables too", "refused", "no exception", fw.last_refusal)


@law("compile.tied-arguments", needs=COMPILED, jit=EACH, x=ORDINARY, **AXES)
def test_tied_arguments(fw: Recorder, x: Sample) -> None:
    model, compiled = _Model(fw, x), fw.jit(fw.function(ADD_TO_FIRST))
    fw.choose("one-variable" if model.adds_each(compiled, "uu uu uu ww uv") else "refused")


@law("compile.tied-later", needs=COMPILED, jit=EACH, x=ORDINARY, **AXES)
def test_tied_later(fw: Recorder, x: Sample) -> None:
    _Model(fw, x).adds_each(fw.jit(fw.function(ADD_TO_FIRST)), "uv uv uv uu")


@law(
    "compile.modules",
    needs=(*COMPILED, *MODULES),
    jit=EACH,
    module=first("module"),
    member=first("member"),
    members=["apart", "tied"],
    x=ORDINARY,
    **AXES,
)
def test_modules(fw: Recorder, members: str, x: Sample) -> None:
    model, compiled = _Model(fw, x), fw.jit(fw.function(ADD_TO_MEMBER))
    one, another = ("uv", "wu") if members == "apart" else ("uu", "vv")
    with fw.setup():
        modules = {
            pair: fw.module({"a": model.variables[pair[0]], "b": model.variables[pair[1]]})
            for pair in (one, another)
        }
    for pair in (one, one, one, another, one):
        if not model.adds(compiled, [modules[pair]], *pair):
            return


def _uses(case: Case) -> list[str]:
    return ["read", "write", *(["gradient"] if case.has("gradients") else [])]


@law(
    "compile.captured",
    needs=(*COMPILED, "compute"),
    jit=first("jit"),
    use=_uses,
    x=ORDINARY,
    **AXES,
)
def test_captured(fw: Recorder, use: str, x: Sample) -> None:
    a, b = given.variable(fw, x.values), given.variable(fw, x.other)
    with fw.setup():
        compiled = fw.jit(fw.call(apply, fw.function(CLOSURES[use]), a, b))
    held = {a: x.values, b: x.other}
    # The argument is always one of the two that the function has captured.
    for v, values in zip((a, a, b), rounds(x.values * 2), strict=True):
        if (result := fw.attempt.invoke(compiled, [v, given.array(fw, values)])) is None:
            return
        if use == "gradient":
            slope = 2 if v is a else 3
            then.array_is(fw, "it gives the gradient of its argument", result, values * slope)
        elif use == "write":
            held[v] = values
            fw.check("it sees a write to its argument", same(fw.read(result), held[a] + values))
        else:
            fw.check("it uses the current value", same(fw.read(result), held[a] + held[v]))
            with fw.setup():
                fw.write(a, given.array(fw, values))
                held[a] = fw.read(a).value


EDITS = {
    "metadata": "(set_metadata(v, 'note', 7), array * 2)[-1]",
    "member": "(set_member(v, 'w', other), array * 2)[-1]",
    "new-member": "(set_member(v, 'further', other), array * 2)[-1]",
    "deletion": "(delete_member(v, 'w'), array * 2)[-1]",
}


def _edits(case: Case) -> list[str]:
    needs = {"metadata": ("set_metadata", "get_metadata"), "deletion": ("branch", "delete_member")}
    return [edit for edit in EDITS if all(map(case.has, needs.get(edit, ("branch", "set_member"))))]


def _member(module: Any) -> Any:
    return module.w


@law(
    "compile.edit",
    needs=COMPILED,
    jit=EACH,
    edit=_edits,
    reach=lambda case: ["given", "captured"] if is_first(case, "jit") else ["given"],
    kind=one_kind,
    x=ORDINARY,
    **PLAIN_ROUTES,
    **first_routes("set_metadata", "get_metadata", "set_member", "delete_member"),
)
def test_edit(fw: Recorder, edit: str, reach: str, x: Sample) -> None:
    v, other = given.variable(fw, x.other), given.variable(fw, x.values)
    with fw.setup():
        target = fw.set_metadata(v, "note", 3) if edit == "metadata" else fw.branch({"w": v})
        if reach == "given":
            operands = [target, other]
            compiled = fw.jit(fw.function(f"lambda v, other, array: {EDITS[edit]}"))
        else:
            operands, closure = [], fw.function(f"lambda v, other: lambda array: {EDITS[edit]}")
            compiled = fw.jit(fw.call(apply, closure, target, other))
    if fw.attempt.invoke(compiled, [*operands, given.array(fw, x.values)]) is None:
        fw.choose("refused")
        return
    if edit == "member":
        values = fw.read(fw.call(_member, target))
        is_new, is_old = same(values, x.values), same(values, x.other)
    elif edit != "metadata":
        is_there = fw.observe(hasattr, target, "w" if edit == "deletion" else "further")
        fw.choose("ignored" if fw.sees(equal(is_there, edit == "deletion")) else "applied")
        return
    else:
        note = fw.get_metadata(target, "note")
        is_new, is_old = holds("{0} == {1}", note, 7), holds("{0} == {1}", note, 3)
    fw.check("it has the new one or the old", either(is_old, is_new))
    fw.choose("applied" if fw.sees(is_new) else "ignored")


def _places(case: Case) -> list[str]:
    return ["outside", "inside"] if is_first(case, "jit") else ["outside"]


@law(
    "compile.gradients",
    needs=(*COMPILED, "gradients"),
    jit=EACH,
    taken=_places,
    gradients=first("gradients"),
    kind=one_kind,
    x=ORDINARY,
    **PLAIN_ROUTES,
)
def test_gradients(fw: Recorder, taken: str, x: Sample) -> None:
    inside = "lambda a, b: gradients(lambda p, q: p * p * q, [a, b], [a])[0]"
    with fw.setup():
        compiled = fw.jit(fw.function(inside if taken == "inside" else "lambda a, b: a * a * b"))
    for values in rounds(x.values):
        a, b = given.variable(fw, values), given.variable(fw, x.other)
        if taken == "inside":
            gradient = fw.attempt.invoke(compiled, [a, b])
        else:
            found = fw.attempt.gradients(compiled, [a, b], [a])
            gradient = found and then.item(fw, found, 0)
        if gradient is None:
            return
        then.array_is(fw, "it is the eager gradient", gradient, 2 * values * x.other)
