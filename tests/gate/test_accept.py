"""`varspec accept` records saved runs as `--update-baseline` would have, or none of them."""

import msgspec
import pytest
from click.testing import CliRunner

from varspec.cli import main
from varspec.gate import update_baseline

from .runs import SHAPE, VALUES, case, judged, red, run

A, B = "write=data", "write=copy"


@pytest.fixture
def accept(path, monkeypatch):
    monkeypatch.setattr("varspec.cli.accept.spec_version", lambda: "1.1")

    def accept(*reports, options=()):
        files = [path.with_name(f"{number}.json") for number in range(len(reports))]
        for file, report in zip(files, reports, strict=True):
            file.write_bytes(msgspec.json.encode(report))
        words = ["accept", *files, "--baseline", path, *options]
        return CliRunner().invoke(main, list(map(str, words)))

    return accept


def test_it_writes_what_an_update_writes_and_all_shards_are_the_whole(path, accept):
    whole, updated = run(case(B, VALUES), case(A, VALUES)), path.with_name("updated.toml")
    update_baseline(updated, whole)
    done = accept(run(case(A, VALUES), shard=(1, 2)), run(case(B, VALUES), shard=(2, 2)))
    assert (done.exit_code, path.read_text()) == (0, updated.read_text())
    assert "up to date" in accept(judged(whole, path)).output


def test_the_one_shard_that_was_red_speaks_for_its_own_cases(path, accept):
    update_baseline(path, run(case(A, VALUES), case(B, VALUES)))
    assert "accepted 1 fixed" in accept(run(case(A), shard=(1, 2))).output
    assert red(run(case(A), case(B, VALUES)), path) == []


def test_the_shards_of_several_runners_are_told_apart(path, accept):
    places = {"python": "3.10.0"}, {"platform": "darwin"}, {"backend": "jax"}, {}
    shards = [
        run(case(id, *[VALUES] * bool(place)), shard=(number, 2), **place)
        for place in places
        for number, id in enumerate((A, B), 1)
    ]
    assert accept(*shards).exit_code == 0
    assert [red(shard, path) for shard in shards] == [[]] * len(shards)
    assert "only " not in path.read_text()


REFUSED = {
    "incomplete": run(complete=False),
    "cut short (a quarantine": run(cut_short="a quarantine hid cases"),
    "`started` is no date": run(day="yesterday", devices=("cpu", "cuda:0")),
    "a file of its own": run(name="other"),
    "the varspec that made it": run(spec="1.0"),
    "covers the device cuda:0": run(case(A, VALUES)),
    "contradict each other": run(case(A, SHAPE), devices=("cpu", "cuda:0")),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_one_run_that_is_refused_leaves_the_file_as_it_was(path, accept, cause):
    gpu = {"devices": ("cpu", "cuda:0")}
    update_baseline(path, run(case(A), **gpu))
    before = path.read_bytes()
    done = accept(run(case(A, VALUES), **gpu), REFUSED[cause])
    assert (done.exit_code, path.read_bytes()) == (2, before)
    assert cause in done.output


@pytest.mark.parametrize(("ancestors", "status"), [(("near", "toy"), 0), (("other",), 2), ((), 2)])
def test_only_an_ancestors_baseline_is_extended(path, accept, ancestors, status):
    update_baseline(parent := path.with_name("parent.toml"), run(case(A, VALUES)))
    child = run(case(A, VALUES), name="child", ancestors=ancestors)
    done = accept(child, options=["--extends", parent])
    assert (done.exit_code, path.exists()) == (status, not status)
    assert ("does not derive" in done.output) == bool(status)
