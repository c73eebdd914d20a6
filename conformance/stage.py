"""Performs the steps of a program. It observes nothing, so a program can run with no reads."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from varspec.protocol.operations import Shape, Values
from varspec.testing import Recorder, Ref

from . import given, when
from .axes import other_float
from .examples import ORDINARY_SHAPE, ramp
from .programs import LATE, Start, Step, other_shape


class Layout(NamedTuple):
    shape: Shape
    dtype: str
    device: str


@dataclass(eq=False)
class Actor:
    """One variable of a program."""

    handle: Ref
    kind: str
    family: object
    """Shared by variables that may be aliases, or be joined by a graph."""
    maybe_recorded: bool = False
    """Whether it may be the result of a differentiable step, and so no leaf."""
    descends_from_start: bool = True
    earlier_result: Ref | None = None


@dataclass
class Act:
    """A step with its variables and arguments."""

    step: Step
    subject: Actor
    layout: Layout
    """What the step asks for, or the layout of its source."""
    target: Actor
    """The variable that the step may change: the subject, unless that is copied outwards."""
    source: Actor | None = None
    array: Ref | None = None
    values: Values | None = None
    """What is written."""


class Stage:
    def __init__(self, fw: Recorder, start: Start) -> None:
        self.fw = fw
        self.actors = [_enter(fw, start)]
        """The latest result is last."""
        self._count = 0

    def subject(self, step: Step) -> Actor:
        return self.actors[-1 - step.back % len(self.actors)]

    def prepare(self, step: Step, current: Layout) -> Act | None:
        """Make what the step needs. None if the step does not exist for its variable."""
        fw, subject = self.fw, self.subject(step)
        if step.route.kind not in (None, subject.kind):
            return None
        if step.argument == LATE and subject.earlier_result is None:
            return None
        act = Act(step, subject, _varied(fw, step, current), target=subject)
        shape, dtype, device = act.layout
        if step.operation in ("write", "set_grad", "copydata"):
            self._count += 1
            act.values = ramp(shape, dtype, start=12 + self._count)
        if act.values is not None and step.operation != "copydata":
            act.array = given.array(fw, act.values, dtype, device)
        elif act.values is not None:
            handle = given.variable(fw, act.values, dtype=dtype, device=device)
            act.source = Actor(handle, fw.case.kind, object(), descends_from_start=False)
            self.actors.insert(-1, act.source)
            if step.argument == "outwards":
                act.target, act.source, act.values = act.source, subject, None
        return act

    def perform(self, act: Act) -> Actor | None:
        """The variable that the step gives, which is its target unless new. None if refused."""
        operation, target = act.step.operation, act.target
        if operation in ("read", "forward", "backward", "gradients"):
            return target if self._use(act) else None
        handle = self._change(act)
        if handle is None:
            return None
        if operation in ("move", "cast", "clone", "detach") and not self._is(handle, target):
            self.actors.append(self._offspring(operation, handle, target))
            return self.actors[-1]
        target.handle = handle
        if act.source is not None and not self.fw.has("no_grad"):
            self._join(target, act.source)
        return target

    def _use(self, act: Act) -> bool:
        attempt, route, actor = self.fw.attempt, act.step.route, act.target
        v = actor.handle
        if act.step.operation == "read":
            return attempt.via(route, v) is not None
        if act.step.operation == "gradients":
            return attempt.via(route, given.TRIPLE, [v], [v]) is not None
        if act.step.operation == "forward":
            actor.earlier_result = attempt.via(route, given.TRIPLE, [v])
            return actor.earlier_result is not None
        if act.step.argument == LATE:
            result, actor.earlier_result = actor.earlier_result, None
        else:
            result = attempt.forward(given.TRIPLE, [v])
        if result is None:
            return False
        done = attempt.via(route, result)
        self.fw.release(result)
        return done is not None

    def _change(self, act: Act) -> Ref | None:
        fw, step, v = self.fw, act.step, act.target.handle
        if act.source is not None:
            return when.write(fw, fw.attempt, step.route, v, act.source.handle)
        arguments: dict[str, list[object]] = {
            "write": [act.array],
            "set_grad": [act.array],
            "move": [act.layout.device],
            "cast": [act.layout.dtype],
            "initialize": [act.layout.shape],
            "set_requires_grad": [step.argument == "unfreeze"],
        }
        handle: Ref | None = fw.attempt.via(step.route, v, *arguments.get(step.operation, []))
        return handle

    def _is(self, handle: Ref, actor: Actor) -> bool:
        return self._object(handle) is self._object(actor.handle)

    def _object(self, handle: Ref) -> object:
        unwrapped = self.fw.unwrap(handle)
        if unwrapped is not handle:
            self.fw.ignore(unwrapped)
        return unwrapped.value

    def _offspring(self, operation: str, handle: Ref, parent: Actor) -> Actor:
        child = replace(parent, handle=handle, earlier_result=None)
        if type(self._object(handle)) is not type(self._object(parent.handle)):
            child.kind = "variable"
        if operation == "clone":
            child.family = object()
        else:
            child.maybe_recorded = operation != "detach"
        return child

    def _join(self, destination: Actor, source: Actor) -> None:
        """Recording cannot be turned off, so the copy may have been differentiable."""
        destination.maybe_recorded = True
        for actor in [a for a in self.actors if a.family is destination.family]:
            actor.family = source.family


def _enter(fw: Recorder, start: Start) -> Actor:
    maker = start.maker
    with fw.setup():
        if start.state in ("lazy", "sized"):
            v = given.declared(fw, maker, ORDINARY_SHAPE, name="w")
        elif start.state == "empty":
            v = fw.via(maker)
        elif maker is fw.case.maker:
            flag = False if start.state == "frozen" else None
            v = given.variable(fw, ramp(ORDINARY_SHAPE), flag=flag, name="w")
        else:
            options = {"requires_grad": False} if start.state == "frozen" else {}
            v = fw.via(maker, given.array(fw, ramp(ORDINARY_SHAPE)), **options)
        if start.state == "trained":
            v = given.trained(fw, v)
        result = fw.forward(given.TRIPLE, [v]) if start.state == "recorded" else None
    return Actor(v, start.kind, object(), earlier_result=result)


def _varied(fw: Recorder, step: Step, current: Layout) -> Layout:
    """The layout that the step asks for. Each aspect goes to and fro between two values."""
    case = fw.case
    if step.crosses_devices:
        return current._replace(device=case.devices[current.device == case.device])
    if step.operation == "cast" or step.argument == "other dtype":
        is_default = current.dtype == "float32"
        return current._replace(dtype=other_float(case) if is_default else "float32")
    if step.argument == "other shape":
        shape = other_shape(case.backend) if current.shape == ORDINARY_SHAPE else None
        return current._replace(shape=shape or ORDINARY_SHAPE)
    return current
