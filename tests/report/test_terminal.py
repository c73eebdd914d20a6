import io

import pytest
from msgspec import structs
from rich.cells import cell_len
from rich.console import Console

from varspec.report.compliance import compliance
from varspec.report.terminal import describe_result, print_clause, print_summary
from varspec.results import Change, ChangeKind, Known, Level, Verdict

from .builders import (
    ACCEPT,
    FITS,
    SHAPE,
    STORES,
    TIES,
    clause,
    failure,
    finding,
    gate,
    news,
    report,
    result,
    summary,
    unrelated,
)

MIXED = report(
    result(STORES, "write=copy"),
    failure(STORES, "write=data", finding(example="a 0-d array")),
    result(FITS, verdict=Verdict.UNSUPPORTED),
    result(TIES),
)


def test_a_breach_that_only_a_substitute_shows_is_put_down_to_that_route():
    substituted = failure(STORES, "write=data", finding(kind="empty by read.second"))
    text = summary(report(result(STORES, "write=copy"), substituted))
    assert "1 of 2 cases, with the route read.second" in text


def test_a_summary():
    assert summary(MIXED).splitlines() == [
        "toy 1.2: specification 1.0, gate profile",
        "imported from /src/toy",
        "devices cpu; no cuda: no driver",
        "",
        "Chapter    MUST  SHOULD  CHOICE  Not judged",
        "1. Writes   0/1       -       -  1 unsupported",
        "2. Moves      -     1/1       -  1 not run",
        "",
        "MUST write.stores: it holds: values",
        '  "A write stores its `values`."',
        "  on       write=data; a 0-d array",
        "  expected 1",
        "  observed 2",
        "  covers   1 of 2 cases, with write=data",
        "",
        "import toy",
        "",
        "assert toy.holds('ordinary')",
        "",
        "4 cases: 2 pass, 1 fail, 1 unsupported in 1.5 s",
        "0 of 1 MUST, 1 of 2 applicable; 1 of 1 SHOULD, 1 of 1 applicable",
        compliance(MIXED).sentence,
        "FAILED: 1 clause breached (1 MUST)",
    ]


def test_many_causes_are_brief_and_point_to_their_reproducers():
    laws = tuple(clause(f"write.law-{n}") for n in range(20))
    text = summary(report(*(unrelated(c, f"n={n}") for c in laws for n in range(30)), clauses=laws))
    assert text.count("    expected 1; observed 2\n    30 of 30 cases\n") == len(laws)
    assert len(text.splitlines()) < 4 * len(laws)
    assert "import toy" not in text
    assert "--clause ID" in text


def test_many_breached_shoulds_are_only_named_unless_they_fail_the_run():
    laws = tuple(clause(f"write.law-{n}", level=Level.SHOULD) for n in range(7))
    lenient = report(failure(STORES), *map(unrelated, laws), clauses=(STORES, *laws))
    text = summary(lenient)
    assert f"SHOULD: 7 more causes in 7 cases of {', '.join(law.id for law in laws)}\n" in text
    assert text.count("expected 1") == 1
    strict = structs.replace(lenient, run=structs.replace(lenient.run, strict=True))
    assert summary(strict).count("expected 1") == 8
    assert summary(lenient, whole=True).count("expected 1") == 8


def test_a_brief_breach_gives_dtype_and_shape_only_where_they_differ():
    laws = tuple(clause(f"write.law-{n}") for n in range(4))
    seen = ["[2] (int8, shape (1,))", "[1] (int64, shape (1,))"] * 2
    results = (
        unrelated(law, expected="[1] (int8, shape (1,))", observed=observed)
        for law, observed in zip(laws, seen, strict=True)
    )
    text = summary(report(*results, clauses=laws))
    assert "expected [1]; observed [2]\n" in text
    assert "expected [1] (int8, shape (1,)); observed [1] (int64, shape (1,))\n" in text


def test_the_table_wraps_its_last_column_before_it_gives_up():
    laws = (STORES, FITS, clause("write.left-out"))
    run = report(result(STORES), result(FITS, verdict=Verdict.UNSUPPORTED), clauses=laws)
    lines = summary(run, force_terminal=True, color_system=None, width=47).splitlines()
    assert "Chapter    MUST  SHOULD  CHOICE  Not judged" in lines
    assert " " * 33 + "unsupported" in lines


def test_a_blocked_must_is_red_and_named():
    text = summary(report(result(STORES), result(FITS, verdict=Verdict.BLOCKED, reason="no way")))
    assert "blocked: no way  1 case of write.fits" in text
    assert "1 of 2 MUST, 2 of 2 applicable" in text
    assert "FAILED: no clause is breached, and 1 case could not be set up" in text


def test_a_breached_should_passes_and_says_why():
    last = summary(report(failure(TIES))).splitlines()[-1]
    assert last.startswith("PASSED: 1 clause breached (1 SHOULD)")
    assert "--strict" in last


def test_a_raw_breach_is_shown_as_a_should():
    text = summary(report(failure(FITS, level=Level.SHOULD)))
    assert "SHOULD write.fits: " in text
    assert "1 of 1 case (raw routes; elsewhere a MUST)" in text
    assert "PASSED: 1 clause breached (1 on raw routes)" in text


def test_a_run_of_one_choice_shows_the_answers():
    routes = {"a": "refused", "b": "refused", "c": "adopted"}
    text = summary(report(*(result(SHAPE, f"write={r}", choice=c) for r, c in routes.items())))
    assert "  refused  2 cases, with write=a|b\n  adopted  1 case, with write=c\n" in text


def test_an_incomplete_run_has_its_errors_and_no_score():
    errors = [result(FITS, f"n={n}", Verdict.ERROR, reason="toy.py:3: typo") for n in range(9)]
    text = summary(report(result(STORES), *errors, complete=False, incomplete_reason="9 errors"))
    assert "ERROR in 9 cases of write.fits\n  | toy.py:3: typo\n" in text
    assert text.endswith("INCOMPLETE: 9 errors\n")
    assert "the framework removed or changed" in text
    assert "the adapter has a mistake" in text
    assert "applicable" not in text


def test_a_red_gate_shows_what_changed_last_and_in_a_few_lines():
    old = finding("it is old: dtype", known=Known(status="bug", reason="known"))
    regressed = [failure(STORES, f"n={n}", finding(), old) for n in range(200)]
    changes = [change for change in news(*regressed) if "is old" not in change.signature]
    changes += [
        Change(kind=ChangeKind.BLOCKED, clause=FITS.id, case=f"n={n}", message="set-up failed")
        for n in range(200)
    ]
    text = summary(report(*regressed, failure(TIES, "default", old), gate=gate(*changes)))
    assert text.index("known MUST write.stores: known") < text.index("new MUST write.stores")
    assert "covers   200 of 200 cases" in text
    assert "blocked: set-up failed  200 cases of write.fits" in text
    assert text.count("import toy") == 1
    assert "it is old" not in text
    assert "201 cases of 2 clauses: write.stores (200), move.ties (1)" in text
    assert text.endswith(f"  {ACCEPT}\n")
    assert len(text.splitlines()) < 30


def test_a_regression_across_the_suite_hides_no_other_kind_of_change():
    laws = tuple(clause(f"write.law-{n}") for n in range(60))
    results = [unrelated(law) for law in laws]
    lost = [Change(kind=ChangeKind.LOST, message=f"route {n} is gone") for n in range(40)]
    choice = Change(kind=ChangeKind.CHOICE, clause=SHAPE.id, case="n=1", message="now adopted")
    text = summary(report(*results, clauses=laws, gate=gate(*news(*results), *lost, choice)))
    assert "choice: now adopted  move.shape [n=1]" in text
    assert "lost: 35 more" in text
    assert text.index("lost: route 0") < text.index("new MUST")
    assert all(law.id in text for law in laws)
    assert len(text.splitlines()) < 65


def test_a_broken_method_is_one_item_with_the_cases_that_it_blocks():
    raised = {"expected": "no exception", "observed": "OSError: the disk is full"}
    found = finding("the call succeeds: write raises OSError", **raised)
    failed = [failure(law, f"n={n}", found) for law in (STORES, SHAPE) for n in range(9)]
    blocked = [
        Change(kind=ChangeKind.BLOCKED, clause=TIES.id, case=f"n={n}", message=message)
        for n, message in enumerate(
            [f"set-up failed: write raised {found.observed}"] * 2 + ["newly blocked: no device"]
        )
    ]
    undecided = Change(kind=ChangeKind.CHOICE, clause=SHAPE.id, case="n=0", message="now none")
    text = summary(report(*failed, gate=gate(*news(*failed), *blocked, undecided)))
    assert f"new MUST write.stores: {found.summary}\n" in text
    assert "the call succeeds" not in text
    assert "covers   18 cases of 2 clauses: write.stores (9), move.shape (9)\n" in text
    assert "blocks   2 cases of move.ties\n" in text
    assert "blocked: no device  move.ties [n=2]\n" in text
    assert "FAILED: 2 changes in 21 cases against" in text


def test_a_case_that_fails_in_another_way_is_one_item_with_what_it_was():
    now = failure(STORES)
    [change] = news(now)
    change = structs.replace(change, kind=ChangeKind.CHANGED, before=("it was: shape [0-d]",))
    text = summary(report(now, gate=gate(change)))
    assert "changed MUST write.stores: it holds: values\n" in text
    assert 'before   1 case failed with "it was: shape"\n' in text


def test_one_fix_is_one_item_and_says_if_it_is_partial():
    fixed = {"kind": ChangeKind.FIXED, "case": "n=1", "message": "", "reason": "It leaks"}
    changes = gate(
        *(Change(clause=c.id, signature=f"{c.id}: a [b]", **fixed) for c in (FITS, TIES))
    )
    assert "fixed: It leaks  2 cases of write.fits, move.ties\n" in summary(report(gate=changes))
    left = failure(STORES, "default", finding(known=Known(status="bug", reason="It leaks")))
    assert "fixed: It leaks (other cases still fail)" in summary(report(left, gate=changes))
    cut = gate(Change(clause=FITS.id, signature="a [b]", **fixed | {"reason": "It holds [1, ..."}))
    assert "fixed: It holds [1, ...  write.fits" in summary(report(gate=cut))


def test_a_green_gate_gives_the_score_the_breaches_and_the_commit():
    known = failure(STORES, "default", finding(known=Known(status="bug", reason="It leaks")))
    run = report(known, result(FITS), gate=gate())
    run = structs.replace(run, adapter=structs.replace(run.adapter, commit="ab" * 20))
    text = summary(run)
    assert "known MUST write.stores: It leaks\n    1 of 1 case\n" in text
    assert "1 of 2 MUST, 2 of 2 applicable" in text
    assert "toy 1.2 at ababababab does not conform" in text


def test_wrapping_fills_the_first_line_and_loses_no_word():
    words = " ".join(f"w{n:02}" for n in range(40))
    known = failure(STORES, "default", finding(known=Known(status="bug", reason=words)))
    text = summary(report(known, gate=gate()), force_terminal=True, color_system=None, width=40)
    assert "known MUST write.stores: w00 w01 w02 w03\n  w04 " in text
    assert words in " ".join(text.split())


def test_a_green_gate_is_quiet_but_for_warnings():
    fixed = Change(
        kind=ChangeKind.FIXED, clause=FITS.id, signature="a: b [c]", message="", red=False
    )
    assert summary(report(failure(STORES), gate=gate())).endswith("no change against toy.toml\n")
    assert "fixed (warning): a: b  write.fits" in summary(report(result(FITS), gate=gate(fixed)))


def test_an_incomplete_run_is_not_offered_for_acceptance():
    changes = gate(*news(failure(STORES)))
    assert ACCEPT not in summary(report(failure(STORES), gate=changes, complete=False))


@pytest.mark.parametrize("width", [30, 40, 60])
def test_a_narrow_terminal_wraps_all_but_what_is_copied(width):
    script = "assert " + " and ".join(["toy.holds()"] * 12)
    long = report(failure(STORES, "write=" + "x" * 70, finding(reproducer=script)))
    lines = summary(long, force_terminal=True, color_system=None, width=width).splitlines()
    assert [line for line in lines if cell_len(line) > width] == [script]


def test_colour_is_for_terminals_and_yields_to_no_color(monkeypatch):
    terminal = {"force_terminal": True, "color_system": "standard"}
    for variable in ("NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(variable, raising=False)
    assert "\x1b" not in summary(MIXED)
    assert "31m" in summary(MIXED, **terminal)
    monkeypatch.setenv("NO_COLOR", "1")
    assert "31m" not in summary(MIXED, **terminal)


@pytest.mark.parametrize(
    ("encoding", "shown"), [("ascii", r"\xe9 \u53d8"), ("cp1252", r"é \u53d8")]
)
def test_a_stream_that_is_not_utf8(encoding, shown):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    found = finding(observed="é 变", reproducer="# é 变")
    print_summary(report(failure(STORES, "default", found)), Console(file=stream))
    assert stream.buffer.getvalue().decode(encoding).count(shown) == 2


def test_a_clause_with_its_options_and_links():
    console = Console(file=io.StringIO())
    print_clause(SHAPE, console)
    print_clause(clause("a.b", reason="See [this `bug`](https://example.org/1)."), console)
    assert "  - refused (reference): It raises.\n" in console.file.getvalue()
    assert "Why: See this `bug` <https://example.org/1>.\n" in console.file.getvalue()


def test_a_result_as_plain_text():
    both = failure(STORES, "n=1", finding(), finding("it fits: shape", size=2, observed="(3,)"))
    text = describe_result(both, STORES)
    assert text.startswith('write.stores (MUST): "A write stores its `values`."')
    assert "it fits: shape\n  on       n=1\n  expected 1\n  observed (3,)" in text
    assert text.count("import toy") == 1


def test_a_crash_without_a_finding_is_still_described():
    crash = result(STORES, verdict=Verdict.CRASH, reason="SIGSEGV")
    assert "SIGSEGV" in describe_result(crash, STORES)
    assert "SIGSEGV" in summary(report(crash))
