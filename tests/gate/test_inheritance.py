"""A derived adapter answers only for what its parent does not do."""

import pytest
from msgspec.structs import replace

from varspec.adapters.reference import Reference
from varspec.errors import SetupError
from varspec.gate import judge_against, load_baseline, update_baseline
from varspec.protocol.backend import Backend
from varspec.results import UNDECIDED, Storage

from .runs import ROUTES, SHAPE, VALUES, VALUES_0D, case, chose, edit, finding, judged, red, run

PLUGIN = ("mine:0", "cpu")
TWO = ("cpu", "lazy:0")


def derived(*results, storage=None, **options):
    report = run(*results, **options)
    adapter = replace(report.adapter, name="mine", storage=storage or Storage())
    return replace(report, adapter=adapter)


def differences(child, parent):
    return [(str(c.kind), c.red) for c in judge_against(child, parent).gate.changes]


@pytest.fixture(params=["against", "extends"])
def own_findings(request, path):
    """The signatures that a run does not inherit, by either way to a parent."""

    def find(child, parent):
        if request.param == "against":
            report = judge_against(child, parent)
            return [c.signature for c in report.gate.changes if c.kind == "new-finding"]
        update_baseline(path.with_name("parent.toml"), parent)
        update_baseline(path, child, path.with_name("parent.toml"))
        assert red(child, path) == []
        claims = [claim for entry in load_baseline(path).entries for claim in entry.claims]
        return [str(sign) for claim in claims for sign in claim.signs]

    return find


def test_only_what_the_parent_lacks_is_its_own(own_findings):
    parent = run(case("write=data", VALUES), case("write=copy"))
    child = derived(case("write=data", VALUES, VALUES_0D), case("write=copy", SHAPE))
    assert set(own_findings(child, parent)) == {VALUES_0D, SHAPE}


def test_a_route_of_its_own_inherits_nothing(own_findings):
    child = derived(case("write=mine", VALUES), routes=(*ROUTES, "write.mine"))
    assert own_findings(child, run(case("write=data", VALUES))) == [VALUES]


def test_a_new_device_inherits_from_the_first_and_not_from_another(own_findings):
    parent = run(case("device=cpu", VALUES), case("device=lazy:0", SHAPE), devices=TWO)
    child = derived(case("device=mine:0", VALUES, SHAPE), devices=PLUGIN)
    assert own_findings(child, parent) == [SHAPE]


def test_a_new_pair_of_devices_inherits_what_shows_in_both_directions(own_findings):
    there, back = "device=cpu,other=lazy:0", "device=lazy:0,other=cpu"
    parent = run(case(there, VALUES, SHAPE), case(back, VALUES), devices=TWO)
    child = derived(case("device=cpu,other=mine:0", VALUES, SHAPE), devices=PLUGIN)
    assert own_findings(child, parent) == [SHAPE]


def test_a_move_to_the_parents_first_device_inherits_from_a_move_away_from_it(own_findings):
    parent = run(case("other=lazy:0", VALUES), devices=TWO)
    child = derived(case("other=cpu", VALUES, SHAPE), devices=PLUGIN)
    assert own_findings(child, parent) == [SHAPE]


def test_a_parent_that_finds_the_new_device_too_does_not_excuse_it(own_findings):
    faulty = case("device=mine:0", VALUES, SHAPE)
    parent = run(case("device=cpu", VALUES), faulty, devices=("cpu", "mine:0"))
    assert own_findings(derived(faulty, devices=PLUGIN), parent) == [SHAPE]


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        (("cpu",), ("cpu",)),
        (("cpu", "strict:2"), ("cpu", "strict:2")),
        (("mine:0", "cpu"), ("cpu", "strict:1")),
        (("strict:1", "cpu"), ("cpu",)),
    ],
)
def test_the_parent_runs_on_the_same_devices_or_on_stand_ins(own, expected):
    child = derived(devices=own).adapter
    assert (
        Backend(Reference(), ["cpu", "strict:1", "strict:2"]).narrowed_to(child).devices == expected
    )


def test_a_new_device_may_be_wrong_in_another_way(own_findings):
    parent = run(case("default", "it is stored: values unchanged [ordinary]"))
    assert own_findings(derived(case("default", VALUES), devices=PLUGIN), parent) == []


@pytest.mark.parametrize("lossy", [False, True])
def test_on_the_same_device_only_lossy_storage_may_be_wrong_in_another_way(own_findings, lossy):
    parent = run(case("default", "it is stored: values unchanged [ordinary]"))
    child = derived(case("default", VALUES), storage=Storage(lossy=lossy))
    assert own_findings(child, parent) == ([] if lossy else [VALUES])


def test_nothing_but_a_lost_write_excuses_a_lost_write(own_findings):
    lost = "it is stored: values unchanged [ordinary]"
    child = derived(case("default", lost), storage=Storage(lossy=True))
    assert own_findings(child, run(case("default", VALUES))) == [lost]


@pytest.mark.parametrize(("called", "is_own"), [("write.data", True), ("array", False)])
def test_a_finding_by_another_first_route_is_its_own(own_findings, called, is_own):
    routes = tuple(route for route in ROUTES if route != "write")
    child = derived(case("default", finding(VALUES, routes=(called,))), routes=routes)
    assert own_findings(child, run(case("default", VALUES))) == [VALUES] * is_own


def test_what_rounding_leaves_undecided_is_said(small_spec):
    child = derived(case(verdict="unsupported", reason=f"{UNDECIDED}: so"))
    assert differences(child, run(case())) == [("lost", False)]


def test_only_a_difference_for_the_worse_is_red(small_spec):
    parent = run(case("write=data", VALUES), case("write=copy"), chose("default", "cast"))
    harmless = derived(case("write=data"), case("write=copy"), chose("default", "refused"))
    assert differences(harmless, parent) == [("fixed", False), ("choice", False)]
    assert judge_against(harmless, parent).exit_status == 0
    blocked = derived(case("write=copy", verdict="blocked", reason="set-up failed"))
    assert differences(blocked, parent) == [("blocked", True)]
    assert differences(blocked, run(*blocked.results)) == []
    partly = run(case("write=copy", reason="set-up failed", blocked=("0-d",)))
    assert differences(blocked, partly) == [("blocked", True)]


def test_what_did_not_run_is_no_improvement(small_spec):
    child = derived(case("default", left_out=("0-d",)))
    assert differences(child, run(case("default", VALUES_0D))) == []


def test_a_parent_that_did_not_finish_decides_nothing(small_spec):
    assert judge_against(derived(case()), run(case(), complete=False)).exit_status == 3


@pytest.fixture
def extending(path):
    parent = path.with_name("parent.toml")
    update_baseline(
        parent, run(case("default", VALUES), chose("a=1", "cast"), chose("a=2", "cast"))
    )
    child = derived(case("default", VALUES), chose("a=1", "cast"), chose("a=2", "refused"))
    update_baseline(path, child, parent)
    return child


def test_the_file_holds_only_its_own_choices_and_gates_on_the_parents_too(path, extending):
    assert 'extends = "parent.toml"' in path.read_text()
    assert "cast" not in path.read_text()
    assert judged(extending, path).results[0].findings[0].known.status == "bug"
    assert red(derived(chose("a=1", "adopted")), path) == ["choice"]
    assert red(derived(chose("a=2", "cast")), path) == ["choice"]
    assert red(derived(case("default", SHAPE)), path) == ["new-finding"]


def test_a_later_update_goes_on_extending(path, extending):
    update_baseline(path, later := derived(case("default", VALUES), chose("a=2", "cast")))
    assert red(later, path) == []
    assert "[[known]]" not in path.read_text()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gone.toml", r"baseline\.toml:\d+: there is no baseline"),
        ("baseline.toml", "cannot extend"),
    ],
)
def test_a_parent_that_will_not_do_is_named(path, extending, name, message):
    edit(path, "parent.toml", name)
    with pytest.raises(SetupError, match=message):
        load_baseline(path)


def test_an_update_can_follow_a_parent_that_has_moved(path, extending):
    moved = path.with_name("parent.toml").rename(path.with_name("moved.toml"))
    update_baseline(path, extending, moved)
    assert load_baseline(path).parent.path == moved


def test_the_file_records_what_a_device_is_like(path):
    report = run(case())
    update_baseline(
        path, replace(report, adapter=replace(report.adapter, devices_like={"cpu": "x"}))
    )
    assert load_baseline(path).runners[0].devices["cpu"].like == "x"


def test_declaring_lossy_storage_loses_coverage(path):
    update_baseline(path, derived(case()))
    lossy = derived(case(), storage=Storage(lossy=True, ranks=(2,)))
    assert red(lossy, path) == ["lost"]
    update_baseline(path, lossy)
    assert red(lossy, path) == []
