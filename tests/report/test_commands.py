"""`varspec report` and `varspec diff`, and the size of the page."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from varspec.cli import main
from varspec.report import html
from varspec.report.matrix import Matrix
from varspec.report.outputs import write_output
from varspec.report.reading import read_report
from varspec.results import Known

from .builders import (
    FITS,
    SHAPE,
    STORES,
    TIES,
    clause,
    failure,
    finding,
    gate,
    large,
    report,
    result,
)


@pytest.fixture
def varspec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, run in {
        "old": report(result(STORES), failure(TIES), result(SHAPE, choice="refused")),
        "new": report(failure(STORES), result(TIES), result(SHAPE, choice="adopted"), version="2"),
        "one": report(result(STORES), shard=(1, 2)),
        "two": report(failure(FITS), shard=(2, 2)),
    }.items():
        write_output("json", run, Path(f"{name}.json"))
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_shards_give_every_output(varspec):
    done = varspec(
        "report two.json one.json --json a.json --html a.html --markdown a.md --badge a.svg"
    )
    assert done.exit_code == 0
    assert len(read_report(Path("a.json")).results) == 2
    assert "write.fits" in Path("a.html").read_text("utf-8")
    assert "1 of 2 MUST" in Path("a.md").read_text("utf-8")
    assert "1/2 MUST" in Path("a.svg").read_text("utf-8")


def test_with_no_option_the_summary_is_printed(varspec):
    done = varspec("report new.json")
    assert (done.exit_code, "MUST write.stores" in done.output) == (0, True)


@pytest.mark.parametrize("option", ["", "--markdown out", "--html out"])
def test_a_run_that_passed_its_gate_is_reported_with_its_breaches(varspec, option):
    known = finding(known=Known(status="bug", reason="A write is lost"))
    run = report(failure(STORES, "default", known), result(FITS), gate=gate())
    write_output("json", run, Path("gated.json"))
    printed = varspec(f"report gated.json {option}").output
    text = printed or Path("out").read_text("utf-8")
    assert "does not conform" in text
    assert "it breaches 1 of the 2 MUSTs" in text
    assert "A write is lost" in text or "--html" in option  # The page packs its findings.


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("report one.json --json out", "shard 2/2 of toy 1.2 is missing"),
        ("report old.json new.json --html out --badge b", "--badge takes one run"),
        ("report old.json new.json --json out", "--json takes one run"),
        ("report old.json --html old.json", "is also a report to read"),
        ("report old.json --html out --markdown out", "is also the file of --html"),
        ("report old.json --html out --badge .", "it is a folder"),
        ("report absent.json --html out", "cannot read absent.json"),
        ("diff old.json absent.json", "cannot read absent.json"),
    ],
)
def test_a_wrong_call_gets_one_line_and_writes_nothing(varspec, line, message):
    done = varspec(line)
    [said] = done.output.splitlines()
    assert (done.exit_code, message in said, Path("out").exists()) == (2, True, False)


def test_diff(varspec):
    done = varspec("diff old.json new.json")
    assert done.exit_code == 1
    assert "new MUST write.stores" in done.output
    assert "fixed: it holds: values  move.ties" in done.output
    assert "the choice was refused, and is now adopted  move.shape" in done.output
    assert done.output.endswith("1 broken, 1 mended, 1 chosen differently.\nFAILED: 1 regression\n")
    assert varspec("diff new.json new.json").exit_code == 0


def test_runs_of_one_framework_are_told_apart():
    columns = Matrix.of(
        [report(), report(version="2"), report(version="2"), report(name="x")]
    ).columns
    assert [column.slug for column in columns] == ["toy-1.2", "toy-2", "toy-2-2", "x"]


def test_a_clause_is_worded_by_the_newest_specification_and_kept_in_its_chapter():
    reworded, dropped = clause(STORES.id, text="New words."), clause("write.dropped")
    old = report(clauses=(STORES, dropped), spec_version="1.9")
    rows = Matrix.of([old, report(clauses=(reworded, TIES), spec_version="1.10")]).rows
    assert [row.clause for row in rows] == [reworded, dropped, TIES]
    assert [cell.word for cell in rows[1].cells] == ["not run", "not run"]


def test_sixteen_large_runs_fit_in_three_megabytes():
    assert len(html.render(*map(large, range(16))).encode()) < 3_000_000
