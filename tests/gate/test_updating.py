import codecs
import itertools
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import filelock
import pytest

from varspec.errors import SetupError
from varspec.gate import load_baseline, update_baseline, updating

from .runs import SHAPE, VALUES, VALUES_0D, case, chose, edit, judged, red, run

A, B = "write=data", "write=copy"
TIDY = case(A, SHAPE, clause="write.tidy")


def test_every_pair_of_devices_does_not_fold_into_the_cases_that_name_none(path):
    devices = ("cpu", "lazy:0")
    pairs = [f"{A},device={a},other={b}" for a, b in itertools.permutations(devices)]
    report = run(case(A), *(case(id, VALUES) for id in pairs), devices=devices)
    update_baseline(path, report)
    assert red(report, path) == []


def test_an_update_on_one_device_keeps_what_only_a_second_can_show(path):
    across = case(f"{A},device=cpu,other=cuda:0", VALUES)
    update_baseline(path, run(case(A), across, devices=("cpu", "cuda:0")))
    before = path.read_bytes()
    update_baseline(path, run(case(A), missing={"cuda": "no driver"}, chosen=True))
    assert path.read_bytes() == before


def test_findings_fold_by_axis(path):
    axes = itertools.product(("a", "b", "c"), ("cpu", "lazy:0"), ("float32", "int64"))
    results = [
        case(f"write={w},device={d},dtype={t}", *([VALUES, VALUES_0D] if w != "c" else []))
        for w, d, t in axes
    ]
    update_baseline(path, run(*results, chose(A, "cast"), devices=("cpu", "lazy:0")))
    assert '[choices]\n"write.dtype" = "cast"\n' in path.read_text()
    assert path.read_text().endswith(
        'findings = [{ clause = "write.stores", cases = "write=a|b", '
        'symptom = "it is stored: values", examples = "0-d|ordinary" }]\n'
    )


def test_what_backends_share_is_written_once(path):
    for backend in ("jax", "numpy", "tensorflow", "torch"):
        second = case(B, VALUES) if backend in ("numpy", "torch") else case(B)
        update_baseline(path, run(case(A, VALUES), second, chose(A, "cast"), backend=backend))
    baseline = load_baseline(path)
    ((claim,),) = (entry.claims for entry in baseline.entries)
    assert set(map(str, claim.cases)) == {A, "* when backend=numpy|torch"}
    assert '"write.dtype" = "cast"' in path.read_text()


def test_comments_reasons_links_and_order_stay(path):
    update_baseline(path, run(case(A, VALUES), case(B), TIDY, chose(A, "cast")))
    edit(path, '"write.dtype" = "cast"', '# above\n"write.dtype" = "cast"  # beside')
    edit(path, 'routes = ["array",', 'routes = [  # opening\n  "array",  # first\n')
    edit(path, '"it is stored: values: oh"', "'mine'  # really\nlink = 'https://example.org'")
    edit(path, "findings = [{", "findings = [\n  # inside\n  {")
    edit(path, '"ordinary" }]', '"ordinary" }  # last\n  # closing\n]')
    report = run(case(A, VALUES), case(B, VALUES), TIDY, chose(A, "refused"), routes=("variable",))
    update_baseline(path, report)
    text = path.read_text()
    marks = ["# opening", "# first", "# above", '"refused"  # beside', "'mine'  # really"]
    marks += ["example.org", "# inside", "}", "# last", "# closing", "write.tidy"]
    rest = text
    for mark in marks:
        assert mark in rest, text
        rest = rest.partition(mark)[2]
    assert judged(report, path).results[1].findings[0].known.reason == "mine"


def test_an_entry_goes_with_its_own_comment_only(path):
    update_baseline(path, run(case(A, VALUES), TIDY))
    head, first, second = path.read_text().split("[[known]]")
    path.write_text(f"{head}# Heading\n\n# one\n[[known]]{first}# two\n[[known]]{second}")
    update_baseline(path, run(case(A), TIDY))
    assert path.read_text() == f"{head}# Heading\n\n# two\n[[known]]{second}"


def test_one_entry_can_explain_several_clauses(path):
    update_baseline(path, run(case(A, VALUES)))
    other = '{ clause = "write.tidy", cases = "*", symptom = "it is stored: shape", examples = "ordinary" }'  # noqa: E501
    edit(path, "findings = [", f"findings = [{other}, ")
    assert "up to date" in update_baseline(path, run(case(A, VALUES), TIDY))
    update_baseline(path, run(case(A), TIDY))
    assert f"findings = [{other}]" in path.read_text()


def test_a_design_does_not_excuse_a_spread(path):
    update_baseline(path, run(case(A, VALUES), case(B)))
    edit(path, '"bug"', '"by-design"')
    report = run(case(A, VALUES), case(B, VALUES))
    assert "reason of 1 entry" in update_baseline(path, report)
    statuses = [result.findings[0].known.status for result in judged(report, path).results]
    assert statuses == ["by-design", "bug"]


def test_a_blocked_case_keeps_its_entry(path):
    update_baseline(path, run(case(A, VALUES)))
    update_baseline(path, run(case(A, verdict="blocked")))
    assert red(run(case(A, VALUES)), path, allow_fixed=True) == []


def test_a_flaky_entry_stays_until_it_expires_and_then_is_a_bug_or_gone(path):
    update_baseline(path, run(case(A, VALUES), case(B, VALUES)))
    edit(path, '"bug"', '"flaky"\nexpires = 2030-06-15')
    edit(path, "it is stored: values: oh", "a race")
    assert "up to date" in update_baseline(path, run(case(A), case(B)))
    late = run(case(A, VALUES), case(B), day="2031-01-01")
    update_baseline(path, late)
    (entry,) = load_baseline(path).entries
    assert (entry.known.status, entry.known.reason, red(late, path)) == ("bug", "a race", [])


def test_a_selector_for_a_runner_that_never_updated_stays(path):
    update_baseline(path, run(case(A, VALUES)))
    edit(path, '"*"', '"* when platform=darwin|linux"')
    update_baseline(path, run(case(A)))
    assert '"* when platform=darwin"' in path.read_text()


def test_a_partial_run_adopts_no_device(path):
    update_baseline(path, run(case("device=cpu")))
    before = path.read_bytes()
    report = run(case("device=cuda:0", VALUES), devices=("cpu", "cuda:0"), clauses=("write",))
    assert "Not adopted: cuda:0" in update_baseline(path, report)
    assert path.read_bytes() == before


def test_an_incomplete_run_is_refused(path):
    with pytest.raises(SetupError, match="incomplete"):
        update_baseline(path, run(case(A, VALUES), complete=False))
    assert not path.exists()


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    update_baseline(path, run(case(A)))
    before = path.read_bytes()
    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(SetupError, match="no space"):
        update_baseline(path, run(case(A, VALUES)))
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")],
)
def test_an_editors_encoding_and_line_ends_stay(path, mark, encoding, newline):
    def saved(file):
        return mark + file.read_text("utf-8").replace("\n", newline).encode(encoding)

    update_baseline(path, run(case(A, VALUES)))
    edit(path, "format", "# Größe 形状\nformat")
    edited = path.with_name("Grundlinie ü 基线.toml")
    edited.write_bytes(saved(path))
    for file in (path, edited):
        update_baseline(file, run(case(A, VALUES), TIDY))
    assert edited.read_bytes() == saved(path)


def test_awkward_text_survives(path):
    awkward = 'a "b" \\ # [c] {d}, e|f: é [x|y]'
    report = run(case("shape=(2, 3),op=a|b", awkward), case("shape=(),op=a|b"), case("op=a"))
    update_baseline(path, report)
    assert red(report, path) == []
    assert red(run(case("shape=(2, 3),op=a|b")), path) == ["fixed"]


def test_updates_at_the_same_time_lose_nothing(path, monkeypatch):
    backends = ("jax", "torch")
    both_have_read, write = threading.Barrier(2), updating.write_atomically

    def write_late(*arguments):
        with suppress(threading.BrokenBarrierError):  # The lock keeps the other from reading.
            both_have_read.wait(0.5)
        write(*arguments)

    link = path.with_name("link.toml")
    link.symlink_to(path)
    monkeypatch.setattr(updating, "write_atomically", write_late)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(update_baseline, (path, link), (run(backend=name) for name in backends)))
    assert {runner.backend for runner in load_baseline(path).runners} == set(backends)
    assert set(path.parent.iterdir()) == {path, link}


def test_a_lock_that_is_never_released_is_named(path, monkeypatch):
    monkeypatch.setattr(updating, "_LOCK_SECONDS", 0)
    with filelock.SoftFileLock(f"{path}.lock"), ThreadPoolExecutor(1) as pool:
        refusal = pool.submit(update_baseline, path, run()).exception()
    assert f"remove {path}.lock" in str(refusal)
    assert not path.exists()
