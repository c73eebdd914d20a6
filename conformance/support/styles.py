"""The two styles of gradients, behind one vocabulary.

A law on gradients takes `style=styles` as an axis, and speaks through `style_of(fw)`. It then runs
with stored gradients and with functional ones, as far as the adapter has them.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeAlias

import numpy as np

from varspec.protocol.operations import Values
from varspec.protocol.routes import Route
from varspec.testing import Case, Lambda, Recorder, Ref, Seen, Since, Unsupported, close
from varspec.testing.recorder import Caller

from . import given, then
from .procedures import Step, inputs, procedure
from .values import ramp

GRADIENTS = ("backward|gradients", "to_numpy")
"""What a law needs in order to judge gradients of either style."""

Operand: TypeAlias = Ref | Step
"""A variable, or what a step of the forward pass gives."""

_FUNCTIONAL = Since("1.1", "functional")
_BESIDE = Lambda("lambda a, b: a + b * 0")
"""Depends on `b` whether or not `a` does: a framework may refuse to ask about an unused input."""


def styles(case: Case) -> list[Since | None]:
    """The axis. Stored gradients go unnamed, as in the case ids of version 1.0."""
    return [None if style == "stored" else _FUNCTIONAL for style in named_styles(case)]


def styles_if(applies: Callable[[Case], bool]) -> Callable[[Case], list[Since | None]]:
    """The axis, where functional gradients have a meaning in some cases only."""
    return lambda case: [style for style in styles(case) if style is None or applies(case)]


def named_styles(case: Case) -> list[str]:
    """The axis, for a law whose case ids have always named the style."""
    offered = {"stored": _stores(case), "functional": case.has("gradients")}
    return [style for style, present in offered.items() if present]


def any_style(case: Case) -> list[Since | None]:
    """The axis, for a law whose unnamed case takes whichever style there is, or does without."""
    return [None, _FUNCTIONAL] if len(named_styles(case)) > 1 else [None]


def is_functional(case: Case) -> bool:
    return case.axes.get("style") == "functional" or not _stores(case)


def graphs(case: Case) -> list[str]:
    """An axis, after `style`: whether a result from before the step is still alive.

    Functional gradients leave no graph that the caller could free.
    """
    return ["alive"] if is_functional(case) else ["freed", "alive"]


def style_of(fw: Recorder) -> Style:
    return _Functional(fw) if is_functional(fw.case) else _Stored(fw)


def _stores(case: Case) -> bool:
    return all(map(case.has, ("forward", "backward", "grad")))


class Style(ABC):
    """The forward and backward passes of one example, and the gradients that they gave."""

    stores: ClassVar[bool]

    def __init__(self, fw: Recorder) -> None:
        self._fw = fw

    # Set-up

    @abstractmethod
    def cleared(self, v: Ref) -> Ref:
        """The variable, with nothing that the next pass would add to."""

    def trained(self, v: Ref, function: Lambda = given.SQUARE) -> Ref:
        """The variable after one pass, whose gradient is by default twice its value."""
        v = self.cleared(v)
        with self._fw.setup():
            self.backpropagate(function, [v])
        return v

    @abstractmethod
    def keep_result(self, v: Ref) -> None:
        """Compute something from the variable, which then stays alive."""

    @abstractmethod
    def require_standing_record(self) -> None:
        """Raise `Unsupported` unless a pass can go back through an earlier `fw.compute`."""

    # The forward pass, step by step. A step may wait until the pass is differentiated.

    @abstractmethod
    def step(self, route: Route, *arguments: Any) -> Operand:
        """An operation that has to succeed."""

    @abstractmethod
    def attempt(self, route: Route, *arguments: Any) -> Operand | None:
        """An operation that may be refused: at once, or by the pass that it belongs to."""

    @abstractmethod
    def forward(self, function: Lambda, variables: list[Ref]) -> Operand:
        """A result for `attempt_backward`."""

    # The backward pass

    @abstractmethod
    def backpropagate(
        self, function: Lambda, operands: Sequence[Operand], wrt: Sequence[Ref] = ()
    ) -> None:
        """Differentiate the sum of a function, by default with respect to its operands."""

    @abstractmethod
    def attempt_backpropagate(self, function: Lambda, variables: list[Ref]) -> bool:
        """The same, if it is not refused."""

    @abstractmethod
    def attempt_backward(self, result: Operand, wrt: Ref) -> bool:
        """Differentiate the sum of what `forward` gave, if that is not refused."""

    @abstractmethod
    def backpropagate_from(self, result: Operand, source: Ref, beside: Values) -> bool:
        """Send ones back from a result, which may be frozen and may not lead to its source.

        False if a step that was attempted turns out to be refused.
        """

    @abstractmethod
    def receiver(self, function: Lambda, result: Ref, source: Ref) -> Ref:
        """Differentiate a function of a result. Gives the one of the two that got the gradient."""

    def gradients(self, function: Lambda, variables: list[Ref]) -> list[Ref]:
        """The gradient of each variable, from a cleared state."""
        variables = [self.cleared(v) for v in variables]
        self.backpropagate(function, variables)
        return [self.gradient(v) for v in variables]

    # What the passes gave

    @abstractmethod
    def gradient(self, v: Ref) -> Ref:
        """The native array that the variable stores, or that was last returned for it."""

    def nonzero_gradient(self, v: Ref) -> Seen | None:
        """The values of the gradient, unless it is absent or zeros."""
        values = then.values_of(self._fw, self.gradient(v))
        return None if values is None or self._fw.sees(then.is_zero(values)) else values

    def gradient_is(self, label: str, v: Ref, expected: Any) -> None:
        then.array_is(self._fw, label, self.gradient(v), expected)

    def got_nothing(self, label: str, v: Ref, had: Values | None = None) -> None:
        """The latest pass did not reach a variable that was cleared, or that `had` a gradient."""
        if self.stores and had is not None:
            self.gradient_is(label, v, had)
        elif (values := then.values_of(self._fw, self.gradient(v))) is not None:
            self._fw.check(label, then.is_zero(values))

    def gradient_fits(self, v: Ref) -> None:
        """A stored gradient has to. A functional one lies wherever it was computed."""
        if self.stores:
            then.gradient_fits(self._fw, v)

    def backward_works(self, v: Ref) -> None:
        """From a cleared gradient, a new forward and backward pass gives the right one."""
        fw = self._fw
        with fw.expecting("backward works"):
            if self.stores and fw.has("clear_grad"):
                v = fw.clear_grad(v)
            self.backpropagate(given.TRIPLE, [v])
            self.gradient_is("backward works", v, np.full(fw.read(v).value.shape, 3.0))
            self.gradient_fits(v)


class _Stored(Style):
    """Each step is taken at once, and `backward` leaves the gradients on the variables."""

    stores = True

    def cleared(self, v: Ref) -> Ref:
        return given.cleared(self._fw, v)

    def keep_result(self, v: Ref) -> None:
        with self._fw.setup():
            self._fw.forward(given.TRIPLE, [v])

    def require_standing_record(self) -> None:
        """Where gradients are stored, recording is a mode, and is on."""

    def step(self, route: Route, *arguments: Any) -> Operand:
        result: Ref = self._fw.via(route, *arguments)
        return result

    def attempt(self, route: Route, *arguments: Any) -> Operand | None:
        result: Ref | None = self._fw.attempt.via(route, *arguments)
        return result

    def forward(self, function: Lambda, variables: list[Ref]) -> Operand:
        return self.step(self._fw.case.require("forward"), function, variables)

    def backpropagate(
        self, function: Lambda, operands: Sequence[Operand], wrt: Sequence[Ref] = ()
    ) -> None:
        given.backpropagate(self._fw, function, _handles(operands))

    def attempt_backpropagate(self, function: Lambda, variables: list[Ref]) -> bool:
        result = self._fw.attempt.forward(function, variables)
        return result is not None and self._fw.attempt.backward(result) is not None

    def attempt_backward(self, result: Operand, wrt: Ref) -> bool:
        return self._fw.attempt.backward(result) is not None

    def backpropagate_from(self, result: Operand, source: Ref, beside: Values) -> bool:
        # A live variable gives backward work to do whatever the result's flag.
        self.backpropagate(given.SUM, [result, given.variable(self._fw, beside)])
        return True

    def receiver(self, function: Lambda, result: Ref, source: Ref) -> Ref:
        self.backpropagate(function, [result])
        return source if self.nonzero_gradient(result) is None else result

    def gradient(self, v: Ref) -> Ref:
        stored: Ref = self._fw.grad(v)
        return stored


class _Functional(Style):
    """The steps wait, and each pass takes them all inside the function that it differentiates."""

    stores = False

    def __init__(self, fw: Recorder) -> None:
        super().__init__(fw)
        self._steps: list[Step] = []
        self._may_be_refused = False
        self._returned: dict[Ref, Ref] = {}

    def cleared(self, v: Ref) -> Ref:
        return v

    def keep_result(self, v: Ref) -> None:
        self.trained(v, given.TRIPLE)

    def require_standing_record(self) -> None:
        trial, shape = self._fw.aside(), self._fw.case.backend.ordinary_shape
        v, style = given.variable(trial, ramp(shape)), _Functional(trial)
        result = trial.attempt.compute(given.TRIPLE, [v])
        is_given = result is not None and style._ask(_BESIDE, [result, v], [v], may_refuse=True)
        grad = style.nonzero_gradient(v) if is_given else None
        if grad is None or not trial.sees(close(grad, np.full(shape, 3.0))):
            raise Unsupported("nothing is recorded outside the function that is differentiated")

    def step(self, route: Route, *arguments: Any) -> Step:
        self._steps.append(Step(route, arguments))
        return self._steps[-1]

    def attempt(self, route: Route, *arguments: Any) -> Step:
        self._may_be_refused = True
        return self.step(route, *arguments)

    def forward(self, function: Lambda, variables: list[Ref]) -> Step:
        return self.step(self._fw.case.require("compute"), function, variables)

    def backpropagate(
        self, function: Lambda, operands: Sequence[Operand], wrt: Sequence[Ref] = ()
    ) -> None:
        self._ask(function, operands, wrt or _handles(operands), may_refuse=False)

    def attempt_backpropagate(self, function: Lambda, variables: list[Ref]) -> bool:
        return self._ask(function, variables, variables, may_refuse=True)

    def attempt_backward(self, result: Operand, wrt: Ref) -> bool:
        assert isinstance(result, Step)
        return self._differentiate(self._fw.attempt, self._steps, result, [wrt])

    def backpropagate_from(self, result: Operand, source: Ref, beside: Values) -> bool:
        return self._ask(_BESIDE, [result, source], [source], may_refuse=self._may_be_refused)

    def receiver(self, function: Lambda, result: Ref, source: Ref) -> Ref:
        # A framework may answer for leaves only, and a result that leads to its source is none.
        for v in dict.fromkeys([result, source]):
            if self._ask(function, [result], [v], may_refuse=True) and self._has_gradient(v):
                return v
        self.backpropagate(function, [result])
        return result

    def gradient(self, v: Ref) -> Ref:
        return self._returned[v]

    def _has_gradient(self, v: Ref) -> bool:
        return self.nonzero_gradient(v) is not None

    def _ask(
        self, function: Lambda, operands: Sequence[Operand], wrt: Sequence[Ref], *, may_refuse: bool
    ) -> bool:
        caller = self._fw.attempt if may_refuse else self._fw
        if not self._steps:
            return self._keep(caller.gradients(function, list(operands), list(wrt)), wrt)
        last = Step(self._fw.case.require("compute"), (function, list(operands)))
        return self._differentiate(caller, [*self._steps, last], last, wrt)

    def _differentiate(
        self, caller: Caller, steps: list[Step], result: Step, wrt: Sequence[Ref]
    ) -> bool:
        arguments = inputs(steps)
        function = procedure(self._fw, steps, result, arguments)
        return self._keep(caller.differentiate(function, arguments, list(wrt)), wrt)

    def _keep(self, found: Ref | None, wrt: Sequence[Ref]) -> bool:
        if found is not None:
            self._returned |= {v: then.item(self._fw, found, n) for n, v in enumerate(wrt)}
        return found is not None


def _handles(operands: Sequence[Operand]) -> list[Ref]:
    return [operand for operand in operands if isinstance(operand, Ref)]
