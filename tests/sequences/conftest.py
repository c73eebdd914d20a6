import pytest

from varspec.protocol.backend import Backend
from varspec.results import Profile, Verdict
from varspec.testing.execute import Executor, jobs
from varspec.testing.suite import all_laws


def sequence_jobs(adapter, devices, clause, steps):
    backend = Backend(adapter(), devices)
    laws = [law for id, law in all_laws().items() if id.startswith(f"sequence.{clause}")]
    found = [job for law in laws for job in jobs(law, backend) if not job.unsupported]
    return [job for job in found if not steps or job.case.axes["step"].id in steps]


@pytest.fixture
def run():
    """Runs the chapter, or one clause, on the cases whose last step takes one of these routes."""

    def run(adapter, *steps, clause="", devices=("cpu",), deep=False, draws=20, order=list):
        executor = Executor(Profile.DEEP if deep else Profile.GATE, draws=draws)
        chosen = order(sequence_jobs(adapter, devices, clause, steps))
        results = [executor.run(job) for job in chosen]
        assert results
        for result in results:
            assert result.verdict in (Verdict.PASS, Verdict.FAIL), result.reason
            assert not result.reason
        return results

    return run


@pytest.fixture
def findings(run):
    """As `run`, for the findings by `CLAUSE[CASE] SYMPTOM`."""

    def findings(*args, **options):
        found = {}
        for result in run(*args, **options):
            for finding in result.findings:
                key = f"{result.clause}[{result.case}] {finding.symptom}"
                found.setdefault(key, []).append(finding)
        return found

    return findings
