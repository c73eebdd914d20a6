"""Programs of what happens to a module and its optimizer, judged against the model of SGD."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from varspec.protocol.operations import Values
from varspec.testing import Case, Recorder
from varspec.versions import FIRST

from ..support.axes import other_devices
from ..support.training import (
    COARSE,
    TOLERANCE,
    USES,
    Model,
    Training,
    gradients,
    optimizer_for,
    other_dtype,
    start,
)

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_LONGEST = 8


class _Refused(Exception):
    """The program goes no further."""


@dataclass
class _Run:
    """A program's state, in the framework and in the model. Its actions concern the member `a`."""

    fw: Recorder
    training: Training
    model: Model
    turn: int = 0
    is_frozen: bool = False
    tolerance: float = TOLERANCE
    originals: list[tuple[Training, Mapping[str, Values]]] = field(default_factory=list)
    """What has been copied from, with the values that it had."""

    def step(self) -> None:
        self.turn += 1
        if self.is_frozen:
            handed, accepted = {"b": USES["b"]}, self.training.minimize(attempt=True)
        else:
            accepted = self.training.accepts(handed := gradients(self.turn))
        if not accepted:
            self.check("a refused step changes no parameter")
            raise _Refused
        if self.is_frozen:
            # Whether its velocity may move a frozen member on is for `optimizer.frozen-later`.
            coasting = {**handed, "a": 0 * USES["a"]}
            if self.training.has(self.model.step(coasting).values, self.tolerance):
                handed = coasting
        self.model = self.model.step(handed)

    def write(self) -> None:
        values = {"a": start()["a"] + 20 + self.turn}
        array = self.training.arrays(values)["a"]
        _require(self.fw.attempt.write(self.training.member("a"), array))
        self.model = self.model.holding(values)

    def freeze(self) -> None:
        _require(self.fw.attempt.set_requires_grad(self.training.member("a"), False))
        self.is_frozen = True

    def thaw(self) -> None:
        """Take a step while frozen, and unfreeze."""
        self.freeze()
        self.step()
        _require(self.fw.attempt.set_requires_grad(self.training.member("a"), True))
        self.is_frozen = False

    def save(self) -> None:
        with self.fw.setup():
            self.training.save()

    def resume(self) -> None:
        """Go on with a new module and a new optimizer."""
        old = self.training
        with self.fw.setup():
            saved = old.save()
            self.training = Training.of(self.fw, old.values(), dtype=old.dtype, device=old.device)
        _require(self.training.loads(saved))
        if self.is_frozen:
            self.freeze()

    def copy(self) -> None:
        old = self.training
        if self.is_frozen:  # A copy beside a frozen member is for `optimizer.copy-frozen`.
            _require(self.fw.attempt.set_requires_grad(old.member("a"), True))
        copies = self.fw.attempt.clone_optimizer(old.optimizer, old.module)
        _require(copies)
        self.originals.append((old, self.model.values))
        self.training = old.copied(copies)
        if self.is_frozen:
            self.freeze()

    def cast(self) -> None:
        training, other = self.training, other_dtype(self.fw.case)
        training.dtype = "float32" if training.dtype == other else other
        self.tolerance = COARSE if other == "float16" else TOLERANCE
        self._convert("cast_module", training.dtype)

    def move(self) -> None:
        training, case = self.training, self.fw.case
        other = other_devices(case)[0]
        training.device = case.device if training.device == other else other
        self._convert("move_module", training.device)

    def _convert(self, operation: str, target: str) -> None:
        """Convert the module, and load the state into a new optimizer, as any framework allows."""
        fw, training = self.fw, self.training
        with fw.setup():
            saved = training.save()
            training.module = getattr(fw, operation)(training.module, target)
            training.optimizer = optimizer_for(fw, training.module)
        _require(training.loads(saved))

    def check(self, label: str) -> None:
        self.training.check(label, self.model.values, self.tolerance)


def _require(accepted: object) -> None:
    if not accepted:
        raise _Refused


class _Action(NamedTuple):
    perform: Callable[[_Run], None]
    needs: tuple[str, ...] = ()
    has_target: Callable[[Case], object] = lambda case: True


_SAVING = ("save_optimizer", "restore_optimizer")
_FREEZING = ("set_requires_grad", "minimize")
_ALPHABET = {
    "step": _Action(_Run.step),
    "write": _Action(_Run.write, ("write",)),
    "freeze": _Action(_Run.freeze, _FREEZING),
    "thaw": _Action(_Run.thaw, _FREEZING),
    "save": _Action(_Run.save, _SAVING),
    "resume": _Action(_Run.resume, _SAVING),
    "copy": _Action(_Run.copy, ("clone_optimizer",)),
    "cast": _Action(_Run.cast, (*_SAVING, "cast_module"), other_dtype),
    "move": _Action(_Run.move, (*_SAVING, "move_module"), other_devices),
}


def actions(case: Case) -> list[str]:
    """An axis: the actions that the adapter can take."""
    return [
        name
        for name, action in _ALPHABET.items()
        if all(map(case.has, action.needs)) and action.has_target(case)
    ]


class Program(NamedTuple):
    """Actions on a new optimizer. A step follows them, which shows what they did to the slots."""

    actions: tuple[str, ...]

    @property
    def label(self) -> str:
        return f"after {self.actions[-2]}" if self.actions[1:] else "new"

    @property
    def size(self) -> int:
        return len(self.actions) + 1

    @property
    def is_extreme(self) -> bool:
        return False

    @property
    def since(self) -> str:
        """Programs are made from the routes that a version has, so none is newer than its case."""
        return FIRST

    def __str__(self) -> str:
        return ", then ".join([*self.actions, "step"])


class _Programs:
    """Those that end in the case's `last` action."""

    def fixed(self, case: Case) -> Sequence[Program]:
        """The action on a new optimizer, and after a step and any one action."""
        last = case.axes["last"]
        return [Program((last,)), *(Program(("step", each, last)) for each in actions(case))]

    def ruled_out(self, case: Case) -> Sequence[str]:
        """On one device nothing moves, which must not pass for the end of a known finding."""
        return [] if other_devices(case) else ["after move"]

    def further(self, case: Case) -> Sequence[Program]:
        pairs = itertools.product(actions(case), repeat=2)
        return [Program(("step", *pair, case.axes["last"])) for pair in pairs]

    def strategy(self, case: Case) -> SearchStrategy[Program]:
        from hypothesis import strategies

        earlier = strategies.lists(strategies.sampled_from(actions(case)), max_size=_LONGEST)
        return earlier.map(lambda names: Program((*names, case.axes["last"])))


PROGRAMS = _Programs()


def judge(fw: Recorder, program: Program) -> None:
    run = _Run(fw, Training.of(fw), Model())
    try:
        for name in (*program.actions, "step"):
            _ALPHABET[name].perform(run)
    except _Refused:
        return
    run.check("the parameters follow the formula")
    for original, values in run.originals:
        original.check("what was copied from stays as it was", values, run.tolerance)
