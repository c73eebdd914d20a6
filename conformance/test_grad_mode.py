"""Chapter 6, continued: no-grad mode and `detach`."""

from __future__ import annotations

import asyncio
import contextlib
from typing import Any

import numpy as np

from varspec.protocol.routes import Route
from varspec.testing import EACH, Case, Recorder, Since, equal, floats, law, same

from .support import given, then, when
from .support.axes import also_trained, flags, routes, target_of_step
from .support.examples import FILLED, ORDINARY, RANKS, VALUES, Sample
from .support.shapes import misfit_shape
from .support.styles import GRADIENTS, Operand, is_functional, style_of, styles

MODE = ("compute", *GRADIENTS)


class _Probe:
    """Computes from a new variable now, to learn later whether that was recorded."""

    def __init__(self, fw: Recorder, x: Sample) -> None:
        self._fw, self._x, self._style = fw, x, style_of(fw)
        self._style.require_standing_record()
        self._v = self._style.cleared(given.variable(fw, x.values))

    def compute(self, *, in_thread: bool = False) -> None:
        caller = self._fw.in_thread if in_thread else self._fw
        self._result = caller.compute(given.TRIPLE, [self._v])

    def check(self, label: str, *, recorded: bool) -> None:
        style, x = self._style, self._x
        with self._fw.expecting(label):
            style.backpropagate_from(self._result, self._v, beside=x.other)
            if recorded:
                style.gradient_is(label, self._v, np.full(x.shape, 3.0))
            else:
                style.got_nothing(label, self._v)


@law("grad.mode-blocks", needs=MODE, no_grad=EACH, kind=EACH, device=EACH, style=styles, x=RANKS)
def test_mode_blocks(fw: Recorder, no_grad: Route, x: Sample) -> None:
    probe = _Probe(fw, x)
    with when.under(fw, no_grad):
        probe.compute()
    probe.check("nothing is recorded in the mode", recorded=False)


@law("grad.mode-result", needs=["compute", "requires_grad"], no_grad=EACH, kind=EACH, x=RANKS)
def test_mode_result(fw: Recorder, no_grad: Route, x: Sample) -> None:
    v = given.variable(fw, x.values)
    with when.under(fw, no_grad):
        result = fw.compute(given.TRIPLE, [v])
    fw.check("the result requires no gradient", equal(fw.requires_grad(result), False))


@law("grad.mode-keeps-flags", needs=["requires_grad"], no_grad=EACH, kind=EACH, x=ORDINARY)
def test_mode_keeps_flags(fw: Recorder, no_grad: Route, x: Sample) -> None:
    older = given.variable(fw, x.values, flag=True)
    with when.under(fw, no_grad):
        newer = given.variable(fw, x.values, flag=True)
        if fw.has("compute"):
            fw.compute(given.TRIPLE, [older])
    fw.check("a variable used in the mode keeps its flag", equal(fw.requires_grad(older), True))
    fw.check("a variable made in the mode has its flag", equal(fw.requires_grad(newer), True))


def _raise_inside(mode: Any) -> None:
    with contextlib.suppress(KeyError):
        with mode:
            raise KeyError
        raise AssertionError("the mode swallowed the exception")


@law(
    "grad.mode-nests",
    needs=MODE,
    no_grad=EACH,
    leaving=("normally", "raising"),
    style=styles,
    x=ORDINARY,
)
def test_mode_nests(fw: Recorder, no_grad: Route, leaving: str, x: Sample) -> None:
    def visit() -> None:
        if leaving == "raising":
            fw.call(_raise_inside, fw.no_grad())
        else:
            with when.under(fw, no_grad):
                pass

    after_one, between, after_both = (_Probe(fw, x) for _ in range(3))
    visit()
    after_one.compute()
    with when.under(fw, no_grad):
        visit()
        between.compute()
    after_both.compute()
    after_one.check("recording is back after the mode", recorded=True)
    between.check("the outer mode outlasts the inner", recorded=False)
    after_both.check("recording is back after nested modes", recorded=True)


@law("grad.mode-reenabled", needs=["no_grad", *MODE], enable_grad=EACH, style=styles, x=ORDINARY)
def test_mode_reenabled(fw: Recorder, enable_grad: Route, x: Sample) -> None:
    inside, after = _Probe(fw, x), _Probe(fw, x)
    with when.not_recording(fw):
        with when.under(fw, enable_grad):
            inside.compute()
        after.compute()
    inside.check("the inner mode records", recorded=True)
    after.check("the outer mode outlasts the inner", recorded=False)


@law("grad.mode-per-thread", needs=MODE, no_grad=EACH, style=styles, x=ORDINARY)
def test_mode_per_thread(fw: Recorder, no_grad: Route, x: Sample) -> None:
    probe = _Probe(fw, x)
    with when.under(fw, no_grad):
        probe.compute(in_thread=True)
    probe.check("another thread goes on recording", recorded=True)


def _waiting_task(mode: Any) -> Any:
    """A task that waits inside the mode, until the block that this opens ends."""
    loop, entered, done = asyncio.new_event_loop(), asyncio.Event(), asyncio.Event()

    async def wait_inside() -> None:
        with mode:
            entered.set()
            await done.wait()

    task = loop.create_task(wait_inside())
    task.add_done_callback(lambda _: entered.set())
    loop.run_until_complete(entered.wait())
    block = contextlib.ExitStack()
    block.callback(loop.close)
    block.callback(loop.run_until_complete, task)
    block.callback(done.set)
    return block


@law("grad.mode-per-task", needs=["no_grad", *MODE], style=styles, x=ORDINARY)
def test_mode_per_task(fw: Recorder, x: Sample) -> None:
    # Two tasks that left out of order would leave recording off for every later case.
    probe = _Probe(fw, x)
    with fw.inside(fw.call(_waiting_task, fw.no_grad())):
        probe.compute()
    probe.check("code outside the task goes on recording", recorded=True)


@law(
    "grad.mode-undisturbed",
    needs=["no_grad", *MODE],
    step=routes("write", "move", "cast", "initialize", "clone", "clear_grad", "detach"),
    other=target_of_step,
    recording=("on", "off"),
    style=styles,
    x=ORDINARY,
)
def test_mode_undisturbed(fw: Recorder, step: Route, recording: str, x: Sample) -> None:
    probe = _Probe(fw, x)
    with fw.setup():
        v = fw.lazy() if step.operation.name == "initialize" else given.variable(fw, x.values)
    with when.under(fw, fw.case.route("no_grad") if recording == "off" else None):
        v = when.step(fw, fw.attempt, step, v, x) or v
        if step.operation.name == "write":  # once more, in a way that it may refuse
            fw.attempt.via(
                step, v, given.array(fw, np.ones(misfit_shape(fw.case, (7,)), "float32"))
            )
        probe.compute()
    probe.check("the mode is as it was before the operation", recorded=recording == "on")


@law(
    "grad.detach",
    detach=EACH,
    kind=EACH,
    device=EACH,
    dtype=floats,
    flag=flags,
    history=also_trained,
    x=VALUES,
)
def test_detach(fw: Recorder, flag: bool | None, history: str | None, x: Sample) -> None:
    v = given.variable(fw, x.values, flag=flag)
    if history:
        v = given.trained(fw, v)
    before = then.state(fw, v)
    detached = fw.detach(v)
    fw.check("it has the original's value", same(fw.read(detached), x.values))
    fw.check("it has the original's dtype", equal(fw.dtype(detached), x.dtype))
    then.lies_on(fw, "it is on the original's device", detached, fw.case.device)
    if flag is False and fw.has("set_requires_grad"):
        fw.attempt.set_requires_grad(detached, True)
    then.unchanged(fw, "the original stays as it was", v, before)


def _origins(case: Case) -> list[str | Since]:
    if not case.has("compute"):
        return [Since("1.1", "leaf")]
    # With no mode to turn it off, recording may be off until `forward` turns it on.
    return ["leaf", "result"] if case.has("no_grad") or is_functional(case) else ["leaf"]


@law(
    "grad.detach-blocks",
    needs=GRADIENTS,
    style=styles,
    detach=routes("detach", "stop_gradient"),
    kind=EACH,
    of=_origins,
    x=RANKS,
)
def test_detach_blocks(fw: Recorder, detach: Route, of: str, x: Sample) -> None:
    style = style_of(fw)
    v = style.trained(given.variable(fw, x.values))
    original: Operand = v
    if of == "result":
        with fw.setup():
            original = style.step(fw.case.require("compute"), given.TRIPLE, [v])
    style.backpropagate_from(style.step(detach, original), v, beside=x.other)
    style.got_nothing("no gradient passes it", v, had=2 * x.values)
    style.cleared(v)
    style.backpropagate(given.TRIPLE, [original], wrt=[v])
    expected = np.full(x.shape, 3.0 if of == "leaf" else 9.0)
    style.gradient_is("the original still passes gradients", v, expected)


@law("grad.detach-aliasing", needs=["storage", "fill_array"], detach=EACH, kind=EACH, x=FILLED)
def test_detach_aliasing(fw: Recorder, x: Sample) -> None:
    v = given.variable(fw, x.values)
    with fw.setup():
        fw.fill_array(fw.storage(fw.detach(v)), 99)
    fw.choose(then.sharing(fw, v, x.values))
