"""Chapter 19: sharding and layout."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from varspec.protocol.operations import Values
from varspec.protocol.operations.layout import shape_to_lay_out
from varspec.protocol.routes import Route
from varspec.testing import (
    EACH,
    Case,
    Recorder,
    Ref,
    Unsupported,
    absent,
    close,
    equal,
    law,
    same,
    same_shape,
    some,
)

from .sequences.tree_model import attribute
from .support import given, then, twins, when
from .support.axes import also_frozen, other_float
from .support.checkpoints import attempt_restore
from .support.given import MODULES, STORED
from .support.styles import GRADIENTS, style_of, styles
from .support.values import carrier, ramp

WRITES = ("write", "copydata", "load", "restore", "add_to", "write_part")
COPIES = ("clone", "shallow_copy", "detach", "cast")
_NEEDS = {"load": MODULES, "restore": ("save", *MODULES)}


def _values(fw: Recorder, start: int = 1) -> Values:
    """All different, so that no exchange of shards or axes goes unseen."""
    shape = shape_to_lay_out(fw)
    return np.arange(start, start + math.prod(shape), dtype=fw.case.dtype).reshape(shape)


def _variable(fw: Recorder, values: Values, *, laid_out: bool) -> Ref:
    v = given.variable(fw, values)
    with fw.setup():
        return fw.lay_out(v) if laid_out else v


def _steps(*operations: str) -> Callable[[Case], list[Route]]:
    def axis(case: Case) -> list[Route]:
        usable = [name for name in operations if all(map(case.has, _NEEDS.get(name, ())))]
        usable = [name for name in usable if name != "cast" or other_float(case)]
        return [route for name in usable for route in case.routes(name)]

    return axis


def _sides(case: Case) -> list[str | None]:
    """Which side of a write has the layout."""
    operation = case.axes["step"].operation.name
    if operation == "write_part":  # A part has another shape, and so no such layout.
        return ["target"]
    return ["target", "source", "both"] if operation in WRITES else [None]


def _target_sides(case: Case) -> list[str | None]:
    return [side for side in _sides(case) if side != "source"]


def _written(fw: Recorder, step: Route) -> Values:
    """What the target of a write holds afterwards."""
    target, source = _values(fw), _values(fw, start=40)
    if step.operation.name == "write_part":
        target[1] = source[1]
        return target
    return target + source if step.operation.name == "add_to" else source


def _write(fw: Recorder, step: Route, v: Ref, source: Ref) -> tuple[Ref, bool]:
    """The variable after it was given the source's value, and whether that was accepted."""
    operation = step.operation.name
    with fw.setup():
        module = fw.module({"w": v}) if operation in _NEEDS else None
        if operation == "restore":
            source = fw.module({"w": source})
        elif operation != "copydata":
            source = fw.storage(source)
    if operation == "write_part":
        written = fw.attempt.via(step, v, 1, given.array(fw, _values(fw, start=40)[1]))
        return written or v, written is not None
    if module is None:
        written = when.write(fw, fw.attempt, step, v, source)
        return written or v, written is not None
    if operation == "restore":
        is_accepted = attempt_restore(fw, step, source, module)
    else:
        is_accepted = fw.attempt.via(step, module, {"w": source}) is not None
    return fw.member(module, "w"), is_accepted


def _copy(fw: Recorder, step: Route, v: Ref) -> Ref | None:
    return when.call(fw, fw.attempt, step, v, dtype=other_float(fw.case))


def _pair(fw: Recorder, side: str | None) -> tuple[Ref, Ref]:
    """The target and the source of a write."""
    return (
        _variable(fw, _values(fw), laid_out=side in ("target", "both")),
        _variable(fw, _values(fw, start=40), laid_out=side in ("source", "both")),
    )


@law(
    "layout.as-asked",
    needs=["has_layout"],
    lay_out=EACH,
    kind=EACH,
    dtype=some("float32", "int32"),
    flag=also_frozen,
)
def test_as_asked(fw: Recorder, flag: bool | None) -> None:
    v = given.variable(fw, _values(fw), flag=flag)
    fw.check("a new variable does not have it", equal(fw.has_layout(v), False))
    asked = filter(fw.has, ("read", "dtype", "requires_grad", "is_parameter"))
    before = {name: getattr(fw, name)(v) for name in asked}
    v = fw.lay_out(v)
    fw.check("it has the layout", equal(fw.has_layout(v), True))
    then.unchanged(fw, "all else stays", v, before)


def _its_layout(case: Case) -> list[Route]:
    """An axis, after `lay_out_module`: the route of that name, or else the first."""
    found = case.routes("lay_out")
    return [route for route in found if route.name == case.axes["lay_out_module"].name] or found[:1]


def _other_ranks(case: Case) -> list[int]:
    storage = case.backend.storage
    return [rank for rank in (0, 1, 3, 5) if storage.holds(storage.padded((2,) * rank))]


@law(
    "layout.of-module",
    needs=["branch", "has_layout"],
    lay_out_module=EACH,
    lay_out=_its_layout,
    rank=_other_ranks,
)
def test_of_module(fw: Recorder, rank: int) -> None:
    values = {"other": ramp(fw.case.backend.storage.padded((2,) * rank)), "suited": _values(fw)}
    with fw.setup():
        net = fw.branch({key: given.variable(fw, each) for key, each in values.items()})
    with fw.expecting(label := "the parameter that it suits has it", refusal=True):
        fw.lay_out_module(net)
        fw.check(label, equal(fw.has_layout(fw.call(attribute, net, "suited")), True))
    for key, each in values.items():
        fw.check("the values stay", same(fw.read(fw.call(attribute, net, key)), each))


_EVERY_STEP: dict[str, Any] = {
    "needs": ["storage"],
    "has_twin": True,
    "lay_out": EACH,
    "step": _steps(*WRITES, *COPIES),
    "side": _sides,
}


@law("layout.values", **_EVERY_STEP)
def test_values(fw: Recorder, step: Route, side: str | None) -> None:
    if step.operation.name in COPIES:
        v = _variable(fw, _values(fw), laid_out=True)
        if (result := _copy(fw, step, v)) is not None:
            dtype = other_float(fw.case) if step.operation.name == "cast" else fw.case.dtype
            expected = _values(fw).astype(carrier(dtype))
            fw.check("the result has the value", same(fw.read(result), expected))
            twins.note_accepted(fw, "layout.not-refused")
        fw.check("the original has its value", close(fw.read(v), _values(fw)))
        return
    v, source = _pair(fw, side)
    v, is_accepted = _write(fw, step, v, source)
    if is_accepted:
        twins.note_accepted(fw, "layout.not-refused")
        fw.check("every element arrives in its place", same(fw.read(v), _written(fw, step)))
    else:
        fw.check("a refused write changes nothing", same(fw.read(v), _values(fw)))
    fw.check("the source has its value", same(fw.read(source), _values(fw, start=40)))


def _is_accepted(fw: Recorder, step: Route, side: str | None, *, laid_out: bool) -> bool:
    if step.operation.name in WRITES:
        return _write(fw, step, *_pair(fw, side if laid_out else None))[1]
    result = _copy(fw, step, _variable(fw, _values(fw), laid_out=laid_out))
    return result is not None and fw.attempt.read(result) is not None  # It may fail only now.


@law("layout.not-refused", **_EVERY_STEP)
def test_not_refused(fw: Recorder, step: Route, side: str | None) -> None:
    if twins.was_accepted(fw, "layout.not-refused"):
        return
    if not _is_accepted(fw, step, side, laid_out=True):
        refusal = fw.last_refusal
        if _is_accepted(fw, step, side, laid_out=False):
            fw.fail("a layout makes no step fail", "refused", "no exception", refusal)


def _has_adopted(fw: Recorder, v: Ref, source: Ref) -> bool:
    """Whether the variable now lies in the source's memory."""
    if not fw.has("fill_array"):
        return False
    with fw.setup():
        fw.fill_array(fw.storage(source), 99)
        return fw.sees(close(fw.read(v), np.full_like(_values(fw), 99)))


def _copied_by(case: Case) -> list[Route | None]:
    """For the first route of `write`, each way in which the variable may be a copy."""
    is_first = case.axes["step"] is case.route("write") and case.axes["side"] == "target"
    return [None, *(case.routes("clone") if is_first else [])]


@law(
    "layout.survives-write",
    needs=["has_layout", "storage"],
    lay_out=EACH,
    step=_steps(*WRITES),
    side=_target_sides,
    copied_by=_copied_by,
)
def test_survives_write(fw: Recorder, step: Route, side: str, copied_by: Route | None) -> None:
    v, source = _pair(fw, side)
    if copied_by is not None:
        twin = _copy(fw, copied_by, v)
        if twin is None or not fw.sees(equal(fw.has_layout(twin), True)):
            raise Unsupported("the copy does not have the layout")
        v = twin
    v, _ = _write(fw, step, v, source)
    has_layout = fw.has_layout(v)
    if fw.sees(equal(has_layout, True)) or not _has_adopted(fw, v, source):
        fw.check("it has its layout still", equal(has_layout, True))
    if side == "both":
        fw.check("the source has its layout still", equal(fw.has_layout(source), True))


@law("layout.of-copy", needs=["has_layout"], lay_out=EACH, kind=EACH, step=_steps(*COPIES))
def test_of_copy(fw: Recorder, step: Route) -> None:
    v = _variable(fw, _values(fw), laid_out=True)
    if (result := _copy(fw, step, v)) is None:
        raise Unsupported("the step is refused")
    if step.operation.name != "cast":  # A cast may work in place.
        fw.check("the original has its layout still", equal(fw.has_layout(v), True))
    fw.choose("kept" if fw.sees(equal(fw.has_layout(result), True)) else "dropped")


@law("layout.trains", needs=GRADIENTS, lay_out=EACH, style=styles)
def test_trains(fw: Recorder) -> None:
    v, style = _variable(fw, _values(fw), laid_out=True), style_of(fw)
    (gradient,) = style.gradients(given.SQUARE, [v])
    then.array_is(fw, "it gets its gradient", gradient, 2 * _values(fw))
    if fw.has("has_layout"):
        fw.check("it has its layout still", equal(fw.has_layout(v), True))


@law("layout.of-gradient", needs=["has_layout", *STORED], lay_out=EACH, trained=("before", "after"))
def test_of_gradient(fw: Recorder, trained: str) -> None:
    v = given.variable(fw, _values(fw))
    with fw.setup():
        v = (
            fw.lay_out(given.trained(fw, v))
            if trained == "before"
            else given.trained(fw, fw.lay_out(v))
        )
    gradient = fw.grad(v)
    if fw.sees(absent(gradient)):
        fw.choose("absent")
        return
    then.array_is(fw, "the gradient has its values", gradient, 2 * _values(fw))
    fw.choose("follows" if fw.sees(equal(fw.has_layout(gradient), True)) else "plain")


def _slots_follow(fw: Recorder, optimizer: Ref) -> list[bool]:
    """For each slot, whether it has the layout."""
    kept = fw.optimizer_arrays(optimizer)
    arrays = (then.item(fw, kept, n) for n in range(len(kept.value)))
    slots = [each for each in arrays if fw.sees(same_shape(fw.to_numpy(each), _values(fw)))]
    return [fw.sees(equal(fw.has_layout(slot), True)) for slot in slots]


def _rules(case: Case) -> list[Route]:
    """Each makes its slots by code of its own. Only the first, where each costs a compile."""
    every = [rule for name in ("sgd", "adam", "optimizer") for rule in case.routes(name)]
    return every[:1] if case.backend.shapes else every


@law(
    "layout.of-slots",
    needs=["has_layout", "sgd", "minimize", "optimizer_arrays", "to_numpy", *MODULES],
    lay_out=EACH,
    rule=_rules,
)
def test_of_slots(fw: Recorder, rule: Route) -> None:
    v = _variable(fw, _values(fw), laid_out=True)
    with fw.setup():
        module = fw.module({"w": v})
    is_sgd = rule.operation.name == "sgd"
    optimizer = fw.attempt.via(rule, module, 0.25, *[0.5] * is_sgd)
    # Slots that are made at once are asked now too, since a step may hand them its own layout.
    early = [] if optimizer is None else _slots_follow(fw, optimizer)
    if optimizer is None or fw.attempt.minimize(optimizer, module, given.SQUARE, ["w"]) is None:
        raise Unsupported("the optimizer refuses the layout")
    v = fw.member(module, "w")
    if is_sgd:
        fw.check("the step is that of any variable", close(fw.read(v), _values(fw) / 2))
    if not fw.sees(equal(fw.has_layout(v), True)):
        fw.choose("dropped")
        return
    follow = early + _slots_follow(fw, optimizer)
    fw.choose("follow" if follow and all(follow) else "plain")
