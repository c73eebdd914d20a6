"""Runs laws and reproducers on varref in this process, with whatever patches are applied."""

import warnings
from functools import cache

from varspec import raw
from varspec.adapters.reference import Reference
from varspec.protocol.backend import Backend
from varspec.testing.execute import Executor, jobs
from varspec.testing.suite import all_laws

# A third device would only repeat the pairs of these two.
DEVICES = ("cpu", "strict:1")


class Reporting(Reference):
    """For a varref whose load says what it left out. Such a load is no route of `write`."""

    write__load_state_dict = None

    def load(self, module, mapping):
        return module.load_state_dict(mapping)


class Unchecked(Reference):
    """For a varref that leaves `assign` and `rebind` unchecked on purpose."""

    @raw
    def write__assign(self, v, array):
        return v.assign(array)

    @raw
    def write__rebind(self, v, array):
        return v.rebind(array)


def results(clauses, adapter=Reference):
    """The result of each case of these clauses in the `gate` profile, as it is needed."""
    executor = Executor()
    return (executor.run(job) for clause in clauses for job in _jobs(clause, adapter))


@cache
def _jobs(clause, adapter):
    return jobs(all_laws()[clause], _backend(adapter))


@cache
def _backend(adapter):
    return Backend(adapter(), DEVICES)


def failure_of(script):
    """What makes the script exit non-zero; None if it exits 0."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exec(script, {"__name__": "__main__"})
    except SystemExit as leaving:
        return leaving if leaving.code else None
    except Exception as error:
        return error
    return None


def describe(result):
    details = [finding.message for finding in result.findings] or [result.reason]
    return f"{result.clause} [{result.case}] {result.verdict}: {'; '.join(details)}"
