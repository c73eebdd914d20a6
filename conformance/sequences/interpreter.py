"""Performs the steps of a program. It observes nothing, so a program can run with no reads."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from varspec.protocol.declaration import LATE, OTHER_SHAPE, OUTWARDS, UNFREEZE, Gives
from varspec.protocol.operations import Shape, Values
from varspec.testing import Recorder, Ref

from ..support import given, when
from ..support.axes import other_float
from ..support.updates import ROW
from ..support.values import ramp
from .programs import Start, Step, other_shape


class Layout(NamedTuple):
    shape: Shape
    dtype: str
    device: str


@dataclass(eq=False)
class Tracked:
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
class Prepared:
    """A step with its variables and arguments."""

    step: Step
    subject: Tracked
    layout: Layout
    """What the step asks for, or the layout of its source."""
    target: Tracked
    """The variable that the step may change: the subject, unless that is copied outwards."""
    source: Tracked | None = None
    array: Ref | None = None
    values: Values | None = None
    """What is written."""


class Interpreter:
    def __init__(self, fw: Recorder, start: Start) -> None:
        self.fw = fw
        self.variables = [_enter(fw, start)]
        """The latest result is last."""
        self._count = 0

    def subject(self, step: Step) -> Tracked:
        return self.variables[-1 - step.back % len(self.variables)]

    def prepare(self, step: Step, current: Layout) -> Prepared | None:
        """Make what the step needs. None if the step does not exist for its variable."""
        fw, subject = self.fw, self.subject(step)
        if step.route.kind not in (None, subject.kind):
            return None
        if step.argument == LATE and subject.earlier_result is None:
            return None
        prepared = Prepared(step, subject, _varied(fw, step, current), target=subject)
        shape, dtype, device = prepared.layout
        if {"array", "source"}.intersection(step.operation.positional):
            self._count += 1
            size = shape[1:] if step.is_partial else shape
            prepared.values = ramp(size, dtype, start=12 + self._count)
        if prepared.values is not None and "array" in step.operation.positional:
            prepared.array = given.array(fw, prepared.values, dtype, device)
        elif prepared.values is not None:
            handle = given.variable(fw, prepared.values, dtype=dtype, device=device)
            prepared.source = Tracked(handle, fw.case.kind, object(), descends_from_start=False)
            self.variables.insert(-1, prepared.source)
            if step.argument == OUTWARDS:
                prepared.target, prepared.source, prepared.values = prepared.source, subject, None
        return prepared

    def perform(self, prepared: Prepared) -> Tracked | None:
        """The variable that the step gives, which is its target unless new. None if refused."""
        operation, target = prepared.step.operation, prepared.target
        if operation.returns != "Variable":
            return target if self._use(prepared) else None
        handle = self._call(prepared)
        if handle is None:
            return None
        if operation.gives is not None and not self._is(handle, target):
            self.variables.append(self._offspring(operation.gives, handle, target))
            return self.variables[-1]
        target.handle = handle
        if prepared.source is not None and not self.fw.has("no_grad"):
            self._join(target, prepared.source)
        return target

    def _use(self, prepared: Prepared) -> bool:
        """A step that gives no variable. Whether it was accepted."""
        step, variable = prepared.step, prepared.target
        if "result" in step.operation.positional:
            return self._backpropagate(step, variable)
        result = self._call(prepared)
        if step.operation.name == "forward":
            variable.earlier_result = result
        return result is not None

    def _backpropagate(self, step: Step, variable: Tracked) -> bool:
        if step.argument == LATE:
            result, variable.earlier_result = variable.earlier_result, None
        else:
            result = self.fw.attempt.forward(given.TRIPLE, [variable.handle])
        if result is None:
            return False
        done = self.fw.attempt.via(step.route, result)
        self.fw.release(result)
        return done is not None

    def _call(self, prepared: Prepared) -> Ref | None:
        return when.call(
            self.fw,
            self.fw.attempt,
            prepared.step.route,
            prepared.target.handle,
            array=prepared.array,
            index=ROW.index,
            source=prepared.source and prepared.source.handle,
            flag=prepared.step.argument == UNFREEZE,
            **prepared.layout._asdict(),
        )

    def _is(self, handle: Ref, variable: Tracked) -> bool:
        return self._object(handle) is self._object(variable.handle)

    def _object(self, handle: Ref) -> object:
        unwrapped = self.fw.unwrap(handle)
        if unwrapped is not handle:
            self.fw.ignore(unwrapped)
        return unwrapped.value

    def _is_of_one_kind(self, child: Ref, parent: Ref) -> bool:
        if type(self._object(child)) is not type(self._object(parent)):
            return False
        # One class may serve for both kinds, with a mark on those that are parameters.
        trial = self.fw.aside()
        marks = [
            trial.attempt.is_parameter(v) for v in (child, parent) if trial.has("is_parameter")
        ]
        return len({mark.value for mark in marks if mark is not None}) < 2

    def _offspring(self, gives: Gives, handle: Ref, parent: Tracked) -> Tracked:
        child = replace(parent, handle=handle, earlier_result=None)
        if not self._is_of_one_kind(handle, parent.handle):
            child.kind = "variable"
        if gives is Gives.COPY:
            child.family = object()
        else:
            child.maybe_recorded = gives is Gives.CONVERTED
        return child

    def _join(self, destination: Tracked, source: Tracked) -> None:
        """Recording cannot be turned off, so the copy may have been differentiable."""
        destination.maybe_recorded = True
        for variable in [a for a in self.variables if a.family is destination.family]:
            variable.family = source.family


def _enter(fw: Recorder, start: Start) -> Tracked:
    maker, shape = start.maker, fw.case.backend.ordinary_shape
    with fw.setup():
        if start.state in ("lazy", "sized"):
            v = given.declared(fw, maker, shape, name="w")
        elif start.state == "empty":
            v = fw.via(maker)
        elif maker is fw.case.maker:
            flag = False if start.state == "frozen" else None
            v = given.variable(fw, ramp(shape), flag=flag, name="w")
        else:
            options = {"requires_grad": False} if start.state == "frozen" else {}
            v = fw.via(maker, given.array(fw, ramp(shape)), **options)
        if start.state == "trained":
            v = given.trained(fw, v)
        result = fw.forward(given.TRIPLE, [v]) if start.state == "recorded" else None
    return Tracked(v, start.kind, object(), earlier_result=result)


def _varied(fw: Recorder, step: Step, current: Layout) -> Layout:
    """The layout that the step asks for. Each aspect goes to and fro between two values."""
    case = fw.case
    if step.crosses_devices:
        return current._replace(device=case.devices[current.device == case.device])
    if step.crosses_dtypes:
        is_default = current.dtype == "float32"
        return current._replace(dtype=other_float(case) if is_default else "float32")
    if step.argument == OTHER_SHAPE:
        ordinary = case.backend.ordinary_shape
        shape = other_shape(case.backend) if current.shape == ordinary else None
        return current._replace(shape=shape or ordinary)
    return current
