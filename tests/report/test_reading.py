"""Reading reports, their schema, and joining shards."""

import codecs
import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from varspec.errors import SetupError
from varspec.report import html, reading
from varspec.report.json import render
from varspec.report.reading import read_report
from varspec.report.schema import schema
from varspec.report.shards import join
from varspec.results import Change, ChangeKind, Run

from .builders import FITS, STORES, TIES, failure, filled_with, gate, news, report, result, summary

VERSION_1 = Path(__file__).parent / "fixtures" / "report-v1.json"
PUBLISHED = Path(__file__).parents[2] / "docs" / "report.schema.json"
RUN = report(failure(STORES), result(TIES))
GOOD = render(RUN)


def edited(**fields):
    return json.dumps({**json.loads(GOOD), **fields}).encode()


def read(tmp_path, content):
    (tmp_path / "run.json").write_bytes(content)
    return read_report(tmp_path / "run.json")


@pytest.mark.parametrize(
    "content",
    [GOOD, codecs.BOM_UTF8 + GOOD, edited(added_later=1)],
    ids=["plain", "BOM", "unknown field"],
)
def test_a_report_reads_back(tmp_path, content):
    assert read(tmp_path, content) == RUN


BAD = {
    "empty": (b"", "is empty"),
    "truncated": (GOOD[: len(GOOD) // 2], "is truncated"),
    "xml": (b"<testsuites/>", "not a varspec report"),
    "binary": (bytes(range(255, 0, -1)), "not a varspec report"),
    "utf-16": (codecs.BOM_UTF16_LE + GOOD.decode().encode("utf-16-le"), "is in UTF-16"),
    "list": (b"[]", "not a varspec report"),
    "another tool's": (b'{"schema_version": 7}', "not a varspec report"),
    "nested": (b'{"a":' + b"[" * 200_000, "nested deeper than the 32 levels"),
    "newer": (edited(schema_version=2, results=None), "schema version 2.*upgrade"),
    "two in one": (GOOD + GOOD, "is damaged"),
    "bad bytes": (GOOD.replace(b"toy", b"\xff"), "is damaged"),
    "bad verdict": (GOOD.replace(b'"fail"', b'"meh"'), r"is damaged.*results\[0\].verdict"),
    "doubled case": (render(report(result(TIES), result(TIES))), r"move.ties \[default\] twice"),
    "no such clause": (edited(clauses=[]), "results for move.ties"),
    "no such shard": (render(report(shard=(3, 2))), "no shard 3/2"),
}


@pytest.mark.parametrize(("content", "message"), BAD.values(), ids=BAD)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, message):
    with pytest.raises(SetupError, match=rf"^\S*run\.json .*({message})"):
        read(tmp_path, content)


def test_a_file_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    path = tmp_path / "run.json"
    with path.open("wb") as file:
        file.truncate(reading.SIZE_LIMIT + 1)
    with monkeypatch.context() as patch, pytest.raises(SetupError, match="larger than the 100 MB"):  # noqa: PT012
        patch.setattr(type(path), "open", None)
        read_report(path)


@pytest.mark.parametrize("name", ["absent.json", "."])
def test_no_file(tmp_path, name):
    with pytest.raises(SetupError, match="cannot read"):
        read_report(tmp_path / name)


def test_version_1_is_still_read_and_rendered():
    run = read_report(VERSION_1)
    assert (run.schema_version, run.adapter.name, run.exit_status) == (1, "chainer", 1)
    assert run.gate.accept in summary(run)
    assert run.clauses[0].id in html.render(run)


def test_the_published_schema_is_current():
    hint = "run: python -m varspec.report.schema > docs/report.schema.json"
    assert json.loads(PUBLISHED.read_text()) == json.loads(json.dumps(schema())), hint


def test_the_schema_takes_reports_and_refuses_others():
    jsonschema = pytest.importorskip("jsonschema")
    jsonschema.Draft202012Validator.check_schema(schema())
    validator = jsonschema.Draft202012Validator(json.loads(PUBLISHED.read_text()))
    for content in (
        VERSION_1.read_bytes(),
        render(filled_with("x", gated=True)),
        render(report(shard=(1, 2))),
    ):
        validator.validate(json.loads(content))
    for name in ("newer", "bad verdict", "another tool's"):
        assert not validator.is_valid(json.loads(BAD[name][0]))


def joined(*reports):
    return join((Path(f"{n}.json"), one) for n, one in enumerate(reports))


def shard(number, total=2, **fields):
    return report(result(STORES, f"n={number}"), shard=(number, total), **fields)


def test_shards_join_in_any_order_and_beside_other_runs():
    other = report(name="other")
    whole, same = joined(shard(2), other, shard(1))
    assert same == other
    assert [result.case for result in whole.results] == ["n=1", "n=2"]
    assert (whole.run.shard, whole.run.seconds, whole.complete) == (None, 3.0, True)


def test_one_incomplete_shard_makes_the_run_incomplete():
    [whole] = joined(shard(1), shard(2, complete=False, incomplete_reason="interrupted"))
    assert (whole.exit_status, whole.incomplete_reason) == (3, "shard 2/2: interrupted")


def test_the_gates_of_shards_are_joined():
    lost, new = Change(kind=ChangeKind.LOST, message="gone"), news(failure(FITS))
    [whole] = joined(shard(1, gate=gate(lost)), shard(2, gate=gate(lost, *new)))
    assert whole.gate == gate(lost, *new)


@pytest.mark.parametrize(
    ("reports", "message"),
    [
        ([shard(1, 3), shard(3, 3)], "shard 2/3 of toy 1.2 is missing"),
        ([shard(2, 3)], "shards 1/3, 3/3 of toy 1.2 are missing"),
        ([shard(1, 10**12)], r"11/1000000000000, \.\.\. of toy"),
        (
            [shard(1), shard(2), shard(1)],
            "shard 1/2 of toy 1.2 is given twice, as 0.json and 2.json",
        ),
        ([shard(1), shard(2, 3)], "number of shards"),
        ([shard(1), shard(2, spec_version="1.1")], r"specification version \(1.0 and 1.1\)"),
        ([shard(1), shard(2, run=Run(started="", seed=4, shard=(2, 2)))], "differ in seed"),
        (
            [shard(1), replace(shard(2), results=shard(1).results)],
            r"both hold write.stores \[n=1\]",
        ),
    ],
)
def test_shards_that_do_not_add_up(reports, message):
    with pytest.raises(SetupError, match=message):
        joined(*reports)
