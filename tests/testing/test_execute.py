import warnings

import numpy as np
import pytest

from varspec import only, raw
from varspec.conformance.support.examples import SHAPES, VALUES
from varspec.results import Profile
from varspec.testing import EACH, holds, same
from varspec.testing.execute import Executor

ONES = np.ones((2, 3), "float32")


def stores(fw, x):
    with fw.setup():
        v = fw.variable(fw.array(x.other))
    fw.check("stored", same(fw.read(fw.write(v, fw.array(x.values))), x.values))


def may_refuse(fw):
    fw.attempt.write(fw.variable(fw.array(ONES)), fw.array(np.ones(7, "float32")))


def with_members(adapter, **members):
    return type("Changed", (adapter,), members)


def signatures(result):
    return [finding.signature for finding in result.findings]


def test_a_case_runs_all_its_examples_so_that_one_bug_hides_no_other(run, boxes):
    def write(self, v, array):
        v.values = np.nan_to_num(array, posinf=np.inf, neginf=-np.inf).reshape(array.shape or (1,))
        return v

    [result] = run(stores, with_members(boxes, write=write), x=VALUES)
    assert signatures(result) == ["stored: shape [0-d]", "stored: values [nan]"]


def test_an_exception_is_a_finding_whose_signature_has_no_message(run):
    def bad_write(fw):
        fw.write(fw.variable(fw.array(ONES)), fw.array(np.ones(7, "float32")))

    [result] = run(bad_write)
    assert signatures(result) == ["the call succeeds: write raises ValueError [ordinary]"]
    assert "broadcast" in result.findings[0].observed


def test_the_signature_of_a_refusal_has_no_type(run):
    def refused_write(fw):
        with fw.expecting("accepted", refusal=True):
            fw.write(fw.variable(fw.array(ONES)), fw.array(np.ones(7, "float32")))

    assert signatures(run(refused_write)[0]) == ["accepted: write is refused [ordinary]"]


def test_a_refusal_passes_only_if_the_routes_control_holds(run, boxes):
    always_refuses = with_members(boxes, write=lambda self, v, array: np.ones(2).reshape(3))
    assert run(may_refuse)[0].verdict == "pass"
    [result] = run(may_refuse, always_refuses)
    assert result.verdict == "blocked"
    assert "control" in result.reason


@pytest.mark.parametrize(
    "write",
    [
        lambda self, v, array: np.copyto(v.values, array, csting="no"),
        lambda self, v, array: v.valeus,
        lambda self, v, array: undefined,  # noqa: F821
        lambda self, v, array: None,
    ],
    ids=["keyword", "attribute", "name", "no-handle"],
)
def test_a_mistake_in_the_adapter_is_an_error_at_its_line(run, boxes, write):
    [result] = run(may_refuse, with_members(boxes, write=write))
    assert result.verdict == "error"
    assert f"test_execute.py:{write.__code__.co_firstlineno}" in result.reason


def test_a_failed_set_up_blocks_and_never_passes(run, boxes):
    broken = with_members(boxes, variable=lambda self, array: np.ones(2).reshape(3))
    [result] = run(stores, broken, x=SHAPES)
    assert (result.verdict, result.examples) == ("blocked", 0)


@pytest.mark.parametrize(
    ("declaration", "missing"),
    [({"needs": ["move"]}, "move"), ({"other": EACH}, "second device"), ({}, "detach")],
)
def test_what_is_missing_is_named(run, declaration, missing):
    [result] = run(lambda fw: fw.detach(None), **declaration)
    assert result.verdict == "unsupported"
    assert missing in result.reason


def test_axes_make_named_cases_and_leave_out_what_cannot_be_called(run, boxes):
    adapter = with_members(
        boxes,
        parameter=lambda self, array: array,
        write__load=only(kind="parameter")(raw(lambda self, v, array: v)),
    )
    results = run(lambda fw: None, adapter, write=EACH, kind=EACH)
    assert [result.case for result in results] == [
        "kind=variable",
        "kind=parameter",
        "write=load,kind=parameter",
    ]


def test_examples_that_disagree_give_both_options(run):
    [result] = run(lambda fw, x: fw.choose("ab"[x.shape == ()]), options="ab", x=SHAPES)
    assert result.choice == "a+b"


def test_a_choice_outside_the_clause_is_an_error(run):
    assert run(lambda fw: fw.choose("c"), options="ab")[0].verdict == "error"


def test_the_adapter_is_reset_after_every_example(run, boxes):
    resets = []
    [result] = run(stores, with_members(boxes, reset=lambda self: resets.append(1)), x=SHAPES)
    assert len(resets) == result.examples > 1


def no_axis_of_four(fw, x):
    shape = fw.shape(fw.variable(fw.array(x.values)))
    fw.check("short", holds("4 not in {0}", shape))
    fw.check("not scalar", holds("{0} != ()", shape))


def test_deep_adds_what_is_new_shrinks_it_and_repeats_under_its_seed(run):
    [gate] = run(no_axis_of_four, x=SHAPES)
    deep, again = (
        run(no_axis_of_four, executor=Executor(Profile.DEEP, seed=1, draws=100), x=SHAPES)[0]
        for _ in range(2)
    )
    known, drawn = deep.findings
    assert (known,) == gate.findings
    assert drawn.drawn
    assert drawn.example.endswith("shape (4,)")
    assert again.findings == deep.findings


def attempts_a_write(fw):
    v = fw.variable(fw.array(np.ones(2, "float32")))
    fw.attempt.write(v, fw.array(np.ones(2, "float32")))


@pytest.mark.parametrize("end", [pytest.skip, pytest.xfail, pytest.fail, pytest.exit])
def test_a_route_that_ends_its_test_is_an_error_and_no_refusal(run, boxes, end):
    class Skipping(boxes):
        def write(self, v, array):
            end("not today")

    [result] = run(attempts_a_write, Skipping)
    assert result.verdict == "error"
    assert "not today" in result.reason


@pytest.mark.parametrize(
    "overflow",
    [
        lambda: warnings.warn("expired", DeprecationWarning, 1),
        lambda: np.float32(3e38) * np.float32(2),
    ],
)
def test_the_framework_runs_under_its_own_settings(run, boxes, overflow):
    class Strict(boxes):
        def variable(self, array):
            overflow()
            return boxes.variable(self, array)

    with warnings.catch_warnings(), np.errstate(all="raise"):
        warnings.simplefilter("error")
        assert run(attempts_a_write, Strict)[0].verdict == "fail"


@pytest.mark.parametrize(
    ("dtype", "calls"), [("float16", ["widen", "read"]), ("float32", ["read"])]
)
def test_only_a_value_that_the_adapter_widens_has_that_call(run, boxes, dtype, calls):
    def widen(self, v):
        return type(v)(v.values.astype("float32")) if v.values.dtype == "float16" else v

    def reads(fw):
        fw.check("read", same(fw.read(fw.variable(fw.array(ONES.astype(dtype)))), ONES))

    made = []
    executor = Executor(before_call=lambda events: made.append(events[-1].name))
    [result] = run(reads, with_members(boxes, widen=widen), executor)
    assert (result.verdict, made) == ("pass", ["array", "variable", *calls])
