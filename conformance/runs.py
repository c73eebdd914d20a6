"""Runs a program, and keeps what the invariants need to know about its last step."""

from __future__ import annotations

from varspec.testing import Recorder

from .programs import MISMATCHES, Program, Step
from .snapshots import EVERYTHING, Snapshot
from .stage import Act, Actor, Layout, Stage


class Run:
    """A program that has run, with every variable observed before and after its last step."""

    def __init__(self, fw: Recorder, program: Program) -> None:
        self.fw, self.program = fw, program
        self.stage = Stage(fw, program.start)
        self.snapshots: list[Snapshot] = []
        self.layouts: list[Layout] = []
        """For each step, the layout of its variable: a replay has to do without looking."""
        self.after_raw_mismatch = False
        """Whether an earlier step left the caller answerable for the state."""
        self.holds_garbage = False
        """Whether a value may be uninitialised memory, or random."""
        self.wrote_to_relative = False
        """Whether a variable was written to while one that may be computed from it existed."""
        self.before: dict[Actor, Snapshot] = {}
        self.after: dict[Actor, Snapshot] = {}
        self.result: Actor | None = None
        """What the last step gave. None if it was refused."""
        self._kept: set[object] = set()
        for step in program.steps[:-1]:
            self._pass_through(step)
        self.act = self._finish(program.steps[-1])
        """The last step. None if it does not exist for its variable."""

    @property
    def comparable(self) -> list[str]:
        """The observations that are the same on every run."""
        return [name for name in EVERYTHING if name != "read" or not self.holds_garbage]

    def look(self, actor: Actor) -> Snapshot:
        self.snapshots.append(Snapshot(self.fw, actor.handle))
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
        stage = Stage(self.fw, self.program.start)
        last: Actor | None = None
        for step, layout in zip(self.program.steps, self.layouts, strict=True):
            act = stage.prepare(step, layout)
            last = None if act is None else stage.perform(act) or act.target
        return None if last is None else self.look(last)

    def _prepare(self, step: Step) -> tuple[Act | None, Snapshot]:
        before = self.look(self.stage.subject(step))
        self.layouts.append(before.layout)
        return self.stage.prepare(step, self.layouts[-1]), before

    def _pass_through(self, step: Step) -> None:
        act, before = self._prepare(step)
        if act is None:
            return
        accepted = self._perform(act, before) is not None
        if accepted and step.route.raw and (step.argument in MISMATCHES or not before.has_value):
            self.after_raw_mismatch = True

    def _finish(self, step: Step) -> Act | None:
        act, before = self._prepare(step)
        if act is not None:
            actors = self.stage.actors
            self.before = {a: before if a is act.subject else self.look(a) for a in actors}
            self.result = self._perform(act, before)
            self.after = {actor: self.look(actor) for actor in actors}
        return act

    def _perform(self, act: Act, subject: Snapshot) -> Actor | None:
        result = self.stage.perform(act)
        operation = act.step.operation
        initializes = operation == "initialize" and result is not None
        writes = operation in ("write", "copydata")
        fills = writes and result is not None and not act.step.argument
        if (initializes or not (subject.has_value or fills)) and not self._has_constant(act):
            self.holds_garbage = True
        relatives = sum(actor.family is act.target.family for actor in self.stage.actors) - 1
        if relatives and (writes or initializes):
            self.wrote_to_relative = True
        return result

    def _has_constant(self, act: Act) -> bool:
        """Whether the step's variable is known to have a constant initializer."""
        takes_fill = "fill" in self.program.start.maker.options
        return takes_fill and act.subject.descends_from_start
