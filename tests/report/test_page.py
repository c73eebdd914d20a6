"""The HTML page, driven in headless Chromium."""

import shutil

import pytest

from varspec.report import html
from varspec.results import Known, Level, Verdict

from .builders import (
    AWKWARD,
    FITS,
    SHAPE,
    STORES,
    TIES,
    failure,
    filled_with,
    finding,
    large,
    report,
    result,
)

pytestmark = pytest.mark.browser
playwright = pytest.importorskip("playwright.sync_api", reason="needs `pip install playwright`")
expect = playwright.expect

KNOWN = Known(status="by-design", reason="It is documented.", link="https://example.org/docs")
RUNS = (
    report(
        result(STORES), result(FITS), result(TIES), result(SHAPE, choice="refused"), name="good"
    ),
    report(
        failure(STORES, "write=a", finding(observed="a NaN", known=KNOWN)),
        failure(STORES, "write=b", finding(kind="large", size=5, observed="garbage")),
        result(STORES, "write=c"),
        result(FITS),
        result(TIES, verdict=Verdict.UNSUPPORTED, reason="the adapter has no move"),
        result(SHAPE, "write=a", choice="adopted"),
        result(SHAPE, "write=b", choice="refused"),
    ),
    report(
        result(FITS, verdict=Verdict.ERROR, reason="a typo", level=Level.MUST),
        name="cut",
        complete=False,
        incomplete_reason="interrupted",
    ),
)


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if (program := next(found, None)) is None:
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page offline. An error in its script, or a request for anything else, fails."""
    contexts, problems = [], []
    path = tmp_path / "page.html"

    def visit(address="", runs=RUNS, **options):
        path.write_text(html.render(*runs), "utf-8")
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda said: said.type == "error" and problems.append(said.text))
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or problems.append(r.url))
        page.goto(path.as_uri() + address)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not problems


def expect_rows(page, *clauses):
    expect(page.locator(".clause:visible .id")).to_have_text([clause.id for clause in clauses])


def test_scores_and_cells_need_no_script(visit):
    page = visit(java_script_enabled=False)
    _, toy, cut = page.locator(".board tbody tr").all_inner_texts()
    assert all(part in toy for part in ("1 of 2", "2 of 2 applicable", "cpu", "2026-01-02", "gate"))
    assert "Incomplete run" in cut
    assert "applicable" not in cut
    words = page.locator(".clause td span").all_inner_texts()
    assert words[:6] == ["pass", "fail", "not run", "pass", "pass", "error"]


def test_search_and_filters(visit):
    page = visit()
    page.keyboard.press("/")
    page.keyboard.type("VALUES write")
    expect_rows(page, STORES)
    page.get_by_label("Level").select_option("SHOULD")
    expect_rows(page)
    page.get_by_role("button", name="Clear the filters").click()
    page.get_by_label("Only failures").check()
    expect_rows(page, STORES, FITS)
    page.get_by_label("Only failures").uncheck()
    page.get_by_label("Only differences").check()
    expect_rows(page, STORES, SHAPE)


def test_filters_judge_the_chosen_frameworks_and_survive_in_the_address(visit):
    page = visit("#matrix?failures=on")
    page.get_by_role("checkbox", name="cut").uncheck()
    page.reload()
    expect_rows(page, STORES)
    expect(page.locator(".grid thead b:visible")).to_have_text(["good", "toy"])


def test_a_link_to_a_clause_overrides_the_filters(visit):
    page = visit("#matrix?level=MUST", viewport={"width": 800, "height": 400})
    page.evaluate("location.hash = 'move.shape'")
    expect(page.locator(".linked .id")).to_have_text(SHAPE.id)
    expect(page.locator(".linked")).to_be_in_viewport()


@pytest.mark.parametrize("runs", [2, 16], ids=["page scrolls", "table scrolls"])
def test_a_page_opens_at_the_linked_clause(visit, runs):
    page = visit("#c8.law-100", [large(n, 130, 13) for n in range(runs)])
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    expect(page.locator(".linked .id")).to_be_in_viewport()
    head = page.locator(".grid thead th").first.bounding_box()
    assert page.locator(".linked").bounding_box()["y"] >= head["y"] + head["height"]


@pytest.mark.parametrize("address", ["#%", "#no.such/toy", "#write.stores/no", "#portability/no"])
def test_a_stale_link_still_shows_a_page(visit, address):
    expect(visit(address).locator(".clause, .group").locator("visible=true").first).to_be_visible()


def test_a_cell_opens_the_evidence_and_its_reproducer_is_copied(visit):
    page = visit("#write.stores/toy", permissions=["clipboard-read", "clipboard-write"])
    dialog = page.get_by_role("dialog")
    for part in ("A write stores its values.", "a NaN", "by-design: It is documented.", "3 cases"):
        expect(dialog).to_contain_text(part)
    expect(dialog.get_by_role("link", name=KNOWN.link)).to_have_attribute("href", KNOWN.link)
    dialog.get_by_role("combobox").select_option(index=1)
    expect(dialog).to_contain_text("garbage")
    dialog.get_by_role("button", name="Copy").click()
    expect(dialog).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == finding(kind="large").reproducer


def test_the_keyboard_reaches_a_cell_and_comes_back(visit):
    page = visit()
    page.get_by_text("How to read the cells").focus()
    for key in ("Tab", "ArrowDown", "ArrowDown", "End", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text("the adapter has no move")
    for _ in range(2):  # the address must be reset, or the same cell would not open again
        page.keyboard.press("Escape")
        page.wait_for_url("**#matrix")
        expect(page.locator("[href='#move.ties/toy']").first).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_portability(visit):
    page = visit()
    page.get_by_role("link", name="Portability").click()
    good, toy = page.locator(".changes .answer").nth(0), page.locator(".changes .answer").nth(1)
    expect(good).to_contain_text("refused: It raises.")
    expect(toy).to_contain_text("adopted: It takes the shape.1 of 2 cases, with write=a")
    page.get_by_role("button", name="Swap").click()
    expect(good).to_contain_text("adopted")
    page.locator("[name=to]").select_option("cut")
    expect(page.locator(".answers")).to_contain_text("The run of cut is incomplete")
    expect(page.locator(".group h2")).to_have_text(["Cannot be compared (1)"])


def test_the_theme_follows_the_system_until_it_is_chosen(visit):
    page = visit(color_scheme="dark")
    expect(page.locator("body")).not_to_have_css("background-color", "rgb(255, 255, 255)")
    page.get_by_role("button", name="Dark theme").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_on_a_phone_only_the_matrix_scrolls_sideways(visit):
    runs = [large(n, 130, 13) for n in range(16)]
    page = visit(runs=runs, viewport={"width": 360, "height": 700})
    page.get_by_role("link", name="Skip to the matrix").click()
    expect(page.get_by_label("Search clauses")).to_be_in_viewport()
    page.locator(".clause td a").nth(15).click()
    expect(page.get_by_role("button", name="Copy")).to_be_visible()
    for selector in ("html", "dialog"):
        assert page.locator(selector).evaluate("e => e.scrollWidth <= e.clientWidth")
    page.keyboard.press("Escape")
    expect(page.locator(".clause .id").first).to_be_in_viewport()


def test_text_stays_text_in_what_a_script_builds(visit):
    page = visit(runs=[filled_with(AWKWARD, gated=True)] * 2)
    page.locator(".clause .fail").first.click()
    expect(page.locator("dialog dl")).to_contain_text("</script><img src=x>")
    expect(page.locator("dialog pre")).to_contain_text(r"\x1b[31m")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Portability").click()
    expect(page.locator(".answers")).to_contain_text("变量 é 🙂")
    assert page.locator("img, a:not([href^='#'])").count() == 0
