import pytest

from varspec.errors import SetupError
from varspec.gate import judge_result, judge_support, load_baseline, update_baseline
from varspec.results import RouteInfo

from .runs import (
    CRASH,
    ROUTES,
    SHAPE,
    VALUES,
    VALUES_0D,
    case,
    chose,
    edit,
    finding,
    judged,
    red,
    run,
    warnings,
)

A, B = "write=data", "write=copy"
BLOCKED = case(A, verdict="blocked", reason="set-up failed")
PARTLY = case(A, reason="set-up failed")
UNSUPPORTED = case(A, verdict="unsupported", reason="no route")
DRAWN = finding(SHAPE, drawn=True)
ROUNDED = "it is stored: values rounded [ordinary]"
ON_NAN = {"reason": "set-up failed", "blocked": ("nan",)}
ON_BOTH = {"reason": "set-up failed", "blocked": ("0-d", "nan")}
FATAL = {"verdict": "crash", "examples": 3, "left_out": ("ordinary",)}
NO_CUDA = {"cuda": "no driver"}


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        ([case(A)], [case(A, VALUES)], ["new-finding"]),
        ([], [case(A, VALUES, clause="write.tidy")], ["new-finding"]),
        ([case(A, VALUES)], [case(A, VALUES, SHAPE)], ["changed"]),
        ([case(A, VALUES)], [case(A, VALUES, VALUES_0D)], ["new-finding"]),
        ([case(A, VALUES), case(B)], [case(A, VALUES), case(B, VALUES)], ["new-finding"]),
        ([case(A, VALUES), case()], [case(A, VALUES), case("default", VALUES)], ["new-finding"]),
        ([case(A, VALUES), case(B, VALUES)], [case(A, VALUES), case(B)], ["fixed"]),
        ([case(A, VALUES, VALUES_0D)], [case(A, VALUES)], ["fixed"]),
        ([case(A, VALUES)], [case(A, CRASH, verdict="crash")], ["changed"]),
        ([case(A)], [case(A, verdict="timeout")], ["new-finding"]),
        ([case(A, CRASH, verdict="crash")], [case(A)], ["fixed"]),
        ([case(A, VALUES)], [BLOCKED], ["blocked"]),
        ([case(A, VALUES)], [PARTLY], ["blocked"]),
        ([PARTLY], [BLOCKED], ["blocked"]),
        ([BLOCKED], [case(A)], ["fixed"]),
        ([case(A, VALUES)], [UNSUPPORTED], ["lost"]),
        ([chose(A, "cast")], [chose(A, "refused")], ["choice"]),
        ([chose(A, "cast")], [chose(A, "cast+refused")], ["choice"]),
        ([], [chose(A, "cast")], ["choice"]),
        ([case(A)], [case(A, DRAWN)], ["new-finding"]),
        ([case(A, DRAWN)], [case(A, SHAPE)], ["new-finding"]),
        ([case(A, ROUNDED)], [case(A, VALUES)], ["changed"]),
        ([case(A, **ON_NAN)], [case(A, **ON_BOTH)], ["blocked"]),
        ([case(A, **ON_BOTH)], [case(A, **ON_NAN)], ["fixed"]),
        ([case(A, CRASH, **FATAL)], [case(A, VALUES_0D, CRASH, **FATAL)], ["new-finding"]),
        ([case(A, VALUES_0D, CRASH, **FATAL)], [case(A, CRASH, **FATAL)], ["fixed"]),
        # Harmless:
        ([PARTLY], [case(A, **ON_BOTH)], []),
        ([case(A, DRAWN)], [case(A)], []),
        ([case(A, DRAWN)], [case(A, finding("it is stored: shape [0-d]", drawn=True))], []),
        ([PARTLY], [case(A, reason="in other words")], []),
        ([case(A, VALUES), case(B, VALUES)], [case(A, VALUES)], []),
        ([UNSUPPORTED], [case(A)], []),
        ([case(A, VALUES)], [case(A, verdict="error")], []),
    ],
)
def test_what_is_red(path, before, after, kinds):
    update_baseline(path, run(*before))
    assert red(run(*after, framework_version="2.0"), path) == kinds


def test_allow_fixed_excuses_only_fixes(path):
    update_baseline(path, run(case(A, VALUES), case(B, VALUES)))
    assert red(run(case(A, SHAPE), case(B)), path, allow_fixed=True) == ["changed"]
    assert warnings(run(case(A, SHAPE), case(B)), path, allow_fixed=True) == ["fixed"]


def test_only_known_findings_are_marked(path):
    update_baseline(path, run(case(A, VALUES)))
    report = judged(run(case(A, VALUES, SHAPE)), path)
    old, new = report.results[0].findings
    assert (old.known.status, old.known.reason) == ("bug", old.message)
    assert new.known is None
    assert [(c.clause, c.case, c.signature) for c in report.gate.changes] == [
        ("write.stores", A, SHAPE)
    ]


def test_one_case_is_judged_as_in_a_whole_run(path):
    update_baseline(path, run(case(A, VALUES)))
    report = run(case(A, SHAPE), routes=ROUTES[:-1])
    terms = (load_baseline(path), report.adapter, report.environment)
    _, changes = judge_result(report.results[0], *terms, allow_fixed=False)
    assert (*judge_support(*terms), *changes) == judged(report, path).gate.changes
    assert red(report, path) == ["lost", "changed"]


def test_a_flaky_finding_may_come_and_go_until_it_expires(path):
    update_baseline(path, run(case(A, VALUES)))
    edit(path, '"bug"', '"flaky"\nexpires = 2030-06-15')
    for result in (case(A), case(A, VALUES)):
        assert red(run(result, day="2030-06-15"), path) == []
        assert red(run(result, day="2030-06-16"), path) == ["expired"]
    assert red(run(case(A, SHAPE)), path) == ["new-finding"]


@pytest.mark.parametrize(
    ("now", "kinds"),
    [
        ({"routes": ROUTES[:-1]}, ["lost"]),
        ({"dtypes": ("float32",)}, ["lost"] * 4),
        ({"devices": ("cpu", "cuda:0", "cuda:1")}, ["lost"]),
        ({"devices": ("cpu", "lazy:0")}, ["lost"] * 2),
        ({"devices": ("cpu", "lazy:0"), "missing": NO_CUDA}, ["lost"] * 2),
        ({"devices": ("cpu", "lazy:0"), "missing": NO_CUDA, "chosen": True}, []),
        ({"devices": ("cpu", "lazy:0", "cuda:0")}, ["lost"]),
        ({"devices": ("lazy:0", "cpu", "cuda:0", "cuda:1")}, ["lost"]),
        ({"details": {"write.data": RouteInfo(kind="parameter")}}, ["lost"]),
        ({"details": {"write.data": RouteInfo(devices=("cpu",))}}, ["lost"]),
        ({"details": {"write.data": RouteInfo(raw=True)}}, ["lost"]),
        ({"details": {"variable": RouteInfo(options=("name",))}}, []),
        ({"routes": (*ROUTES[:2], "write.first", *ROUTES[2:])}, ["lost"]),
        ({"routes": (*ROUTES[:3], "write.second", *ROUTES[3:])}, []),
        ({"shapes": ((3,),)}, ["lost"]),
        ({"devices": ("cpu",), "found": ("cpu", "lazy:0", "cuda:0", "cuda:1")}, []),
    ],
)
def test_lost_capabilities(path, now, kinds):
    everything = {"devices": ("cpu", "lazy:0", "cuda:0", "cuda:1")}
    update_baseline(path, run(**everything))
    report = run(**everything | now)
    assert red(report, path) == kinds
    if not any(
        device.startswith("cuda")
        for device in set(everything["devices"]) - set(report.adapter.devices)
    ):
        update_baseline(path, report)
        assert judged(report, path).gate.changes == ()


@pytest.mark.parametrize(
    ("id", "gain"),
    [
        ("write=fill", {"routes": (*ROUTES, "write.fill")}),
        ("kind=variable.view", {"routes": (*ROUTES, "variable.view")}),
        ("dtype=bool", {"dtypes": ("float32", "int64", "bool")}),
    ],
)
def test_no_pattern_reaches_the_cases_of_a_gained_capability(path, id, gain):
    update_baseline(path, run(case(A, VALUES), chose(A, "cast")))
    clean = run(case(id), chose(id, "refused"), **gain)
    assert (red(clean, path), warnings(clean, path)) == ([], ["gained"])
    assert red(run(case(id, VALUES), **gain), path) == ["revealed"]


def test_a_cpu_baseline_on_a_machine_with_a_gpu(path):
    alone = case(clause="move.keeps", verdict="unsupported")
    update_baseline(path, run(case("device=cpu", VALUES), alone, missing=NO_CUDA))
    moved = case("device=cpu,other=cuda:0", SHAPE, clause="move.keeps")
    both = {"devices": ("cpu", "cuda:0")}
    gpu = run(case("device=cpu", VALUES), case("device=cuda:0"), moved, **both)
    assert (red(gpu, path), warnings(gpu, path)) == ([], ["gained", "revealed"])
    assert red(run(case("device=cpu"), **both), path) == ["fixed"]

    update_baseline(path, gpu)
    assert judged(gpu, path).gate.changes == ()
    assert red(run(case("device=cuda:0", VALUES), **both), path) == ["new-finding"]
    cpu = run(case("device=cpu", VALUES), alone, missing=NO_CUDA, chosen=True)
    assert judged(cpu, path).gate.changes == ()
    assert "up to date" in update_baseline(path, cpu)


@pytest.mark.parametrize("missing", [NO_CUDA, {}])
@pytest.mark.parametrize(
    "recorded", [[("cpu", "cuda:0")], [("cuda:0", "cpu")], [("cpu",), ("cuda:0", "cpu")]]
)
def test_a_recorded_gpu_that_is_gone_can_be_neither_passed_nor_accepted(path, recorded, missing):
    for devices in recorded:
        update_baseline(path, run(case(A), devices=devices))
    before, broken = path.read_bytes(), run(case(A), missing=missing)
    assert "lost" in red(broken, path)
    with pytest.raises(SetupError, match=r"covers the device cuda:0.*--devices cpu$"):
        update_baseline(path, broken)
    assert path.read_bytes() == before


@pytest.mark.parametrize("recorded", [[("cpu",)], [("cpu", "cuda:0"), ("cuda:0",)]])
def test_an_adapter_that_lists_another_device_first_is_red(path, recorded):
    for devices in recorded:
        update_baseline(path, run(case(A), devices=devices, chosen=True))
    assert "lost" in red(run(case(A), case("device=cpu"), devices=("cuda:0", "cpu")), path)


def test_cases_on_another_default_device_only_report_until_it_is_recorded(path):
    both = ("cpu", "cuda:0")
    update_baseline(path, run(case(A), case("device=cuda:0"), devices=both))
    narrowed = {"devices": ("cuda:0",), "found": both}
    assert red(run(case(A, VALUES), case("device=cuda:0"), **narrowed), path) == []
    assert red(run(case(A, VALUES), **narrowed), path) == ["lost"]  # Nothing was compared.
    assert red(run(case("device=cuda:0", VALUES), **narrowed), path) == ["new-finding"]
    update_baseline(path, run(case(A, VALUES), **narrowed))
    assert red(run(case(A), **narrowed), path) == ["fixed"]
    assert red(run(case(A), devices=both), path) == []


def test_a_newer_clause_only_reports_until_each_runner_adopts_it(path):
    for backend in ("jax", "torch"):
        update_baseline(path, run(spec="1.0", backend=backend))
    jax, torch = (run(case(A, VALUES, clause="move.newer"), backend=b) for b in ("jax", "torch"))
    assert (red(jax, path), warnings(jax, path)) == ([], ["gained", "revealed"])
    assert "Not adopted" in update_baseline(path, run(backend="jax", clauses=("write",)))

    update_baseline(path, run(case(A, clause="move.newer"), backend="jax"))
    assert (red(jax, path), red(torch, path)) == (["new-finding"], [])
    update_baseline(path, torch)
    assert load_baseline(path).spec == "1.1"
    assert path.read_text().count("spec =") == 1


def test_a_bug_that_fewer_shapes_hide_is_not_fixed_and_keeps_its_entry(path):
    whole = run(case(A, VALUES_0D))
    update_baseline(path, whole)
    fewer = run(case(A, left_out=("0-d",)), shapes=((3,),))
    assert red(fewer, path, allow_fixed=True) == ["lost"]
    assert "accepted 1 lost." in update_baseline(path, fewer)
    assert red(fewer, path) == red(whole, path) == []


def test_only_a_flaky_entry_claims_an_intermittent_death_and_in_any_case(path):
    def dying(id, route="write", **more):
        death = f"the process survives: {route} crashes [intermittent]"
        return run(case(id, death, verdict="crash", examples=1), **more)

    update_baseline(path, run(case(A), case(B)))
    assert red(dying(A), path) == ["new-finding"]
    update_baseline(path, dying(A))
    assert 'status = "flaky"\nexpires = 2030-07-15' in path.read_text()
    assert red(dying(A), path) == red(dying(B), path) == red(run(case(A)), path) == []
    assert "up to date" in update_baseline(path, dying(B))
    assert red(dying(A, "clone"), path) == ["new-finding"]
    assert "new-finding" in red(dying(B, day="2030-07-16"), path)
    edit(path, '"flaky"\nexpires = 2030-07-15', '"bug"')
    assert red(dying(A), path) == ["new-finding"]
