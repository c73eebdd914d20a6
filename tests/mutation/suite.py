"""The conformance suite as the tests of a mutant: what each case reaches, and what it says."""

import ast
import builtins
import os
import pickle
import signal
import time
import traceback
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from functions import MODULES, definitions

from varspec.adapters.reference import Reference
from varspec.protocol.backend import Backend
from varspec.results import Verdict
from varspec.testing.execute import Executor, jobs
from varspec.testing.suite import all_laws

# The other process would import varref as it is on disk.
LEFT_OUT = ("clone.other-process",)
HANG_SECONDS = 10


class Answer(NamedTuple):
    """What the gate compares of a result."""

    verdict: Verdict
    has_gap: bool
    choice: str | None
    signatures: set

    @property
    def kind_of_change(self):
        """For an answer that is not the unmutated one."""
        return "finding" if self.signatures else "lost case" if self.has_gap else "changed choice"


@dataclass(frozen=True)
class Trial:
    """A case on the unmutated varref."""

    name: str
    answers: tuple
    reach: frozenset
    seconds: float


class Suite:
    def __init__(self):
        backend = Backend(Reference())
        self._jobs = defaultdict(list)
        for clause, law in all_laws().items():
            # The clauses on sequences share each run of a program, so they go together.
            group = "sequence" if clause.startswith("sequence.") else clause
            for job in () if clause in LEFT_OUT else jobs(law, backend):
                self._jobs[f"{group} {job.case.id}"].append(job)

    def answers(self, name):
        return tuple(
            Answer(r.verdict, bool(r.reason), r.choice, {f.signature for f in r.findings})
            for r in map(Executor().run, self._jobs[name])
        )

    def survey(self):
        """Run every case unmutated, noting the statements that it reaches."""
        return in_fork(self._survey)

    def _survey(self):
        reached = set()
        builtins.note_statement = reached.add
        for module in MODULES:
            for function, definition in definitions(module):
                function.redefine(_Noting(module).generic_visit(definition))
        trials = []
        for name in self._jobs:
            reached.clear()
            start = time.process_time()
            answers = self.answers(name)
            trials.append(Trial(name, answers, frozenset(reached), time.process_time() - start))
        return trials

    def judge(self, mutant, trials):
        """How the mutant ends, and the case that noticed it."""
        return in_fork(lambda: self._judge(mutant, trials)) or ("crash or hang", "")

    def _judge(self, mutant, trials):
        mutant.apply()
        outcome = ("survived", "")
        for trial in trials:
            signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS + trial.seconds)
            for now, before in zip(self.answers(trial.name), trial.answers, strict=True):
                if now.verdict is Verdict.ERROR:
                    outcome = ("error", trial.name)
                elif now != before:
                    return now.kind_of_change, trial.name
        return outcome


class _Noting(ast.NodeTransformer):
    """Has each statement note that it runs, which costs far less than tracing."""

    def __init__(self, module):
        self._module = module

    def visit(self, node):
        self.generic_visit(node)
        if not isinstance(node, ast.stmt):
            return node
        return [*ast.parse(f"note_statement('{self._module}:{node.lineno}')").body, node]


def most_varied_first(trials):
    """The cheapest case of each clause, then of each path through varref, and then the rest."""
    clauses, paths, ranks = Counter(), Counter(), {}
    for trial in sorted(trials, key=lambda trial: trial.seconds):
        clause = trial.name.partition(" ")[0]
        paths[clause, trial.reach] += 1
        clauses[clause] += 1
        ranks[trial.name] = trial.seconds * clauses[clause] * paths[clause, trial.reach] ** 2
    return sorted(trials, key=lambda trial: ranks[trial.name])


def in_fork(function):
    """The function's result, computed in a copy of this process. None if a signal ends that."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with open(writing, "wb") as pipe:
                pickle.dump(function(), pipe)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        data = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status > 0:
        raise RuntimeError("the driver itself failed, which kills no mutant")
    return None if status else pickle.loads(data)
