"""Runs a program, and keeps what the invariants need to know about its last step."""

from __future__ import annotations

from varspec.protocol.declaration import MISMATCHES
from varspec.testing import Recorder

from .interpreter import Interpreter, Layout, Prepared, Tracked
from .programs import Program, Step
from .snapshots import EVERYTHING, Snapshot


class Run:
    """A program that has run, with every variable observed before and after its last step."""

    def __init__(self, fw: Recorder, program: Program) -> None:
        self.fw, self.program = fw, program
        self.interpreter = Interpreter(fw, program.start)
        self.snapshots: list[Snapshot] = []
        self.layouts: list[Layout] = []
        """For each step, the layout of its variable: a replay has to do without looking."""
        self.after_raw_mismatch = False
        """Whether an earlier step left the caller answerable for the state."""
        self.holds_garbage = False
        """Whether a value may be uninitialised memory, or random."""
        self.wrote_to_relative = False
        """Whether a variable was written to while one that may be computed from it existed."""
        self.before: dict[Tracked, Snapshot] = {}
        self.after: dict[Tracked, Snapshot] = {}
        self.result: Tracked | None = None
        """What the last step gave. None if it was refused."""
        self._kept: set[object] = set()
        for step in program.steps[:-1]:
            self._pass_through(step)
        self.prepared = self._finish(program.steps[-1])
        """The last step. None if it does not exist for its variable."""

    @property
    def comparable(self) -> list[str]:
        """The observations that are the same on every run."""
        return [name for name in EVERYTHING if name != "read" or not self.holds_garbage]

    def look(self, variable: Tracked) -> Snapshot:
        self.snapshots.append(Snapshot(self.fw, variable.handle))
        return self.snapshots[-1]

    def keep(self, *observations: object) -> None:
        """Say that a breach may depend on these having been made."""
        self._kept.update(observations)

    def ignore_the_rest(self) -> None:
        """Keep out of reproducers the observations that are neither checked nor kept."""
        idle = (snapshot for snapshot in self.snapshots if not snapshot.forced)  # else it is a step
        made = [seen for snapshot in idle for seen in snapshot.seen.values()]
        self.fw.ignore(*(seen for seen in made if seen not in self._kept))

    def replay(self) -> Snapshot | None:
        """How the last step's variable ends if nothing is read on the way."""
        interpreter = Interpreter(self.fw, self.program.start)
        last: Tracked | None = None
        for step, layout in zip(self.program.steps, self.layouts, strict=True):
            prepared = interpreter.prepare(step, layout)
            last = None if prepared is None else interpreter.perform(prepared) or prepared.target
        return None if last is None else self.look(last)

    def _prepare(self, step: Step) -> tuple[Prepared | None, Snapshot]:
        before = self.look(self.interpreter.subject(step))
        self.layouts.append(before.layout)
        return self.interpreter.prepare(step, self.layouts[-1]), before

    def _pass_through(self, step: Step) -> None:
        prepared, before = self._prepare(step)
        if prepared is None:
            return
        accepted = self._perform(prepared, before) is not None
        if accepted and step.route.raw and (step.argument in MISMATCHES or not before.has_value):
            self.after_raw_mismatch = True

    def _finish(self, step: Step) -> Prepared | None:
        prepared, before = self._prepare(step)
        if prepared is not None:
            variables = self.interpreter.variables
            self.before = {a: before if a is prepared.subject else self.look(a) for a in variables}
            self.result = self._perform(prepared, before)
            self.after = {variable: self.look(variable) for variable in variables}
        return prepared

    def _perform(self, prepared: Prepared, subject: Snapshot) -> Tracked | None:
        result = self.interpreter.perform(prepared)
        operation = prepared.step.operation
        initializes = operation.name == "initialize" and result is not None
        writes = operation.changes == "value"
        is_plain = not prepared.step.argument and not prepared.step.is_update
        fills = writes and result is not None and is_plain
        if (initializes or not (subject.has_value or fills)) and not self._has_constant(prepared):
            self.holds_garbage = True
        if prepared.step.is_update and not subject.has_value:  # `update.lazy` judges its result.
            self.holds_garbage = True
        relatives = (
            sum(
                variable.family is prepared.target.family for variable in self.interpreter.variables
            )
            - 1
        )
        if relatives and (writes or initializes):
            self.wrote_to_relative = True
        return result

    def _has_constant(self, prepared: Prepared) -> bool:
        """Whether the step's variable is known to have a constant initializer."""
        takes_fill = "fill" in self.program.start.maker.options
        return takes_fill and prepared.subject.descends_from_start
