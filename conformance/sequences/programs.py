"""Programs as data: a start state and a list of steps, and which of them each profile runs."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from varspec.protocol.backend import Backend
from varspec.protocol.declaration import (
    LATE,
    MISMATCHES,
    OTHER_DEVICE,
    OTHER_DTYPE,
    OTHER_SHAPE,
    PLAIN,
    Gives,
)
from varspec.protocol.operations import Shape
from varspec.protocol.routes import Route
from varspec.protocol.signatures import OPERATIONS, Operation
from varspec.testing import Case
from varspec.versions import FIRST

from ..support import updates
from ..support.axes import can_freeze, other_devices, other_float
from ..support.given import STORED

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_STEPPING = [
    operation for operation in OPERATIONS.values() if operation.steps or operation.varied_steps
]
_LONGEST = 20


class Start(NamedTuple):
    state: str
    maker: Route

    @property
    def kind(self) -> str:
        return self.maker.operation.makes or "parameter"


class Step(NamedTuple):
    route: Route
    argument: str = PLAIN
    back: int = 0
    """Which variable takes it: 0 is the latest result, and 1 the one before."""

    @property
    def operation(self) -> Operation:
        return self.route.operation

    @property
    def crosses_devices(self) -> bool:
        return self.operation.changes == "device" or self.argument == OTHER_DEVICE

    @property
    def crosses_dtypes(self) -> bool:
        return self.operation.changes == "dtype" or self.argument == OTHER_DTYPE

    @property
    def is_update(self) -> bool:
        """Whether it is a write whose result depends on the value before it."""
        return self.operation.name in updates.OPERATIONS

    @property
    def is_partial(self) -> bool:
        return "index" in self.operation.positional

    def __str__(self) -> str:
        notes = ", ".join(filter(None, [self.argument, f"{self.back} back" if self.back else ""]))
        return f"{self.route.id} ({notes})" if notes else self.route.id


class Program(NamedTuple):
    """Only its last step is judged. Each earlier one is the last of a shorter program."""

    start: Start
    steps: tuple[Step, ...]

    @property
    def label(self) -> str:
        return self.start.state

    @property
    def size(self) -> int:
        return len(self.steps)

    @property
    def is_extreme(self) -> bool:
        return False

    @property
    def since(self) -> str:
        """Programs are made from the routes that a version has, so none is newer than its case."""
        return FIRST

    @property
    def crosses_devices(self) -> bool:
        return any(step.crosses_devices for step in self.steps)

    def __str__(self) -> str:
        return f"{self.start.state} {self.start.kind}: {', then '.join(map(str, self.steps))}"


@dataclass
class Alphabet:
    """The starts and steps that an adapter offers on one device, or on a pair."""

    starts: list[Start]
    basic: list[Step] = field(default_factory=list)
    """Each operation by its first route, with plain arguments."""
    varied: list[Step] = field(default_factory=list)
    """With another route, or another argument."""
    rare: list[Step] = field(default_factory=list)
    """With both."""

    @property
    def steps(self) -> list[Step]:
        return [*self.basic, *self.varied, *self.rare]

    def by(self, route: Route) -> list[Step]:
        return [step for step in self.steps if step.route is route]

    def for_gate(self, last: Step) -> Iterator[Program]:
        yield from _programs(self.starts, [last])
        if last in self.basic:
            yield from _programs(self.starts, self.basic, [last])
            yield from _programs(self._richest(last), self.varied, [last])
        elif last in self.varied:
            yield from _programs(self._richest(last), self.basic, [last])
        if last.argument not in MISMATCHES:  # The original takes the step, and its copy must stay.
            copies = [step for step in self.steps if step.operation.gives is Gives.COPY]
            starts = list(dict.fromkeys([self.starts[0], *self._richest(last)]))
            yield from _programs(starts, copies, [last._replace(back=1)])

    def for_deep(self, last: Step) -> Iterator[Program]:
        yield from _programs(self._richest(last), self.steps, [last])
        if last in self.basic:
            yield from _programs(self.starts, self.basic, self.basic, [last])

    def _richest(self, last: Step) -> list[Start]:
        """The one start in which this step has most to get wrong."""
        wanted = "lazy" if last.operation.name == "initialize" else "trained"
        wanted = "recorded" if last.argument == LATE else wanted
        return [start for start in self.starts if start.state == wanted] or self.starts[:1]


def _programs(starts: list[Start], *positions: list[Step]) -> Iterator[Program]:
    for start, steps in itertools.product(starts, itertools.product(*positions)):
        yield Program(start, steps)


def other_shape(backend: Backend) -> Shape | None:
    """A second shape that has elements, if the adapter allows one."""
    rows, columns = ordinary = backend.ordinary_shape
    shapes = map(backend.storage.padded, backend.shapes or [(columns,), (rows + 1, columns)])
    held = filter(backend.storage.holds, shapes)
    return next((s for s in held if s != ordinary and s and all(s)), None)


def alphabet(case: Case) -> Alphabet:
    return _alphabet(case.backend, case.axes.get("other"))


@lru_cache(maxsize=8)
def _alphabet(backend: Backend, other: str | None) -> Alphabet:
    case = Case(backend, {"other": other} if other else {})
    found = Alphabet(list(_starts(case)))
    for operation in _stepping(case):
        routes = case.backend.routes.get(operation.name, ())
        for n, route in enumerate(r for r in routes if backend.applies(r, None, case.devices)):
            for argument in (*operation.steps, *operation.varied_steps):
                if _can_take(case, step := Step(route, argument)):
                    variations = (n > 0) + (argument in operation.varied_steps)
                    (found.basic, found.varied, found.rare)[variations].append(step)
    return found


def _stepping(case: Case) -> list[Operation]:
    """Where gradients are stored, `backward` stands for asking for them."""
    return [each for each in _STEPPING if each.name != "gradients" or not case.has("backward")]


def _can_take(case: Case, step: Step) -> bool:
    if step.is_partial and not case.backend.storage.holds(case.backend.ordinary_shape[1:]):
        return False
    if step.crosses_devices:
        return len(case.devices) > 1
    if step.crosses_dtypes:
        return bool(other_float(case))
    if step.argument == OTHER_SHAPE:
        return other_shape(case.backend) is not None
    return "result" not in step.operation.positional or case.has(step.operation.pairs_with)


def _starts(case: Case) -> Iterator[Start]:
    plain = case.backend.routes["variable"][0]
    if case.maker is not plain and not all(map(case.has, STORED)):
        yield Start("full", case.maker)  # Otherwise `recorded` stands for a new parameter.
    yield Start("full", plain)
    if can_freeze(case):
        yield Start("frozen", case.maker)
    elif "requires_grad" in plain.options:
        yield Start("frozen", plain)
    if all(map(case.has, STORED)):
        yield Start("trained", case.maker)
        yield Start("recorded", case.maker)
    # Without `is_lazy`, nothing could be observed of these that might not force them.
    if case.has("is_lazy"):
        for operation in ("lazy", "sized", "empty_variable", "empty_parameter"):
            for route in case.backend.routes.get(operation, ())[:1]:
                yield Start(operation.partition("_")[0], route)


def last_steps(case: Case) -> list[Route]:
    """An axis: the route of the step that is judged."""
    return [route for each in _stepping(case) for route in case.backend.routes.get(each.name, ())]


def second_devices(case: Case) -> list[str | None]:
    """An axis: none, for the programs that stay on one device, and then a device of each kind."""
    by_kind = {case.backend.kinds[device]: device for device in reversed(other_devices(case))}
    others = [None, *reversed(by_kind.values())]
    return [other for other in others if _gate(case.backend, other, case.axes["step"])]


class Programs:
    """The examples of a case: programs that end with its route, and use the devices it names."""

    def fixed(self, case: Case) -> Sequence[Program]:
        return _gate(case.backend, case.axes.get("other"), case.axes["step"])

    def further(self, case: Case) -> Sequence[Program]:
        letters = alphabet(case)
        groups = map(letters.for_deep, letters.by(case.axes["step"]))
        return _select(itertools.chain(*groups), case.axes.get("other"))

    def strategy(self, case: Case) -> SearchStrategy[Program]:
        from hypothesis import strategies as st

        def steps(among: list[Step]) -> SearchStrategy[Step]:
            back = st.sampled_from([0, 0, 1, 2, 3])
            return st.builds(lambda step, n: step._replace(back=n), st.sampled_from(among), back)

        letters = alphabet(case)
        # Hypothesis favours short lists, so two are joined.
        half = st.lists(steps(letters.steps), max_size=_LONGEST // 2)
        return st.builds(
            lambda start, early, late, last: Program(start, (*early, *late, last)),
            st.sampled_from(letters.starts),
            half,
            half,
            steps(letters.by(case.axes["step"])),
        )


@lru_cache(maxsize=256)
def _gate(backend: Backend, other: str | None, route: Route) -> list[Program]:
    letters = _alphabet(backend, other)
    return _select(itertools.chain(*map(letters.for_gate, letters.by(route))), other)


def _select(programs: Iterable[Program], other: str | None) -> list[Program]:
    chosen = [program for program in programs if other is None or program.crosses_devices]
    return sorted(chosen, key=lambda program: program.size)


PROGRAMS = Programs()
