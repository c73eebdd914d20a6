"""The gate's promises, over generated histories of runs on several runners."""

import itertools
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from varspec.gate import judge, load_baseline, update_baseline
from varspec.gate.patterns import DEVICE_AXES, point

from .runs import CRASH, OPTIONS, SHAPE, VALUES, VALUES_0D, case, judged, red, run

pytestmark = pytest.mark.usefixtures("small_spec")
examples = settings(
    max_examples=25,
    derandomize=True,
    phases=[Phase.generate],  # Shrinking whole runs takes minutes.
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

DEVICES = ("cpu", "cuda:0", "cuda:1")
WRITES = ("", "write=data,", "write=copy,")
CASES = {
    "write.stores": ["write=data", *(f"{w}device={d}" for w in WRITES for d in DEVICES)],
    "write.dtype": [f"{w}dtype={t}" for w in WRITES for t in ("float32", "int64")],
    "move.keeps": [f"device={a},other={b}" for a, b in itertools.permutations(DEVICES, 2)],
}
RUNNERS = [
    {"backend": "jax"},
    {"backend": "jax", "python": "3.10.0"},
    {"backend": "torch", "platform": "darwin"},
]


def outcomes(clause):
    """Ways for a case to end. The gate must tell any two apart, if the first ran in full."""
    choices = OPTIONS[:2] if clause == "write.dtype" else [None]
    findings = [(), (VALUES,), (VALUES, VALUES_0D), (VALUES_0D, SHAPE)]
    return [
        *((f, {"choice": choice}) for f in findings for choice in choices),
        ((VALUES,), {"choice": choices[0], "reason": "set-up failed", "blocked": ("nan",)}),
        ((), {"choice": choices[0], "reason": "set-up failed", "blocked": ("inf",)}),
        ((), {"choice": choices[0], "reason": "set-up failed", "blocked": ("inf", "nan")}),
        ((), {"verdict": "blocked"}),
        ((), {"verdict": "unsupported"}),
        ((CRASH,), {"verdict": "crash"}),
    ]


@st.composite
def whole_runs(draw, runner=None):
    results = []
    for clause, ids in CASES.items():
        # Few outcomes in a clause make for wide patterns, as in a real framework.
        palette = draw(st.lists(st.sampled_from(outcomes(clause)), min_size=1, max_size=3))
        for id in ids:
            findings, more = draw(st.sampled_from(palette))
            results.append(case(id, *findings, clause=clause, **more))
    return run(*results, devices=DEVICES, **(runner or draw(st.sampled_from(RUNNERS))))


def part_of(report, results, **asked):
    return replace(report, results=tuple(results), run=replace(report.run, **asked))


@st.composite
def parts(draw, report):
    """The run as `--devices`, `--clause` and `--shard` may narrow it."""
    devices = DEVICES[: draw(st.sampled_from([3, 2, 1]))]
    results = [
        result
        for result in report.results
        if all(point(result.case, {}).get(axis, "cpu") in devices for axis in DEVICE_AXES)
    ]
    report = part_of(replace(report, adapter=replace(report.adapter, devices=devices)), results)
    if clause := draw(st.sampled_from([None, None, *CASES])):
        report = part_of(report, (r for r in results if r.clause == clause), clauses=(clause,))
    if draw(st.booleans()):
        index = draw(st.integers(0, 1))
        report = part_of(report, report.results[index::2], shard=(index + 1, 2))
    return report


any_runs = whole_runs().flatmap(parts)
histories = st.lists(any_runs, max_size=3)


@contextmanager
def baseline_after(*reports):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "baseline.toml")
        for report in reports:
            update_baseline(path, report)
        yield path


@examples
@given(histories, any_runs)
def test_an_update_makes_the_run_green_and_a_second_changes_nothing(history, report):
    with baseline_after(*history, report) as path:
        assert red(report, path) == []
        before = path.read_bytes()
        update_baseline(path, report)
        assert path.read_bytes() == before


@examples
@given(histories, whole_runs())
def test_every_change_to_one_case_is_red(history, report):
    with baseline_after(*history, report) as path:
        baseline = load_baseline(path)
    for result in report.results:
        if result.verdict not in ("pass", "fail"):
            continue
        for findings, more in outcomes(result.clause):
            other = case(result.case, *findings, clause=result.clause, **more)
            verdict = judge(part_of(report, [other]), baseline, allow_fixed=False, accept="")
            assert verdict.exit_status == (other != result), other


@examples
@given(st.tuples(*map(whole_runs, RUNNERS)), histories, any_runs)
def test_an_update_changes_no_verdict_on_what_did_not_run(recorded, history, report):
    def changes_elsewhere(whole):
        is_same_runner = whole.environment == report.environment
        is_same_runner &= whole.adapter.backend == report.adapter.backend
        ran = {(result.clause, result.case) for result in report.results if is_same_runner}
        return {c for c in judged(whole, path).gate.changes if (c.clause, c.case) not in ran}

    with baseline_after(*recorded, *history) as path:
        before = list(map(changes_elsewhere, recorded))
        update_baseline(path, report)
        assert list(map(changes_elsewhere, recorded)) == before


@examples
@given(st.tuples(*map(whole_runs, RUNNERS)))
def test_a_new_runner_spoils_no_other(reports):
    with baseline_after(*reports) as path:
        assert [judged(report, path).gate.changes for report in reports] == [()] * len(reports)


@examples
@given(any_runs, whole_runs(), st.integers(2, 4))
def test_shards_are_judged_as_the_whole(recorded, report, count):
    def changes(report):
        return Counter(change for change in judged(report, path).gate.changes if change.clause)

    shards = [part_of(report, report.results[n::count], shard=(n + 1, count)) for n in range(count)]
    with baseline_after(recorded) as path:
        assert sum(map(changes, shards), Counter()) == changes(report)


@examples
@given(whole_runs(), st.randoms())
def test_the_order_of_results_does_not_reach_the_file(report, random):
    shuffled = part_of(report, random.sample(report.results, len(report.results)))
    with baseline_after(report) as one, baseline_after(shuffled) as other:
        assert one.read_text() == other.read_text()
