"""`varspec diff` as release notes."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from msgspec.structs import replace

from varspec import gate
from varspec.cli import main
from varspec.report.diff import Diff
from varspec.report.notes import html, markdown
from varspec.report.notes.composing import compose
from varspec.report.notes.wording import sections, summary
from varspec.report.outputs import write_output
from varspec.results import Known, Verdict

from .builders import (
    AWKWARD,
    FITS,
    SHAPE,
    STORES,
    TIES,
    failure,
    filled_with,
    finding,
    report,
    result,
)
from .test_text_stays_text import Page, assert_is_text


def shown_by(script, symptom="it holds: values", **fields):
    return finding(symptom, reproducer=f"assert {script}\n", **fields)


KNOWN = Known(status="bug", reason="A move unties")
OLD = report(
    *(result(STORES, f"write={route}", examples=1) for route in "abc"),
    failure(FITS, "write=a", shown_by("wrong", "it has a gradient: values"), examples=1),
    result(FITS, "write=b", Verdict.BLOCKED, reason="set-up failed"),
    failure(TIES, "default", shown_by("untied", known=KNOWN), examples=1),
    result(SHAPE, "write=a", choice="refused", examples=1),
    result(SHAPE, "write=b", choice="refused", examples=1),
)
NEW = report(
    *(failure(STORES, f"write={route}", shown_by("lost"), examples=1) for route in "ab"),
    result(STORES, "write=c", examples=1),
    failure(FITS, "write=a", shown_by("absent", "it has a gradient: absent"), examples=1),
    failure(FITS, "write=b", shown_by("older"), examples=1),
    result(TIES, examples=1),
    result(SHAPE, "write=a", choice="adopted", examples=1),
    result(SHAPE, "write=b", choice="refused", examples=1),
    version="2.0",
)
SCRIPTS = ["assert lost", "assert untied", "assert absent", "assert older"]


def notes_of(old, new):
    return compose(Diff(old, new, gate.compare(old, new)))


@pytest.fixture
def varspec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, run in {"old": OLD, "new": NEW, "other": NEW}.items():
        write_output("json", run, Path(f"{name}.json"))
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_each_cause_is_one_item_with_the_reproducer_of_the_run_that_has_it():
    notes = notes_of(OLD, NEW)
    items = [*notes.broken, *notes.mended, *notes.changed, *notes.revealed]
    assert [item.example.reproducer.strip() for item in items] == SCRIPTS
    assert notes.broken[0].cases == (("write.stores", "write=a"), ("write.stores", "write=b"))
    assert notes.mended[0].title == "A move unties"
    assert notes.changed[0].before.reproducer == "assert wrong\n"
    assert summary(notes).endswith(
        "1 broken, 1 mended, 1 changed, 1 chosen differently, 1 seen for the first time."
    )


def test_a_choice_has_both_answers_and_the_cases_that_differ():
    [choice] = notes_of(OLD, NEW).chosen
    assert (choice.before.text, choice.after.text) == ("It raises.", "It takes the shape.")
    assert choice.extent == "1 of 2 cases, with write=a"


def test_a_case_that_fails_has_not_chosen_differently():
    notes = notes_of(report(result(SHAPE, choice="refused")), report(failure(SHAPE)))
    assert (len(notes.broken), notes.chosen) == (1, ())


def test_an_item_says_that_the_other_run_fails_the_same_check_elsewhere():
    both = report(failure(STORES, "write=a"), failure(STORES, "write=b"))
    one = report(result(STORES, "write=a"), failure(STORES, "write=b"))
    assert notes_of(both, one).mended[0].remark == "the same check still fails in 1 case"
    assert notes_of(one, both).broken[0].remark == "the same check failed before in 1 case"


@pytest.mark.parametrize("found", [finding("it holds: values rounded"), finding(kind="a|b")])
def test_a_fix_is_traced_to_its_finding_however_a_baseline_spells_it(found):
    [item] = notes_of(report(failure(STORES, "default", found)), report(result(STORES))).mended
    assert item.example.signature == found.signature


def test_a_lost_route_is_told_first():
    new = replace(NEW, adapter=replace(NEW.adapter, routes=("variable",)))
    first = sections(notes_of(OLD, new))[0]
    assert first.heading == "Lost and gained"
    assert "write.data" in first.remarks[0].message


@pytest.mark.parametrize("render", [markdown.render, html.render])
def test_notes_on_an_incomplete_run_say_so(render):
    stopped = replace(OLD, complete=False, incomplete_reason="interrupted")
    assert re.search("notes are incomplete.*interrupted", render(notes_of(OLD, stopped)))
    assert "incomplete" not in render(notes_of(OLD, OLD))


def test_markdown_drops_reproducers_before_items():
    whole = markdown.render(notes_of(OLD, NEW))
    cut = markdown.render(notes_of(OLD, NEW), limit=len(whole))
    assert cut.count("####") == whole.count("####")
    assert "reproducers left out" in cut


@pytest.mark.parametrize("is_mended", [False, True])
@pytest.mark.parametrize(
    "render",
    [html.render, lambda n: MarkdownIt("js-default", {"html": True}).render(markdown.render(n))],
    ids=["html", "markdown"],
)
def test_text_stays_text(render, is_mended):
    failing = filled_with(AWKWARD, gated=False)
    sound = result(STORES, failing.results[0].case), result(SHAPE, choice="refused")
    runs = [replace(failing, results=sound), failing]
    notes = notes_of(*(reversed(runs) if is_mended else runs))
    assert notes.chosen
    assert notes.mended if is_mended else notes.broken
    page = Page(render(notes))
    assert_is_text(page.text)
    assert not {"img", "script"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links)


def test_the_command_writes_each_format_and_may_replace_it(varspec):
    for _ in range(2):
        done = varspec("diff old.json new.json --json d.json --markdown d.md --html d.html")
        assert done.exit_code == 1
    texts = [Path(name).read_text("utf-8") for name in ("d.json", "d.md", "d.html")]
    assert all(part in text for text in texts for part in [*SCRIPTS, "does not conform"])
    data = json.loads(texts[0])
    assert data["diff_version"] == 1
    assert len(data["changes"]) == len(gate.compare(OLD, NEW))


@pytest.mark.parametrize(
    "line",
    [
        "diff old.json new.json --json other.json",
        "diff old.json new.json --json new.json",
        "diff --json other.json new.json",
    ],
)
def test_no_saved_run_is_replaced(varspec, line):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert varspec(line).exit_code == 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("line", ["diff old.json absent.json", "diff old.json"])
def test_a_call_that_fails_leaves_no_earlier_notes(varspec, line):
    varspec("diff old.json new.json --markdown d.md")
    assert varspec(f"{line} --markdown d.md").exit_code == 2
    assert not Path("d.md").exists()


def test_notes_are_not_taken_for_a_run(varspec):
    varspec("diff old.json new.json --json d.json")
    assert "is not a varspec report" in varspec("report d.json").output
