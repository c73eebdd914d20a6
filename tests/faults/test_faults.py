"""The suite can fail: each clause finds the bugs that were seeded for it, and proves them."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from varspec.clauses import all_clauses
from varspec.results import Verdict
from varspec.testing.suite import all_laws

from .ch09_load import load_reports_what_it_leaves_out
from .patching import Fault, applied, declared
from .personalities import PERSONALITIES
from .running import describe, failure_of, results

FAULTS = declared(Fault)
BUILT_IN_ERROR = re.compile(r"(raises|accidental) (Attribute|Index|Key|Name|Type|Value)Error")


def each(faults):
    return pytest.mark.parametrize("fault", faults, ids=lambda f: f"{f.clause}-{f.name}")


@cache
def findings_of(fault):
    """Those of the first case that fails."""
    with applied(fault):
        for result in results([fault.clause]):
            assert result.verdict is not Verdict.ERROR, describe(result)
            if result.findings:
                return result.findings
    return ()


def test_each_clause_has_a_law_and_each_law_a_clause():
    assert set(all_laws()) == set(all_clauses())


def test_each_clause_has_a_fault_and_each_fault_a_clause():
    assert {fault.clause for fault in FAULTS} == set(all_clauses())


@each(FAULTS)
def test_the_clause_finds_the_fault(fault):
    assert findings_of(fault), "the fault survives"
    for finding in findings_of(fault):
        assert bool(BUILT_IN_ERROR.search(finding.signature)) == fault.falls_over, finding.message


@each(FAULTS)
def test_the_reproducer_fails_until_the_fault_is_gone(fault):
    for finding in findings_of(fault):
        with applied(fault):
            assert failure_of(finding.reproducer) is not None, finding.reproducer
        with applied():
            assert failure_of(finding.reproducer) is None, finding.reproducer


@pytest.mark.parametrize("name", PERSONALITIES)
def test_any_legal_design_satisfies_the_reproducers(name):
    scripts = [finding.reproducer for fault in FAULTS for finding in findings_of(fault)]
    # That variant needs another adapter than the one whose words the scripts are in.
    with applied(*(v for v in PERSONALITIES[name] if v is not load_reports_what_it_leaves_out)):
        failed = [f"{script}{error!r}" for script in scripts if (error := failure_of(script))]
    assert not failed, "\n\n".join(failed)


LAUNCHER = """
import runpy, sys
sys.modules["varspec"] = None
tests, script, name = sys.argv[1:]
sys.path.append(tests)
from faults.patching import Fault, applied, declared
with applied(*(fault for fault in declared(Fault) if fault.name == name)):
    runpy.run_path(script, run_name="__main__")
"""
ALONE = ("repr_needs_the_value", "rebind_leaves_the_gradient_behind", "mode_is_global")


@each([fault for fault in FAULTS if fault.name in ALONE])
def test_the_reproducer_runs_in_a_process_without_varspec(fault, tmp_path, monkeypatch):
    script = tmp_path / "reproducer.py"
    script.write_text(findings_of(fault)[0].reproducer, encoding="utf-8")
    tests = Path(__file__).parents[1]
    monkeypatch.setenv("PYTHONPATH", str(tests.parent / "reference"))

    def run(name):
        command = [sys.executable, "-c", LAUNCHER, tests, script, name]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    faulty, sound = run(fault.name), run("")
    assert faulty.returncode == 1
    assert str(script) in faulty.stderr
    assert sound.returncode == 0, sound.stderr
