"""Every law prints: the script for a check that the reference passes runs to its end."""

import pytest

from varspec.adapters.reference import Reference
from varspec.protocol.backend import Backend
from varspec.repro import reproducer
from varspec.testing.execute import Executor, jobs
from varspec.testing.suite import all_laws
from varspec.trace import Check


def traces_of(job):
    traces = {}
    Executor(before_call=lambda events: traces.setdefault(id(events), events)).run(job)
    return traces.values()


def scripts_of(job, title):
    """For each example of the job, the script for the last check that it passed."""
    for events in traces_of(job):
        passed = [n for n, e in enumerate(events) if isinstance(e, Check) and e.condition.holds]
        for end in passed[-1:]:
            yield reproducer(events[: end + 1], job.case.backend, title, events[end + 1 :])


@pytest.mark.filterwarnings("ignore")
def test_the_script_for_a_passed_check_follows_the_recorded_path():
    backend = Backend(Reference())
    last_jobs = {clause: jobs(law, backend)[-1] for clause, law in all_laws().items()}
    scripts = [script for clause, job in last_jobs.items() for script in scripts_of(job, clause)]
    assert len(scripts) > len(last_jobs)
    for script in scripts:
        assert "varspec" not in script
        try:
            exec(script, {})
        except (Exception, SystemExit) as error:
            pytest.fail(f"{error!r} ended this script:\n{script}")
