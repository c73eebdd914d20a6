import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from varspec.errors import SetupError
from varspec.gate import check_adapter, load_baseline, update_baseline
from varspec.results import RouteInfo

from .runs import SHAPE, VALUES, VALUES_0D, case, chose, edit, judged, red, run, warnings

VERSION_1 = Path(__file__).parent / "fixtures" / "baseline-v1.toml"
VERSION_2 = VERSION_1.with_name("baseline-v2.toml")
ITS_RUN = run(
    case(),
    case("write=data", VALUES, VALUES_0D),
    case("write=copy"),
    case(clause="write.tidy", verdict="blocked"),
    case("write=data", SHAPE, clause="write.tidy"),
    case("write=copy", clause="write.tidy", reason="set-up failed"),
    chose("default", "refused"),
    chose("write=data", "adopted+cast"),
    case(clause="move.keeps", verdict="unsupported"),
    backend="jax",
    spec="1.0",
)


@pytest.fixture
def path(path):
    return Path(shutil.copy(VERSION_1, path))


def test_version_1_is_read_and_an_update_only_adds_to_it(path):
    report = judged(ITS_RUN, path)
    assert (report.exit_status, warnings(ITS_RUN, path)) == (0, ["gained"])
    assert report.results[1].findings[0].known.link == "https://example.org/1"
    update_baseline(path, ITS_RUN)
    assert judged(ITS_RUN, path).gate.changes == ()
    text = (
        path.read_text("utf-8").replace('shapes = "any"\n', "").replace('python = ["3.12"]\n', "")
    )
    assert text.replace("format = 2", "format = 1") == VERSION_1.read_text("utf-8")


def test_version_2_is_read_and_left_alone(path):
    shutil.copy(VERSION_2, path)
    details = {
        "variable": RouteInfo(options=("requires_grad", "name")),
        "write.data": RouteInfo(raw=True, kind="parameter", devices=("cpu", "cuda")),
    }
    report = run(
        case("write=data", "it is stored: values rounded [0-d]"),
        case(clause="write.tidy", reason="set-up failed", blocked=("inf", "nan")),
        details=details,
        shapes=((), (0, 2)),
    )
    assert judged(report, path).gate.changes == ()
    update_baseline(path, report)
    assert path.read_bytes() == VERSION_2.read_bytes()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"write.dtype" =', "write.dtype="),
        ("[[known]]", "  [[ known ]]  # spaced"),
        ('"Documented"', '"""\nTwo "lines"\n[[known]] # and no table\n"""'),
        ('"Documented"', "'''it's\n======='''"),
        ('"write=copy|default"', '"write = copy | default"'),
    ],
)
def test_other_spellings_mean_the_same(path, old, new):
    edit(path, old, new)
    assert red(ITS_RUN, path) == []


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("[choices]", "<<<<<<< HEAD\n[choices]", 20, "merge conflict is unresolved: keep"),
        ('"Documented"', '"Documented', 40, "not valid TOML"),
        ('reason = "Documented"', 'status = "bug"', 40, "already exists"),
        ("format = 1", "format = 3\nnovel = 1", 2, "format 3, .* upgrade varspec"),
        ('spec = "1.0"', 'spec = "0.1"', 4, "no specification 0.1: use 1.0, 1.1"),
        ('spec = "1.1"', 'spec = "1.00"', 18, "no specification 1.00"),
        ('"write.data",', '"write.data[rare]",', 11, "is no route"),
        ('spec = "1.1"', "shapes = [3]", 18, "lists of sizes"),
        ("format = 1\n", "", 1, "`format` is missing"),
        ('spec = "1.0"', 'spec = "1.10"', 4, "pins specification 1.10"),
        ('spec = "1.0"', "spec = 1.0", 4, "in quotes"),
        ("[choices]", "[choice]", 20, r"did you mean '\[choices\]'"),
        ("link =", "lnk =", 32, "did you mean 'link'"),
        ("partly-blocked", "partly_blocked", 26, "did you mean 'partly-blocked'"),
        ('"by-design"', '"by design"', 39, "did you mean 'by-design'"),
        ('"Documented"', '""', 40, "no text"),
        ('clause = "write.tidy"', 'clause = "write.tidi"', 35, "did you mean 'write.tidy'"),
        ('["move.keeps"]', '["mvoe.keeps"]', 24, "did you mean 'move.keeps'"),
        ('["move.keeps"]', '"move.keeps"', 24, "is a list"),
        ('"write.dtype"', '"write.stores"', 21, "not a CHOICE"),
        ("{ refused", "{ refuses", 21, "did you mean 'refused'"),
        ('examples = "0-d', 'example = "0-d', 34, "did you mean 'examples'"),
        ('cases = "write=data"', 'cases = "data"', 34, "is no pattern"),
        ('cases = "write=data"', "cases = []", 34, "no text"),
        ("when backend", "when os", 35, "'os' is no selector"),
        ("expires = 2030-12-31\n", "", 43, "needs an end"),
        ("2030-12-31", '"2030-12-31"', 45, "without quotes"),
        ('"flaky"', '"bug"', 45, "only a flaky entry"),
        ('"darwin"', '"linux"\nbackend = "jax"', 13, "recorded twice"),
    ],
)
def test_a_mistake_gets_its_line_and_cause(path, old, new, line, message):
    edit(path, old, new)
    with pytest.raises(SetupError, match=message) as caught:
        load_baseline(path)
    assert str(caught.value).startswith(f"{path}:{line}: ")
    assert "\n" not in str(caught.value)


def test_another_adapters_baseline_is_refused(path):
    other = replace(ITS_RUN, adapter=replace(ITS_RUN.adapter, name="other"))
    with pytest.raises(SetupError, match=r":3: .*'toy'.*'other'"):
        check_adapter(load_baseline(path), other.adapter)
    with pytest.raises(SetupError, match=r":3: .*'toy'.*'other'"):
        update_baseline(path, other)


def test_unreadable_files(path):
    with pytest.raises(SetupError, match="create it with --update-baseline"):
        load_baseline(path.with_name("absent.toml"))
    with pytest.raises(SetupError, match="name a readable TOML file"):
        load_baseline(path.parent)
    path.write_bytes(path.read_text("utf-8").encode("cp1252"))
    with pytest.raises(SetupError, match=r":28: .*save the file as UTF-8"):
        load_baseline(path)
    path.write_text("\n")
    with pytest.raises(SetupError, match=r":1: the file is empty"):
        load_baseline(path)
