"""JUnit, annotations, Markdown and the badge."""

import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from varspec.report import badge, gfm, junit, markdown
from varspec.report.annotations import MOST, annotations
from varspec.results import AdapterInfo, Change, ChangeKind, Known, Result, Run, Verdict

from .builders import (
    ACCEPT,
    FITS,
    STORES,
    TIES,
    clause,
    failure,
    finding,
    gate,
    large,
    news,
    report,
    result,
    unrelated,
)

STRICT = Run(started="2026-01-02T03:04:05Z", strict=True)
KNOWN = failure(STORES, "n=1", finding(known=Known(status="by-design", reason="documented")))
LOST = Change(kind=ChangeKind.LOST, message="write.data is gone")
FIXED = Change(kind=ChangeKind.FIXED, clause=STORES.id, case="default", message="no longer seen")

RUNS = {
    "pass": (report(result(STORES)), []),
    "must": (report(failure(STORES)), ["failure"]),
    "should": (report(failure(TIES)), ["skipped"]),
    "strict should": (report(failure(TIES), run=STRICT), ["failure"]),
    "crash on a should": (report(failure(TIES, verdict=Verdict.CRASH)), ["failure"]),
    "blocked should": (report(result(TIES, verdict=Verdict.BLOCKED)), ["skipped"]),
    "known": (report(KNOWN, gate=gate()), ["skipped"]),
    "new should": (report(failure(TIES), gate=gate(*news(failure(TIES)))), ["failure"]),
    "fixed": (report(result(STORES), gate=gate(FIXED)), ["failure"]),
    "lost": (report(result(STORES), gate=gate(LOST)), ["failure"]),
    "interrupted": (report(result(STORES), complete=False), ["error"]),
    "error": (report(result(STORES, verdict=Verdict.ERROR), complete=False), ["error", "error"]),
}


@pytest.mark.parametrize(("run", "tags"), RUNS.values(), ids=RUNS)
def test_junit_is_red_exactly_when_the_run_is(run, tags):
    suite = ElementTree.fromstring(junit.render(run)).find("testsuite")
    assert [element.tag for element in suite.findall("testcase/*")] == tags
    assert int(suite.get("tests")) == len(suite.findall("testcase"))
    assert int(suite.get("skipped")) == tags.count("skipped")
    assert bool(int(suite.get("failures")) + int(suite.get("errors"))) == bool(run.exit_status)


@pytest.mark.parametrize("run", [run for run, _ in RUNS.values()], ids=RUNS)
def test_there_is_an_error_annotation_exactly_when_the_run_is_red(run):
    assert any(line.startswith("::error ") for line in annotations(run)) == bool(run.exit_status)


def test_a_blocked_case_that_fails_the_run_is_a_failure_and_an_error(monkeypatch):
    monkeypatch.setattr(Result, "fails_run", lambda self, strict: self.verdict is Verdict.BLOCKED)
    run = report(result(STORES, verdict=Verdict.BLOCKED, reason="variable raises"), result(FITS))
    [failed] = ElementTree.fromstring(junit.render(run)).iter("failure")
    assert failed.get("message") == "blocked: variable raises"
    [line] = annotations(run)
    assert re.match(r"::error .*write\.stores.*variable raises", line)


def test_junit_of_a_large_red_run_fits_gitlab_and_keeps_every_verdict():
    found = finding(reproducer="x = 1 < 2\n" * 1600)
    results = [failure(law, f"n={n}", found) for law in (STORES, FITS) for n in range(900)]
    results.append(result(TIES, verdict=Verdict.ERROR, reason="long " * 2_100_000))
    document = junit.render(report(*results))
    assert len(document) < 10_000_000  # which is also libxml2's limit for one text
    cases = list(ElementTree.fromstring(document).iter("testcase"))
    assert [case[0].tag for case in cases] == ["failure"] * 1800 + ["error"]
    assert all("x = 1 < 2" in case[0].text for case in cases if case.get("name") == "n=0")


def test_junit_names_are_short_and_differ_between_cases_and_backends():
    cases = ["device=a b", "device=a  b", *(f"device={'x' * 300}{n}" for n in range(2))]
    names = [
        (case.get("classname"), case.get("name"))
        for backend in ("jax", "torch")
        for case in ElementTree.fromstring(
            junit.render(
                report(
                    *(failure(STORES, case) for case in cases),
                    adapter=AdapterInfo(name="keras", backend=backend),
                )
            )
        ).iter("testcase")
    ]
    assert len(set(names)) == 8
    assert max(len(name) for _, name in names) <= 255


def test_junit_explains_a_failure_and_a_known_finding():
    new = failure(FITS, "write=a")
    known, failed = ElementTree.fromstring(
        junit.render(report(KNOWN, new, gate=gate(*news(new))))
    ).iter("testcase")
    assert known[0].get("message").startswith("by-design: documented")
    assert (failed.get("classname"), failed.get("name")) == ("toy.write.fits", "write=a")
    assert all(part in failed[0].text for part in (FITS.text, "import toy", ACCEPT))


def test_annotations_fold_cases_and_say_what_github_would_drop():
    laws = tuple(clause(f"write.law-{n}") for n in range(14))
    lines = list(
        annotations(report(*(unrelated(c, f"n={n}") for c in laws for n in (1, 2)), clauses=laws))
    )
    assert len(lines) == MOST
    assert lines[0].startswith("::error title=varspec toy%3A MUST write.law-0::")
    assert "5 more::" in lines[-1]
    assert all(law.id in "".join(lines) for law in laws)


def test_markdown_of_a_run():
    text = markdown.render(report(failure(STORES), result(FITS)))
    page = MarkdownIt("js-default", {"html": True}).render(text)
    assert "1 of 2 MUST, 2 of 2 applicable" in page
    assert "<td>1/2</td>" in page
    assert "A write <em>stores</em> its <code>values</code>." in page
    assert '<code class="language-python">import toy' in page
    assert "Cut" not in text


def test_markdown_mentions_no_account_that_is_named_like_a_device():
    text = markdown.render(report(failure(STORES, "device=@numpy"), result(STORES, "device=gpu")))
    assert "@numpy" in text
    assert "@" not in re.sub(r"`[^`\n]*`", "", text)


def test_markdown_of_a_gate_has_what_changed_and_then_what_is_known():
    text = markdown.render(report(KNOWN, failure(TIES), gate=gate(*news(failure(TIES)), LOST)))
    assert all(part in text for part in ("New: SHOULD `move.ties`", LOST.message, ACCEPT))
    assert text.index(LOST.message) < text.index("New: ") < text.index("### Known breaches")
    assert "**By design: MUST** `write.stores`: documented" in text
    assert "`toy 1.2` does not conform" in text


def test_markdown_drops_reproducers_before_findings_and_says_so():
    laws = tuple(clause(f"write.law-{n}") for n in range(30))
    run = report(*(unrelated(law, reproducer="# é\n" * 900) for law in laws), clauses=laws)
    text = markdown.render(run)
    assert len(text.encode()) <= gfm.LIMIT
    assert text.count("### MUST") == len(laws)
    assert f"**Cut to fit:** {len(laws) - text.count('<details>')} reproducers left out" in text
    short = markdown.render(run, limit=2000)
    assert len(short.encode()) <= 2000
    assert f"{len(laws) - short.count('### MUST')} more items and 30 reproducers left out" in short


def test_markdown_of_several_runs():
    unfinished = report(result(STORES), name="other", complete=False)
    text = markdown.render_matrix([report(failure(STORES)), unfinished])
    assert "| `toy 1.2` | 0 of 1 (1 of 2 applicable) |" in text
    assert "| `other 1.2` | incomplete | incomplete |" in text
    assert "| `write.stores` | MUST | fail in 1/1 | pass |" in text
    short = markdown.render_matrix([large(n, 260, 130) for n in range(2)], limit=3000)
    assert len(short.encode()) <= 3000
    assert "Cut to fit" in short


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (report(result(STORES)), "1/1 MUST, 1/2 applicable"),
        (report(result(STORES), failure(FITS)), "1/2 MUST, 2/2 applicable"),
        (report(result(STORES), complete=False), "incomplete run"),
        (report(result(STORES), run=Run(started="", clauses=("write",))), "partial run"),
    ],
)
def test_a_badge(run, message):
    texts = ElementTree.fromstring(badge.render(run)).iter("{http://www.w3.org/2000/svg}text")
    assert [text.text for text in texts] == ["varspec 1.0", message]


def test_a_route_that_always_raises_fails_the_run_and_takes_the_green_from_the_badge():
    blocked = {"examples": 1, "reason": "no", "blocked": ("ordinary by array.second",)}
    refusing = report(result(STORES, **blocked), clauses=(STORES,))
    broken = report(result(STORES, **blocked, has_broken_route=True), clauses=(STORES,))
    assert (refusing.exit_status, broken.exit_status) == (0, 1)
    assert ["#1a7f37" in badge.render(run) for run in (refusing, broken)] == [True, False]
