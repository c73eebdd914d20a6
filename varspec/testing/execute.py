"""Runs the cases of the suite against one adapter, and gives each its result."""

from __future__ import annotations

import time
import traceback
import warnings
import zlib
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from varspec.errors import AdapterError
from varspec.protocol.backend import Backend
from varspec.protocol.routes import Route
from varspec.results import Finding, Level, Profile, Result, Verdict
from varspec.testing import blame
from varspec.testing.cases import Case, Unsupported
from varspec.testing.controls import ControlFailure, run_control
from varspec.testing.findings import make_finding, signature_of
from varspec.testing.law import Enumerated, Example, Law
from varspec.testing.recorder import Blocked, Recorder, Stopped
from varspec.trace import Event, Mode


@dataclass(frozen=True)
class Job:
    """One case of one law, or the news that the adapter can run none of its cases."""

    law: Law
    case: Case
    unsupported: str = ""

    def result(self, verdict: Verdict, **details: object) -> Result:
        return Result(
            clause=self.law.clause.id,
            level=self.law.level(self.case),
            case=self.case.id,
            verdict=verdict,
            devices=self.case.named_devices,
            **details,  # type: ignore[arg-type]
        )


def jobs(law: Law, backend: Backend) -> list[Job]:
    try:
        return [Job(law, case) for case in law.cases(backend)]
    except Unsupported as missing:
        return [Job(law, Case(backend), str(missing))]


@dataclass
class _Tally:
    """What the examples of one case have shown so far."""

    examples: int = 0
    findings: dict[str, Finding] = field(default_factory=dict)
    choices: set[str] = field(default_factory=set)
    blocked: str = ""
    unsupported: str = ""

    @property
    def verdict(self) -> Verdict:
        if self.findings:
            return Verdict.FAIL
        if self.examples:
            return Verdict.PASS
        return Verdict.BLOCKED if self.blocked else Verdict.UNSUPPORTED


@dataclass
class Executor:
    """Runs jobs of one backend in this process."""

    profile: Profile = Profile.GATE
    seed: int = 0
    draws: int = 20
    """How many examples `deep` draws for each case."""
    quarantined: Container[str] = ()
    """Names of calls that are not to be made; an example that reaches one is blocked."""
    before_example: Callable[[Example | None], None] | None = None
    before_call: Callable[[Sequence[Event]], None] | None = None
    """Gets the trace so far, which ends with the call that is about to be made."""
    _controls: dict[tuple[Route, Route, str], ControlFailure | None] = field(default_factory=dict)
    _memo: dict[Any, Any] = field(default_factory=dict, init=False)

    def run(self, job: Job) -> Result:
        if job.unsupported:
            return job.result(Verdict.UNSUPPORTED, reason=job.unsupported)
        start = time.perf_counter()
        try:
            # A new warning is no change of behaviour, whatever filters the host has set.
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                tally = self._run_examples(job)
        except AdapterError as mistake:
            return job.result(Verdict.ERROR, reason=str(mistake))
        except Exception:
            return job.result(Verdict.ERROR, reason=f"a bug in varspec: {traceback.format_exc()}")
        return job.result(
            tally.verdict,
            examples=tally.examples,
            seconds=round(time.perf_counter() - start, 5),
            choice="+".join(sorted(tally.choices)) or None,
            findings=tuple(tally.findings.values()),
            reason=tally.blocked or tally.unsupported,
        )

    def _run_examples(self, job: Job) -> _Tally:
        tally = _Tally()
        examples = job.law.examples
        fixed: Sequence[Example | None] = examples.fixed(job.case) if examples else [None]
        if not fixed:
            tally.unsupported = "the adapter's shapes allow no example for this"
        for example in fixed:
            fw = self._run_example(job, example, tally)
            if fw is None:
                continue
            if fw.choice is not None:
                tally.choices.add(fw.choice)
            for failure in fw.failures:
                if signature_of(failure, example) not in tally.findings:
                    finding = make_finding(job.law, fw, failure, example, drawn=False)
                    tally.findings[finding.signature] = finding
        if self.profile is Profile.DEEP and tally.examples:
            self._search(job, tally)
        return tally

    def _search(self, job: Job, tally: _Tally) -> None:
        """Drawn examples can add a symptom. They never remove one or change a choice."""
        from varspec.testing.search import search  # `gate` does without importing Hypothesis

        if job.law.examples is None:
            return
        known = {finding.symptom for finding in tally.findings.values()}
        drawn = _Tally()

        def new_symptoms(example: Example) -> set[str]:
            fw = self._run_example(job, example, drawn)
            return {failure.symptom for failure in fw.failures} - known if fw else set()

        def report(symptom: str, example: Example) -> None:
            fw = self._run_example(job, example, drawn)
            failure = next((f for f in fw.failures if f.symptom == symptom), None) if fw else None
            if fw is not None and failure is not None:
                finding = make_finding(job.law, fw, failure, example, drawn=True)
                tally.findings[finding.signature] = finding
                known.add(symptom)

        if isinstance(job.law.examples, Enumerated):
            for example in job.law.examples.further(job.case):
                for symptom in sorted(new_symptoms(example)):
                    report(symptom, example)
        seed = zlib.crc32(f"{self.seed} {job.law.clause.id} {job.case.id}".encode())
        strategy = job.law.examples.strategy(job.case)
        for symptom, example in search(strategy, new_symptoms, seed, self.draws):
            report(symptom, example)
        tally.examples += drawn.examples

    def _run_example(self, job: Job, example: Example | None, tally: _Tally) -> Recorder | None:
        """The record of the example, or None if nothing of it counts."""
        if self.before_example is not None:
            self.before_example(example)
        law, case = job.law, job.case
        fw = Recorder(case, self.quarantined, self.before_call, self._memo)
        arguments = {name: case.axes.get(name) for name in law.parameters}
        if example is not None:
            arguments["x"] = example
        finished = False
        try:
            law.function(fw, **arguments)
            finished = True
        except Stopped:
            pass
        except Blocked as blocked:
            tally.blocked = tally.blocked or str(blocked)
        except Unsupported as missing:
            tally.unsupported = tally.unsupported or str(missing)
        finally:
            _reset(case)
        if void := self._void_refusal(fw):
            tally.blocked = tally.blocked or void
            return None
        if not finished and not fw.failures:
            return None
        _check_choice(law, fw)
        tally.examples += 1
        return fw

    def _void_refusal(self, fw: Recorder) -> str:
        """Why a refusal in this example counts for nothing, if one does."""
        for route, mode in fw.raised:
            key = (route, fw.case.maker, fw.case.device)
            if key not in self._controls:
                self._controls[key] = run_control(
                    route, fw.case, self.quarantined, self.before_call
                )
                _reset(fw.case)
            failure = self._controls[key]
            if failure is not None and failure.is_adapter_mistake:
                raise AdapterError(failure.message)
            if failure is not None and mode is Mode.ATTEMPT:
                return f"the control failed: {failure.message}"
        return ""


def _reset(case: Case) -> None:
    for route in case.backend.routes.get("reset", ()):
        try:
            route.method()
        except Exception as error:
            raise AdapterError(f"{route.location}: {blame.describe(error)}") from error


def _check_choice(law: Law, fw: Recorder) -> None:
    options = [option.name for option in law.clause.options]
    if fw.choice is None and (fw.failures or law.clause.level is not Level.CHOICE):
        return
    if fw.choice not in options:
        raise ValueError(f"{law.clause.id} has no option {fw.choice!r}")
