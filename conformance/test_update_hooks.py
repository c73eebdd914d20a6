"""Chapter 13, second part: the functions that a variable carries."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Lambda,
    Recorder,
    Ref,
    Unsupported,
    close,
    either,
    holds,
    law,
    same,
)

from .support import computed, given, then, updates, when
from .support.axes import (
    can_freeze,
    devices_of_step,
    first_route,
    other_float,
    routes,
    target_of_step,
)
from .support.checkpoints import attempt_restore
from .support.compilers import first_routes
from .support.computed import start
from .support.examples import ORDINARY, Sample
from .support.shapes import ordinary
from .support.updates import (
    FIRST,
    SECOND,
    Part,
    any_write,
    plain_part,
    through,
    updated,
    usual_write,
)
from .support.values import ramp


def _hooked(fw: Recorder, *functions: Lambda) -> Ref:
    with fw.setup():
        v: Ref = fw.hooked(given.array(fw, start(fw)), list(functions))
    return v


@law("update.hook", hooked=EACH, hooks=[1, 2], write=usual_write)
def test_hook(fw: Recorder, hooks: int) -> None:
    functions = [FIRST, SECOND][:hooks]
    v = _hooked(fw, *functions)
    for values in (ordinary(fw.case), ordinary(fw.case, start=7)):
        v = fw.write(v, given.array(fw, values))
        fw.check("it holds what the hooks gave", same(fw.read(v), through(functions, values)))


@law("update.hook-on-every-write", needs=["hooked"], update=any_write, part=plain_part)
def test_hook_on_every_write(fw: Recorder, update: Route, part: Part) -> None:
    v, new = _hooked(fw, FIRST), part.source()
    old = fw.read(v).value
    changed = updates.perform(fw, fw.attempt, update, v, part, when.source_for(fw, update, new))
    if changed is None:
        return
    all_passed = through([FIRST], updated(old, update, part.index, new))
    part_passed = np.array(old)
    part_passed[part.index] = all_passed[part.index]
    values = fw.read(changed)
    fw.check("the hook saw the write", either(same(values, part_passed), same(values, all_passed)))


def _earlier_steps(case: Case) -> list[Route]:
    return routes("write", "copydata", "move", "cast", "clone")(case)


@law(
    "update.hook-lasts",
    needs=["hooked"],
    step=_earlier_steps,
    device=devices_of_step,
    other=target_of_step,
    write=usual_write,
    x=ORDINARY,
)
def test_hook_lasts(fw: Recorder, step: Route, x: Sample) -> None:
    v = when.step(fw, fw.attempt, step, _hooked(fw, FIRST), x)
    if v is None:
        return
    dtype = other_float(fw.case) if step.operation.name == "cast" else x.dtype
    values = ramp(x.shape, dtype)
    array = given.array(fw, values, dtype, fw.case.devices[-1])
    # A conversion may give a recorded result, which takes no write.
    if (v := fw.attempt.write(v, array)) is not None:
        fw.check("the hook still applies", close(fw.read(v), through([FIRST], values)))


_RATE = 0.5


def _arrivals(case: Case) -> list[Route]:
    """Each load and each compiler, and the first route of the rest."""
    loads = routes("load", "restore", "load_from", "compile")(case)
    return [*loads, *first_route("apply_gradients", "transform")(case)]


def _arrives(fw: Recorder, step: Route, v: Ref, values: Values) -> Any:
    """The variable after a step that would give a plain one these values, unless it is refused."""
    name, array = step.operation.name, given.array(fw, values)
    if name in ("compile", "transform"):
        write = fw.function("lambda v, array: storage(write(v, array))")
        if name == "transform":
            return fw.attempt.via(step, write, [v], array) and v
        compiled = fw.attempt.via(step, write, [v])
        return compiled and fw.attempt.invoke(compiled, [array]) and v
    if name == "load_from":
        with fw.setup():
            net, source = fw.branch({"w": v}), fw.branch({"w": given.variable(fw, values)})
        return fw.attempt.via(step, net, source) and fw.call(getattr, net, "w")
    with fw.setup():
        module = fw.module({"w": v})
    if name == "restore":
        is_accepted = attempt_restore(fw, step, given.module(fw, w=values), module)
        return fw.member(module, "w") if is_accepted else None
    if name == "load":
        done = fw.attempt.via(step, module, {"w": array})
    else:
        gradients = given.arrays(fw, w=fw.read(v).value - values)
        done = fw.attempt.via(step, fw.sgd(module, 1.0, 0.0), module, gradients)
    return None if done is None else fw.member(module, "w")


_FIRST_ROUTES = first_routes("hooked", "write", "array", "read", "storage", "sgd")


@law("update.hook-on-arrival", needs=["hooked", "storage"], step=_arrivals, **_FIRST_ROUTES)
def test_hook_on_arrival(fw: Recorder, step: Route) -> None:
    values = ordinary(fw.case)
    if (v := _arrives(fw, step, _hooked(fw, FIRST), values)) is None:
        raise Unsupported("the step is refused")
    if fw.sees(close(fw.read(v), values)):
        fw.choose("bypassed")
    else:
        fw.check("the hook applies once at most", close(fw.read(v), through([FIRST], values)))
        fw.choose("applied")


def _first_module(case: Case) -> list[Route]:
    """An optimizer takes the adapter's first kind of module."""
    return case.routes("module")[:1]


@law(
    "update.constraint",
    needs=["sgd", *given.MODULES],
    constrained=EACH,
    apply_gradients=EACH,
    module=_first_module,
)
def test_constraint(fw: Recorder) -> None:
    bound = fw.constrained(given.array(fw, start(fw)), FIRST)
    with fw.setup():
        # Between two others, so that neither kind comes first in every order.
        before, free = given.variable(fw, start(fw)), given.variable(fw, start(fw))
        module = fw.module({"before": before, "bound": bound, "free": free})
        optimizer = fw.sgd(module, _RATE, 0.0)
    bound_values, free_values, gradient = start(fw), start(fw), ordinary(fw.case)
    for _ in range(2):
        handed = given.arrays(fw, before=gradient, bound=gradient, free=gradient)
        fw.apply_gradients(optimizer, module, handed)
        bound_values = through([FIRST], bound_values - _RATE * gradient)
        free_values = free_values - _RATE * gradient
        then.members_are(fw, "the constraint follows the step", module, bound=bound_values)
        others = {"before": free_values, "free": free_values}
        then.members_are(fw, "another variable has no constraint", module, **others)


@law(
    "update.regularizer",
    needs=["penalty", "sources", "to_numpy"],
    regularized=EACH,
    write=usual_write,
)
def test_regularizer(fw: Recorder) -> None:
    holder = fw.regularized(given.array(fw, start(fw)), given.SQUARE)
    then.array_is(fw, "the loss is that of the value", fw.penalty(holder), start(fw) ** 2)
    written = computed.rewrite(fw, computed.sources(fw, holder)[0], start=1)
    then.array_is(fw, "the loss follows a write", fw.penalty(holder), written**2)


@law(
    "update.regularizer-frozen",
    needs=["penalty", "sources", "to_numpy", "set_requires_grad"],
    regularized=first_route("regularized"),
)
def test_regularizer_frozen(fw: Recorder) -> None:
    with fw.setup():
        holder = fw.regularized(given.array(fw, start(fw)), given.SQUARE)
        fw.set_requires_grad(computed.sources(fw, holder)[0], False)
    loss = fw.to_numpy(fw.penalty(holder))
    if fw.sees(holds("not {0}.any()", loss)):
        fw.choose("dropped")
    else:
        fw.check("the loss stays or is zero", close(loss, start(fw) ** 2))
        fw.choose("counted")


@law("update.hook-is-checked", make=routes("constrained", "regularized"))
def test_hook_is_checked(fw: Recorder, make: Route) -> None:
    if fw.attempt.via(make, given.array(fw, start(fw)), 3) is not None:
        fw.fail("what cannot be called is refused", "accepted", "an exception", "none")


# The variable is used twice, so that a hook that runs for each use shows.
_TWO_USES = Lambda("lambda a: a * 2 + a * 3")


def _slope(fw: Recorder) -> Values:
    return np.full(fw.case.backend.ordinary_shape, 5, "float32")


def _pass_gives(fw: Recorder, label: str, v: Ref, functions: list[Lambda]) -> None:
    given.backpropagate(fw, _TWO_USES, [v := given.cleared(fw, v)])
    then.gradient_is(fw, label, v, through(functions, _slope(fw)))


def _run_once_until_removed(fw: Recorder, attach: Callable[[Ref, Lambda], Ref]) -> None:
    v, other = given.variable(fw, start(fw)), given.variable(fw, start(fw))
    first = attach(v, FIRST)
    _pass_gives(fw, "the hook runs once", v, [FIRST])
    _pass_gives(fw, "another variable has no hook", other, [])
    second = attach(v, SECOND)
    _pass_gives(fw, "the hooks run in order", v, [FIRST, SECOND])
    fw.remove_hook(first)
    _pass_gives(fw, "only the removed hook is gone", v, [SECOND])
    fw.remove_hook(second)
    _pass_gives(fw, "a removed hook is gone", v, [])


PASSES = [*given.STORED, "clear_grad"]


@law("update.gradient-hook", needs=[*PASSES, "remove_hook"], on_gradient=EACH, kind=EACH)
def test_gradient_hook(fw: Recorder) -> None:
    _run_once_until_removed(fw, fw.on_gradient)


@law(
    "update.hook-after-gradient",
    needs=[*PASSES, "remove_hook", "set_grad"],
    after_gradient=EACH,
    kind=EACH,
)
def test_hook_after_gradient(fw: Recorder) -> None:
    def attach(v: Ref, function: Lambda) -> Ref:
        # The procedure replaces the gradient that it finds, and must itself return nothing.
        source = f"lambda v: (set_grad(v, ({function.source})(grad(v))), None)[-1]"
        hook: Ref = fw.after_gradient(v, fw.function(source))
        return hook

    _run_once_until_removed(fw, attach)


def _hook_takers(case: Case) -> list[str]:
    return ["result", *(["frozen"] if can_freeze(case) else [])]


@law(
    "update.gradient-hook-accepted",
    needs=[*given.STORED, "compute"],
    attach=routes("on_gradient", "after_gradient"),
    on=_hook_takers,
)
def test_gradient_hook_accepted(fw: Recorder, attach: Route, on: str) -> None:
    v = given.variable(fw, start(fw), flag=on != "frozen")
    with fw.setup():
        taker = fw.compute(given.TRIPLE, [v]) if on == "result" else v
    transforms = attach.operation.name == "on_gradient"
    if fw.attempt.via(attach, taker, FIRST if transforms else Lambda("lambda v: None")) is None:
        fw.choose("refused")
        return
    fw.choose("accepted")
    if transforms and on == "result":
        v = given.cleared(fw, v)
        given.backpropagate(fw, _TWO_USES, [taker])
        then.gradient_is(fw, "the hook runs once", v, through([FIRST], _slope(fw)) * 3)
