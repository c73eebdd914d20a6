"""Markup, control characters and non-ASCII from a framework or a user, in every output."""

import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from varspec.report import badge, html, junit, markdown
from varspec.report.annotations import annotations
from varspec.report.outputs import write_output, write_reproducers
from varspec.report.reading import read_report
from varspec.report.terminal import describe_result

from .builders import AWKWARD, filled_with, summary

CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e\udc80\uffff]")
KEPT = ("</script><img src=x> [bold]b[/bold] [/no]", r"\x1b[31m\x00", "变量 é 🙂")


@pytest.fixture(params=[False, True], ids=["plain", "gated"])
def run(request):
    return filled_with(AWKWARD, gated=request.param)


def assert_is_text(text):
    assert not CONTROLS.search(text)
    assert all(part in text for part in KEPT)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_terminal(run):
    assert_is_text(summary(run))
    assert_is_text(describe_result(run.results[0], run.clauses[0]))


def test_no_line_of_a_log_is_a_workflow_command(run):
    assert not re.search(r"^\s*::", summary(run), re.M)


def test_junit(run):
    assert_is_text("".join(ElementTree.fromstring(junit.render(run)).itertext()))


def test_annotations(run):
    lines = list(annotations(run))
    assert all(re.fullmatch(r"::(error|warning) title=[^:,\n]*::[^\n]*", line) for line in lines)
    assert_is_text("".join(lines))
    assert "100%250A" in lines[0]


@pytest.mark.parametrize("render", [markdown.render, lambda r: markdown.render_matrix([r, r])])
def test_markdown(run, render):
    page = Page(MarkdownIt("js-default", {"html": True}).render(render(run)))
    assert_is_text(page.text)
    assert "img" not in page.tags
    assert not page.links
    assert "h1" not in page.tags


def test_html(run):
    page, harmless = Page(html.render(run)), Page(html.render(filled_with("x", gated=run.complete)))
    assert_is_text(page.text)
    assert page.tags.count("script") == harmless.tags.count("script")
    assert "img" not in page.tags
    assert all(link.startswith("#") for link in page.links)


def test_badge(run):
    assert_is_text("".join(ElementTree.fromstring(badge.render(run)).itertext()))


def test_json_keeps_all_that_utf8_can(run, tmp_path):
    write_output("json", run, tmp_path / "run.json")
    kept = AWKWARD.replace("\udc80", r"\udc80")
    assert json.loads((tmp_path / "run.json").read_bytes())["adapter"]["name"] == kept
    assert read_report(tmp_path / "run.json").results[0].findings[0].observed == kept


def test_file_names(run, tmp_path):
    write_reproducers(run, tmp_path)
    names = [path.name for path in tmp_path.rglob("*.py")]
    assert names
    assert all(re.fullmatch(r"[a-z0-9-]{1,120}\.py", name) for name in names)
