"""The doctor's advice is checked by following it."""

import re

from varspec.kit.reach import reach
from varspec.protocol.loading import load_backend
from varspec.protocol.signatures import OPERATIONS
from varspec.testing.execute import jobs
from varspec.testing.suite import all_laws

LAWS = list(all_laws().values())


def applicable(backend):
    return {law.clause.id for law in LAWS if not jobs(law, backend)[0].unsupported}


def with_additions(additions):
    """The body of an adapter that really has these. Nothing of it is ever called."""
    dtypes, methods, lines = ["float32", "int32"], {}, ["pass"]
    for addition in additions:
        if addition == "a second device":
            lines.append("devices = ('cpu', 'cpu:1')")
            methods.setdefault("array", []).append("device")
        elif addition.startswith("the dtype "):
            dtypes.append(addition.split()[-1])
        else:
            name, *option = re.findall(r"\w+", addition)
            methods.setdefault(name, []).extend(option)
    for name, options in methods.items():
        parameters = ["self", *OPERATIONS[name.partition("__")[0]].positional, *options]
        lines.append(f"def {name}({', '.join(parameters)}): pass")
    return "\n".join([*lines, f"dtypes = {dtypes}"])


def test_each_step_unlocks_the_very_clauses_that_it_promises(adapter):
    backend = load_backend(str(adapter().path))
    advice, before, added = reach(backend, LAWS), applicable(backend), []
    assert (advice.applicable, advice.total) == (len(before), len(LAWS))
    for step in advice.steps:
        added += step.additions
        after = applicable(load_backend(str(adapter(with_additions(added)).path)))
        assert step.clauses
        assert after - before == set(step.clauses), step.additions
        before = after
    assert before == set(all_laws())


def test_a_step_asks_for_no_more_than_the_clause_needs(adapter):
    backend = load_backend(str(adapter().path))
    (step,) = reach(backend, [all_laws()["load.stores"]]).steps
    assert set(step.additions) == {"module", "member", "load"}


def test_the_reference_lacks_nothing():
    advice = reach(load_backend("reference"), LAWS)
    assert (advice.applicable, advice.steps) == (advice.total, ())
