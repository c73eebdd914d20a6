"""A script fails while the bug stands, for the recorded reason, and exits 0 after a legal fix."""

from dataclasses import replace

import numpy as np
import pytest

from varspec.protocol.returns import ReturnType
from varspec.repro import guards, reproducer
from varspec.testing import Lambda, absent, either, equal, holds, identical, present, same

OLD = np.array([[1, 2, 3], [4, 5, 7]], "float32")
NEW = np.array([[8, 9, 3], [2, 1, 6]], "float32")
DOUBLE = Lambda("lambda a: a * 2")


def made(fw):
    return fw.variable(fw.array(OLD))


def stores(fw, v=None):
    v = fw.write(v or made(fw), fw.array(NEW))
    fw.check("it stores", same(fw.read(v), NEW))


def stores_or_refuses(fw):
    if v := fw.attempt.write(made(fw), fw.array(NEW)):
        fw.check("it stores", same(fw.read(v), NEW))


def test_a_script_reads_as_a_person_would_write_it(bench):
    assert bench.script(stores_or_refuses, "wrong").splitlines() == [
        "# a title",
        "import numpy as np",
        "import toy",
        "v = toy.Var(toy.put(np.array([[1, 2, 3], [4, 5, 7]], 'float32'), 'cpu'))",
        "values = np.array([[8, 9, 3], [2, 1, 6]], 'float32')",
        "try: v.assign(toy.put(values.copy(), 'cpu'))",
        "except Exception: raise SystemExit  # a refusal is fine",
        "value = v.data",
        "assert np.array_equal(value, values), f'{value=}'",
    ]


@pytest.mark.parametrize(
    ("quirk", "end"),
    [
        ("wrong", "AssertionError"),
        ("scribbles", "AssertionError"),
        ("refuses", "ValueError"),
        ("exits", "AssertionError"),
    ],
)
def test_a_required_call(bench, quirk, end):
    script = bench.script(stores, quirk)
    assert (bench.run(script, quirk), bench.run(script)) == (end, "0")


def test_a_refusal_mends_an_attempt_but_not_a_required_call(bench):
    assert bench.run(bench.script(stores_or_refuses, "wrong"), "refuses") == "0"
    assert bench.run(bench.script(stores, "wrong"), "refuses") == "ValueError"


@pytest.mark.parametrize("quirk", ["refuses", "exits"])
def test_a_refused_attempt_may_come_to_succeed(bench, quirk):
    def test(fw):
        if fw.attempt.write(made(fw), fw.array(NEW)) is None:
            fw.fail("it is accepted", "refused", "no exception", "a refusal")

    script = bench.script(test, quirk)
    assert (bench.run(script, quirk), bench.run(script)) == ("AssertionError", "0")


@pytest.mark.parametrize(("bug", "fix"), [(["grad"], []), ([], ["grad"])])
def test_a_branch_may_go_the_other_way(bench, bug, fix):
    def test(fw):
        v = fw.write(made(fw), fw.array(NEW))
        fw.sees(equal(fw.dtype(v), "float32"))
        fw.sees(present(fw.grad(v)))
        fw.fail("label", "state", 1, 2)

    script = bench.script(test, *bug)
    assert (bench.run(script, *bug), bench.run(script, *fix)) == ("AssertionError", "0")


def test_any_alternative_of_a_condition_is_a_fix(bench):
    def test(fw):
        v = made(fw)
        w = fw.write(v, fw.array(NEW))
        other = identical(w, made(fw))
        fw.check("label", either(absent(fw.grad(v)), other, same(fw.read(v), NEW)))

    script = bench.script(test, "grad", "wrong")
    ends = [bench.run(script, *quirks) for quirks in (["grad", "wrong"], ["grad"], ["wrong"])]
    assert ends == ["AssertionError", "0", "0"]


def test_an_accident_is_mended_by_any_other_outcome(bench):
    def test(fw):
        fw.attempt.write(made(fw), fw.array(NEW))
        fw.check_deliberate("it is deliberate")

    script = bench.script(test, "stumbles")
    assert "0x" not in script
    ends = [bench.run(script, *quirks) for quirks in (["stumbles"], ["refuses"], [])]
    assert ends == ["AttributeError", "0", "0"]


def test_other_findings_neither_end_the_script_nor_keep_it_failing(bench):
    def test(fw):
        v = made(fw)
        for _ in range(2):
            with fw.expecting("the mode works"), fw.inside(fw.no_grad()):
                pass
        with fw.expecting("it can be converted"):
            fw.call(int, v)
        fw.check("another", equal(fw.dtype(v), "int8"))
        stores(fw, v)

    for other in ("no-entry", "no-exit"):
        script = bench.script(test, other, "wrong")
        assert bench.run(script, other, "wrong") == bench.run(script, "wrong") == "AssertionError"
        assert bench.run(script, other) == "0"


@pytest.mark.parametrize(
    ("quirk", "end"),
    [
        ("no-entry", "PermissionError"),
        ("no-exit", "BlockingIOError"),
        ("wrong-in-mode", "AssertionError"),
    ],
)
def test_modes(bench, quirk, end):
    def test(fw):
        with fw.inside(fw.no_grad()):
            stores(fw)

    script = bench.script(test, quirk)
    assert (bench.run(script, quirk), bench.run(script)) == (end, "0")


@pytest.mark.parametrize("quirk", ["crashes", "hangs"])
def test_a_call_that_never_returned(bench, monkeypatch, quirk):
    monkeypatch.setattr(guards, "HANG_SECONDS", 0.2 if quirk == "hangs" else 30)
    fw = bench.record(lambda fw: fw.attempt.write(made(fw), fw.array(NEW)))
    fw.events[-1].result = None
    script = reproducer(fw.events, fw.case.backend, "a title")
    assert bench.run(script, quirk) == "died"
    if quirk == "crashes":
        assert bench.run(script) == "0"
        assert bench.run(script, "refuses") == "0"


def test_a_thread(bench):
    def test(fw):
        v = fw.in_thread.write(made(fw), fw.array(NEW))
        fw.check("it stores", same(fw.read(v), NEW))

    script = bench.script(test, "wrong-in-thread")
    assert (bench.run(script, "wrong-in-thread"), bench.run(script)) == ("AssertionError", "0")


def test_an_asynchronous_error_is_awaited(bench):
    backend = bench.adapter("def settle(self): toy.wait()")
    script = bench.script(stores, "late", backend=backend)
    assert (bench.run(script, "late"), bench.run(script)) == ("OverflowError", "0")
    assert (
        bench.run(bench.script(stores_or_refuses, "wrong", backend=backend), "wrong", "late") == "0"
    )
    assert "wait" not in bench.script(stores, "wrong", backend=backend)


def test_devices_are_added_only_for_a_script_that_uses_one(bench):
    script = bench.script(lambda fw: stores(fw, fw.variable(fw.array(OLD, device="far"))), "wrong")
    assert bench.run(script, "wrong") == "AssertionError"
    assert "far" not in bench.script(stores, "wrong")


@pytest.mark.parametrize("forward", ["return f(*variables)", "y = f(*variables); z = y; return z"])
@pytest.mark.parametrize("quirk", ["wrong-with-graph", "wrong-without-graph"])
def test_a_result_lives_until_its_release(bench, quirk, forward):
    def test(fw):
        v = made(fw)
        result = fw.forward(DOUBLE, [v])
        if quirk == "wrong-without-graph":
            fw.release(result)
        stores(fw, v)

    backend = bench.adapter(f"def forward(self, f, variables): {forward}")
    assert bench.run(bench.script(test, quirk, backend=backend), quirk) == "AssertionError"


def test_a_read_is_a_snapshot(bench):
    def test(fw):
        v = made(fw)
        before = fw.read(v)
        fw.write(v, fw.array(OLD))
        fw.check("nothing changes", same(fw.read(v), before))

    script = bench.script(test, "wrong")
    assert (bench.run(script, "wrong"), bench.run(script)) == ("AssertionError", "0")


@pytest.mark.parametrize(
    ("returns", "held", "key"),
    [("dict[str, Values]", "{'w': v.data}", "w"), ("list[Values]", "[v.data]", 0)],
)
def test_a_container_of_arrays_is_a_snapshot_and_is_passed_on_as_a_copy(bench, returns, held, key):
    def scribble(arrays):
        arrays[key][...] = 0

    def test(fw):
        (route,) = fw.case.routes("read")
        declared = replace(route.operation, return_type=ReturnType.parse(returns))
        read, v = replace(route, operation=declared), made(fw)
        before = fw.via(read, v)
        fw.call(scribble, before)
        fw.write(v, fw.array(OLD))
        unchanged = "np.array_equal({0}[{2}], {1}[{2}])"
        fw.check("nothing changes", holds(unchanged, fw.via(read, v), before, key))

    backend = bench.adapter(f"def read(self, v): return {held}")
    script = bench.script(test, "wrong", backend=backend)
    assert (bench.run(script, "wrong"), bench.run(script)) == ("AssertionError", "0"), script


def test_an_observation_that_nothing_uses_stays(bench):
    def test(fw):
        v = made(fw)
        fw.attempt.dtype(v)
        fw.attempt.shape(v)
        stores(fw, v)

    script = bench.script(test, "wrong-once-asked")
    assert bench.run(script, "wrong-once-asked") == "AssertionError"


def test_what_only_other_checks_use_is_left_out(bench):
    def test(fw):
        v = fw.write(made(fw), fw.array(NEW))
        fw.check("passes", present(fw.to_numpy(fw.grad(v))))
        shape = fw.shape(v)
        stores(fw, v)
        fw.check("passes later", equal(shape, (2, 3)))

    script = bench.script(test, "grad", "wrong")
    assert "grad" not in script
    assert "shape" not in script


def test_a_lazy_framework_keeps_the_observation_that_an_earlier_check_failed_on(bench):
    def test(fw):
        v = made(fw)
        fw.check("fails first", equal(fw.dtype(v), "none"))
        fw.check("fails too", equal(fw.shape(v), ()))

    lazy = bench.adapter("def defer(self, v):\n    return v")
    assert ".dtype" in bench.script(test, backend=lazy)
    assert ".dtype" not in bench.script(test)


def test_a_read_stays_where_work_is_counted(bench):
    def test(fw):
        fw.check("passes", present(fw.read(made(fw))))
        fw.check("fails", equal(fw.work(), 1))

    counting = bench.adapter(
        "def work(self):\n    return 0\ndef read(self, v):\n    return v.data.T.T"
    )
    assert ".T.T" in bench.script(test, backend=counting)


def test_any_title_stays_a_comment(bench):
    fw = bench.record(stores, "wrong")
    script = reproducer(fw.events, fw.case.backend, "the encoding: differs\nraise é")
    assert bench.run(script) == "0"
