"""One baseline serves a matrix of Pythons."""

import pytest

from varspec.errors import SetupError
from varspec.gate import load_baseline, record_runs, update_baseline

from .runs import ROUTES, VALUES, case, chose, edit, judged, red, run

A = "write=data"
OLD, NEW = {"python": "3.9.4"}, {"python": "3.12.1"}


@pytest.mark.parametrize("order", [1, -1])
def test_what_one_python_alone_shows_is_held_to_that_one(path, order):
    runs = [run(case(A, VALUES), chose(A, "cast"), **OLD), run(case(A), chose(A, "refused"), **NEW)]
    for each in runs[::order]:
        update_baseline(path, each)
    assert [judged(each, path).gate.changes for each in runs] == [(), ()]
    assert red(run(case(A, VALUES), **NEW), path) == ["new-finding"]
    assert red(run(case(A), **OLD), path) == ["fixed"]
    text = path.read_text()
    assert 'cases = "* when python=3.9"' in text
    assert (text.count("\n[[runner]]"), text.count('python = ["3.9", "3.12"]')) == (1, 1)


def test_a_python_that_is_not_recorded_is_held_to_what_its_platform_shows(path):
    record_runs(path, [run(case(A, VALUES), **NEW), run(case(A), platform="darwin", **OLD)])
    assert 'cases = "* when platform=linux"' in path.read_text()
    assert judged(run(case(A, VALUES), python="3.14.0rc1"), path).gate.changes == ()


def test_pythons_share_a_table_only_while_they_offer_the_same(path):
    record_runs(path, [run(**OLD), run(**NEW)])
    before, more = path.read_text(), {"routes": (*ROUTES, "clone")}
    assert "Nothing has changed for Python 3.9" in update_baseline(path, run(**NEW, **more))
    assert path.read_text().count("\n[[runner]]") == 2
    assert [red(run(**python), path) for python in (OLD, NEW)] == [[], ["lost"]]
    update_baseline(path, run(**NEW))
    assert path.read_text() == before


def test_a_record_that_names_no_python_becomes_that_of_the_next_update(path):
    update_baseline(path, run(case(A, VALUES), **NEW))
    edit(path, 'python = ["3.12"]\n', "")
    assert judged(run(case(A, VALUES), **OLD), path).gate.changes == ()
    update_baseline(path, run(case(A), **OLD))
    baseline = load_baseline(path)
    assert ([runner.python for runner in baseline.runners], baseline.entries) == (["3.9"], ())


def test_a_version_without_quotes_is_refused(path):
    update_baseline(path, run())
    edit(path, '["3.12"]', "3.10")
    with pytest.raises(SetupError, match="versions in quotes"):
        load_baseline(path)
