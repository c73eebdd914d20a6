"""Runs the cases of the suite against one adapter, and gives each its result."""

from __future__ import annotations

import math
import time
import traceback
import zlib
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from varspec import clauses
from varspec.errors import AdapterError
from varspec.files import log_internal_error
from varspec.protocol.backend import Backend
from varspec.protocol.filters import as_given, silenced
from varspec.results import DRAWS, Level, Profile, Result, Verdict, coarse
from varspec.testing import blame
from varspec.testing.cases import Case, Unsupported
from varspec.testing.controls import ControlFailure, run_control
from varspec.testing.findings import class_of, make_finding
from varspec.testing.law import Enumerated, Example, Law
from varspec.testing.recorder import Blocked, LeftOut, Recorder, Stopped
from varspec.testing.replay import Replay
from varspec.testing.substitutes import substituting
from varspec.testing.tally import Tally
from varspec.trace import Event, Mode
from varspec.versions import up_to

_SEEDS_FOR_A_LIST = 8
"""A search by many seeds spreads a law's enumerated examples over this many in a row."""


@dataclass(frozen=True)
class Job:
    """One case of one law, or the news that the adapter can run none of its cases."""

    law: Law
    case: Case
    unsupported: str = ""
    substitutes: bool = False
    """Whether its examples run again with each other route of what they call."""

    @cached_property
    def id(self) -> str:
        return f"{self.law.clause.id}[{self.case.id}]"

    @cached_property
    def versions(self) -> list[str]:
        """The versions of the suite that have this case, the oldest first."""
        every, case = up_to(clauses.spec_version()), self.case
        return every[
            every.index(case.version) : every.index(case.withdrawn) if case.withdrawn else None
        ]

    def result(self, verdict: Verdict, **details: object) -> Result:
        return Result(
            clause=self.law.clause.id,
            level=self.law.level(self.case),
            case=self.case.id,
            verdict=verdict,
            devices=self.case.named_devices,
            since=self.case.version,
            **details,  # type: ignore[arg-type]
        )


def jobs(law: Law, backend: Backend) -> list[Job]:
    try:
        cases = law.cases(backend)
    except Unsupported as missing:
        return [Job(law, Case(backend.as_of(law.clause.since)), str(missing))]
    first = substituting(cases)
    return [Job(law, case, substitutes=case in first) for case in cases]


class _Draws(NamedTuple):
    seed: int
    share: slice = slice(None)
    """Of the law's enumerated examples."""
    until: float = math.inf
    """When to stop looking. What has been found is shrunk after that."""


@dataclass
class Executor:
    """Runs jobs of one backend in this process."""

    profile: Profile = Profile.GATE
    seed: int = 0
    draws: int = DRAWS
    deadline: float = math.inf
    """The `time.time()` after which no drawn example runs."""
    quarantined: Container[str] = ()
    """Names of calls that are not to be made; an example that reaches one is blocked."""
    before_draws: Callable[[Result, int], None] | None = None
    """Gets the result so far, and the seed that is about to be searched."""
    before_example: Callable[[Case, Example | None], None] | None = None
    before_call: Callable[[Sequence[Event]], None] | None = None
    """Gets the trace so far, which ends with the call that is about to be made. It may raise
    `LeftOut`."""
    _controls: dict[tuple[object, ...], ControlFailure | None] = field(default_factory=dict)
    _memo: dict[Any, Any] = field(default_factory=dict, init=False)

    def run(self, job: Job) -> Result:
        if job.unsupported:
            return job.result(Verdict.UNSUPPORTED, reason=job.unsupported)
        result = self._judge(job, self._replay)
        if self.profile is Profile.DEEP and result.examples and job.law.examples is not None:
            result = self._extend(job, result, _Draws(self.seed), ())
        return result

    def search(self, job: Job, seeds: Iterable[int], known: Sequence[str], turn: float) -> Result:
        """Drawn examples alone, for `turn` seconds. `run` with a finding's seed shows it again."""
        result, until = job.result(Verdict.PASS), min(self.deadline, time.time() + turn)
        for seed in seeds if job.law.examples is not None else ():
            if time.time() < until and result.verdict is not Verdict.ERROR:
                share = slice(seed % _SEEDS_FOR_A_LIST, None, _SEEDS_FOR_A_LIST)
                result = self._extend(job, result, _Draws(seed, share, until), known)
        return result

    def _extend(self, job: Job, result: Result, draws: _Draws, known: Sequence[str]) -> Result:
        if self.before_draws is not None:
            self.before_draws(result, draws.seed)
        symptoms = set(map(coarse, [*known, *result.symptoms]))
        drawn = self._judge(job, lambda job: self._draw(job, draws, symptoms))
        reason = f"{drawn.reason} (drawn with seed {draws.seed})"
        return result.joined(structs.replace(drawn, reason=reason))

    def _judge(self, job: Job, run_examples: Callable[[Job], Tally]) -> Result:
        start = time.perf_counter()
        try:
            with silenced():  # For Hypothesis's sake. It is lifted for each example.
                tally = run_examples(job)
        except AdapterError as mistake:
            return job.result(Verdict.ERROR, reason=str(mistake), erring_route=mistake.route)
        except Exception:
            return job.result(Verdict.ERROR, reason=log_internal_error(traceback.format_exc()))
        return job.result(
            **tally.summary(),
            seconds=round(time.perf_counter() - start, 5),
            findings=tuple(tally.findings.values()),
            left_out=tuple(sorted(tally.classes - tally.judged)),
            has_broken_route=tally.has_broken_route,
            earlier=tally.earlier(),
        )

    def _replay(self, job: Job) -> Tally:
        replay = Replay(job.law, self._run_example, substitutes=job.substitutes)
        return replay.run(job.case, job.versions)

    def _draw(self, job: Job, draws: _Draws, known: set[str]) -> Tally:
        """Look for symptoms other than the known ones.

        They are coarse, since it is chance whether drawn values look rounded or unchanged.
        """
        # Here, because `gate` does without importing Hypothesis.
        from varspec.testing.search import OutOfTime, first_sightings, shrink

        law, case, tally = job.law, job.case.at(job.versions[-1]), Tally()
        examples = law.examples
        assert examples is not None

        def new_symptoms(example: Example, until: float = self.deadline) -> set[str]:
            if time.time() >= until:
                raise OutOfTime
            fw = self._run_example(law, case, example, tally)
            return {coarse(failure.symptom) for failure in fw.failures} - known if fw else set()

        def report(symptom: str, example: Example) -> None:
            for version in job.versions:  # The finding is as old as the first that shows it.
                fw = self._run_example(law, job.case.at(version), example, tally)
                shown = [f for f in fw.failures if coarse(f.symptom) == symptom] if fw else []
                if fw is not None and shown:
                    failure = replace(shown[0], symptom=symptom)
                    finding = make_finding(law, fw, failure, example, draws.seed)
                    tally.findings[finding.signature] = finding
                    known.add(symptom)
                    return

        look = partial(new_symptoms, until=draws.until)
        if isinstance(examples, Enumerated):
            with suppress(OutOfTime):
                for example in examples.further(case)[draws.share]:
                    for symptom in sorted(look(example)):
                        report(symptom, example)
        own = zlib.crc32(f"{draws.seed} {job.law.clause.id} {job.case.id}".encode())
        strategy = examples.strategy(case)
        for symptom, example in first_sightings(strategy, look, own, self.draws).items():
            report(symptom, shrink(symptom, example, strategy, new_symptoms, own, self.draws))
        return tally

    def _run_example(
        self, law: Law, case: Case, example: Example | None, tally: Tally
    ) -> Recorder | None:
        """The record of the example, or None if nothing of it counts."""
        with as_given():
            return self._record(law, case, example, tally)

    def _record(
        self, law: Law, case: Case, example: Example | None, tally: Tally
    ) -> Recorder | None:
        if self.before_example is not None:
            self.before_example(case, example)
        fw = Recorder(case, self.quarantined, self.before_call, self._memo)
        arguments = {name: case.axes.get(name) for name in law.parameters}
        if example is not None:
            arguments["x"] = example
        label, finished = class_of(case, example), False
        case.called.clear()
        tally.classes.add(label)
        try:
            # An overflow that the suite provokes is no fault, however the user has NumPy tell it.
            with np.errstate(all="ignore") if example and example.is_extreme else nullcontext():
                law.function(fw, **arguments)
            if fw.undecided:
                raise Unsupported(fw.undecided)
            finished = True
        except (Stopped, LeftOut):
            pass
        except Blocked as blocked:
            tally.blocked.setdefault(label, str(blocked))
        except Unsupported as missing:
            if case.substitute is None:  # Otherwise the route does not apply, and nothing lacks.
                tally.unsupported.setdefault(label, str(missing))
        finally:
            _reset(case)
        try:
            void = self._void_refusal(fw, tally)
        except LeftOut:
            return None
        if void:
            tally.blocked.setdefault(label, void)
            return None
        if not finished and not fw.failures:
            return None
        _check_choice(law, fw)
        tally.examples += 1
        tally.judged.add(label)
        return fw

    def _void_refusal(self, fw: Recorder, tally: Tally) -> str:
        """Why a refusal in this example counts for nothing, if one does."""
        for route, mode in fw.raised:
            key = (route, fw.case.maker, fw.case.device, fw.case.version)
            if key not in self._controls:
                self._controls[key] = run_control(
                    route, fw.case, self.quarantined, self.before_call
                )
                _reset(fw.case)
            failure = self._controls[key]
            if failure is not None and failure.is_adapter_mistake:
                raise AdapterError(failure.message, failure.route)
            tally.has_broken_route |= failure is not None
            if failure is not None and mode is Mode.ATTEMPT:
                return f"the control failed: {failure.message}"
        return ""


def _reset(case: Case) -> None:
    for route in case.backend.routes.get("reset", ()):
        try:
            route.method()
        except BaseException as error:
            blame.require_ordinary(error)
            raise AdapterError(f"{route.location}: {blame.describe(error)}") from error


def _check_choice(law: Law, fw: Recorder) -> None:
    options = [option.name for option in law.clause.options]
    if fw.choice is None and (fw.failures or law.clause.level is not Level.CHOICE):
        return
    if fw.choice not in options:
        raise ValueError(f"{law.clause.id} has no option {fw.choice!r}")
