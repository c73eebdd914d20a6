"""The laws on gradients judge a framework that has only functional ones."""

import pytest

import varref
from varspec.results import Verdict
from varspec.testing.suite import all_laws

from .patching import Fault, applied, declared
from .running import Reference, describe, failure_of, results

# `grad.probes` has thousands of examples, and nothing that the others lack.
CLAUSES = [id for id, law in all_laws().items() if "style" in law.axes and id != "grad.probes"]


class Functional(Reference):
    forward = backward = backward__seeded = grad = set_grad = add_grad = None
    clear_grad__clear_grad = clear_grad__zero_grad = None
    clear_grad__assign_none = clear_grad__module = None


class Transforming(Functional):
    """As in JAX, gradients come from stand-ins that exist only inside the function."""

    def gradients(self, function, variables, wrt):
        stand_ins = {id(v): varref.Parameter(v) for v in wrt}
        result = function(*(stand_ins.get(id(v), v) for v in variables))
        return varref.gradients(result.sum(), stand_ins.values())


class Earlier(Transforming):
    """Written for version 1.0, where a function gets operands and not handles."""

    differentiate = None


class StartsFrozen(Reference):
    parameter = None

    def variable(self, array):
        return varref.Variable(array)


class AlwaysFrozen(StartsFrozen):
    set_requires_grad = None


def verdicts(clause, adapter):
    return {result.verdict for result in results([clause], adapter)}


@pytest.mark.parametrize(
    ("adapter", "unsupported"),
    [
        (Functional, set()),
        (Transforming, {"grad.mode-blocks", "copydata.unrecorded"}),
        (Earlier, {"grad.mode-blocks", "grad.detach-blocks", "write.no-wrong-gradient"}),
    ],
)
def test_a_sound_framework_is_never_accused(adapter, unsupported):
    found = list(results(CLAUSES, adapter))
    fine = (Verdict.PASS, Verdict.UNSUPPORTED)
    assert [describe(result) for result in found if result.verdict not in fine] == []
    unjudged = set(CLAUSES) - {r.clause for r in found if r.verdict is Verdict.PASS}
    assert unsupported <= unjudged
    assert bool(unjudged) == bool(unsupported)


@pytest.mark.parametrize(
    ("adapter", "verdict"), [(StartsFrozen, Verdict.PASS), (AlwaysFrozen, Verdict.UNSUPPORTED)]
)
@pytest.mark.parametrize("clause", ["grad.per-variable", "grad.second-backward", "clone.trains"])
def test_a_variable_that_is_made_frozen_owes_no_gradient(clause, adapter, verdict):
    assert verdicts(clause, adapter) == {verdict}


@pytest.mark.parametrize("base", [Functional, Transforming])
@pytest.mark.parametrize("operation", ["detach", "stop_gradient"])
def test_a_route_that_lets_the_gradient_through_is_red(base, operation):
    leaky = type("Leaky", (base,), {"detach": None} | {operation: lambda self, v: v * 1})
    assert verdicts("grad.detach-blocks", leaky) == {Verdict.FAIL}


@pytest.mark.parametrize("clause", CLAUSES)
def test_a_seeded_fault_is_found_and_shown(clause):
    for fault in declared(Fault):
        if fault.clause != clause:
            continue
        with applied(fault):
            findings = (f for result in results([clause], Functional) for f in result.findings)
            if (finding := next(findings, None)) is None:
                continue  # It lies in how gradients are stored.
            assert failure_of(finding.reproducer) is not None, finding.reproducer
        with applied():
            assert failure_of(finding.reproducer) is None, finding.reproducer
        return
    pytest.fail("each of the clause's faults survives")


def test_a_probe_with_an_operator_that_the_framework_lacks_is_blocked(monkeypatch):
    def refuse(*operands):
        raise NotImplementedError

    monkeypatch.setattr(varref.Variable, "__truediv__", refuse)
    verdicts = {}
    for result in results(["grad.probes"]):
        verdicts.setdefault(result.case.rpartition("probe=")[2], set()).add(result.verdict)
    assert (verdicts["quotient"], verdicts["product"]) == ({Verdict.BLOCKED}, {Verdict.PASS})
