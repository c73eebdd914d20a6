"""The HTML page, driven in headless Chromium."""

import shutil

import pytest
from msgspec.structs import replace

from varspec.clauses import all_clauses
from varspec.report import html
from varspec.results import Change, ChangeKind, Known, Level, Verdict

from .builders import (
    AWKWARD,
    FITS,
    SHAPE,
    STORES,
    TIES,
    failure,
    filled_with,
    finding,
    gate,
    large,
    news,
    report,
    result,
)

pytestmark = pytest.mark.browser
playwright = pytest.importorskip("playwright.sync_api", reason="needs `pip install playwright`")
expect = playwright.expect

DESK, PHONE = {"width": 1000, "height": 700}, {"width": 360, "height": 700}
COMMIT = "31424cda71" + "0" * 30
BUG = Known(status="bug", reason="A write by `a` is lost", link="https://example.org/1")
DESIGN = Known(status="by-design", reason="It is documented")
GOOD = report(
    result(STORES), result(FITS), result(TIES), result(SHAPE, choice="refused"), name="good"
)
TOY = report(
    failure(STORES, "write=a", finding(observed="a NaN", known=BUG)),
    failure(STORES, "write=b", finding(kind="large", size=5, observed="garbage", known=BUG)),
    result(STORES, "write=c"),
    failure(FITS, "write=a", finding("it fits: shape", "empty", known=BUG)),
    failure(TIES, "default", finding("it is tied: identity", known=DESIGN)),
    result(SHAPE, choice="adopted"),
)
CUT = report(
    result(FITS, verdict=Verdict.ERROR, reason="a typo", level=Level.MUST),
    result(TIES, verdict=Verdict.UNSUPPORTED, reason="the adapter has no move"),
    name="cut",
    complete=False,
    incomplete_reason="interrupted",
)
RUNS = (GOOD, replace(TOY, adapter=replace(TOY.adapter, commit=COMMIT)), CUT)
RELEASES = tuple(
    report(stores, result(FITS), result(SHAPE, choice=choice), version=version)
    for version, stores, choice in [
        ("0.10", failure(STORES), "refused"),
        ("0.11", result(STORES), "adopted"),
        ("0.9", result(STORES), "refused"),
    ]
)


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if (program := next(found, None)) is None:
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def tab(browser):
    """One for all tests, since a new one costs more than most of them."""
    permissions = ["clipboard-read", "clipboard-write"]
    return browser.new_context(offline=True, permissions=permissions).new_page()


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a page offline. An error in its script, or a request for anything else, fails."""
    path, problems = tmp_path / "page.html", []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda said: said.type == "error" and problems.append(said.text),
        "request": lambda r: r.url.startswith(path.as_uri()) or problems.append(r.url),
    }

    def visit(address="", runs=RUNS, size=DESK, scheme="light"):
        path.write_text(html.render(*runs), "utf-8")
        tab.set_viewport_size(size)
        tab.emulate_media(color_scheme=scheme)
        tab.goto(path.as_uri() + address)
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not problems


def expect_rows(page, *clauses):
    expect(page.locator(".clause:visible .id")).to_have_text([clause.id for clause in clauses])


def expect_view(page, label):
    expect(page.locator(".views [aria-current]")).to_have_text(label)
    expect(page.locator("main > section:visible")).to_have_attribute("aria-label", label)


def expect_no_sideways_scroll(page):
    boxes = page.locator("html, dialog")
    assert boxes.evaluate_all("all => all.every((e) => e.scrollWidth <= e.clientWidth)")


def address(page):
    return page.evaluate("location.hash")


def follow(page, new_address):
    page.evaluate("(address) => { location.hash = address }", new_address)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_scores_and_cells_need_no_script(browser):
    page = browser.new_page(java_script_enabled=False, offline=True)
    page.set_content(html.render(*RUNS))
    good, toy, cut = page.locator(".board tbody tr").all_inner_texts()
    assert "Conforms to specification 1.0" in good
    assert all(part in toy for part in ("1.2 31424cda71", "0 of 2", "Does not conform", "cpu"))
    assert all(part in cut for part in ("no score", "Not shown to conform", "interrupted"))
    cells = page.locator(".clause:visible td").all_text_contents()
    assert cells[:3] == ["pass", "fail in 2/3, known", "not run"]
    page.close()


def test_search_and_filters(visit):
    page = visit()
    page.keyboard.press("/")
    page.keyboard.type("VALUES write")
    expect_rows(page, STORES)
    page.get_by_label("Level").select_option("SHOULD")
    expect_rows(page)
    page.get_by_role("button", name="Clear the filters").click()
    page.get_by_label("Only failures").check()
    expect_rows(page, STORES, FITS, TIES)
    follow(page, "#matrix?differences=on&hide=toy")
    expect_rows(page)


def test_the_address_holds_the_whole_state_and_back_undoes_one_step(visit):
    page = visit("#matrix", size=PHONE)
    dialog = page.get_by_role("dialog")
    page.get_by_label("Search clauses").press_sequentially("write")
    page.get_by_label("Only failures").check()
    page.get_by_text("Frameworks shown").click()
    page.get_by_role("checkbox", name="cut").uncheck()
    page.locator(".clause .fail").first.click()
    dialog.get_by_role("combobox").select_option(index=1)
    filters = "?q=write&failures=on&columns=open&hide=cut"
    assert address(page) == f"#write.stores/toy{filters}&cell.finding1=2"

    page.reload()
    expect(dialog).to_contain_text("garbage")
    expect_no_sideways_scroll(page)
    page.keyboard.press("Escape")
    expect(page.locator(".clause .fail").first).to_be_focused()
    expect_rows(page, STORES, FITS)
    expect(page.locator("#grid thead b:visible")).to_have_text(["good", "toy"])
    assert address(page) == f"#matrix{filters}"

    for is_undone in (
        lambda: expect(dialog).to_contain_text("garbage"),
        lambda: expect(dialog).to_contain_text("a NaN"),
        lambda: expect(dialog).to_be_hidden(),
        lambda: expect(page.get_by_role("checkbox", name="cut")).to_be_checked(),
        lambda: expect(page.get_by_role("checkbox", name="cut")).to_be_hidden(),
        lambda: expect(page.get_by_label("Only failures")).not_to_be_checked(),
        lambda: expect(page.get_by_label("Search clauses")).to_have_value(""),
    ):
        page.go_back()
        is_undone()
    assert address(page) == "#matrix"


def test_links_and_tabs_keep_the_filters(visit):
    page = visit("#matrix?level=MUST")
    cell = page.locator(".clause .fail").first
    cell.hover()
    expect(cell).to_have_attribute("href", "#write.stores/toy?level=MUST")
    page.get_by_role("link", name="Scores").click()
    page.get_by_role("link", name="Matrix").click()
    expect_rows(page, STORES, FITS)
    follow(page, "#move.shape?level=MUST")
    expect_rows(page, STORES, FITS, SHAPE)
    expect(page.locator(".linked .id")).to_be_focused()


@pytest.mark.parametrize("size", [DESK, PHONE], ids=["page scrolls", "table scrolls"])
def test_a_page_opens_at_the_linked_clause_and_a_reload_keeps_its_place(visit, size):
    page = visit("#c8.law-100", [large(n, 130, 13) for n in range(3)], size)
    expect(page.locator(".linked .id")).to_be_in_viewport()
    head = page.locator("#grid thead th").first.bounding_box()
    assert page.locator(".linked").bounding_box()["y"] >= head["y"] + head["height"]
    expect_no_sideways_scroll(page)

    follow(page, "#matrix")
    far = page.locator("[id='c4.law-50'] td").last
    far.scroll_into_view_if_needed()
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.reload()
    expect(far).to_be_in_viewport()


def test_the_addresses_of_the_first_release_still_open(visit):
    page = visit("#write.stores", [*RUNS, replace(TOY, adapter=replace(TOY.adapter, backend="b"))])
    expect(page.locator(".linked .id")).to_have_text(STORES.id)
    follow(page, "#write.stores/good")
    expect(page.get_by_role("dialog")).to_contain_text("good 1.2")
    follow(page, "#matrix?q=stores&level=MUST&failures=on")
    expect_rows(page, STORES)
    follow(page, "#portability/toy/good")
    expect(page.locator(".lede")).to_contain_text("from toy to good")


def test_a_stale_address_gives_the_first_view_and_says_so(visit):
    page = visit("#%")
    for stale in (
        *("#no.such/toy", "#write.stores/no", "#portability/no", "#framework/toy/good"),
        *("#history", "#constructor", "#framework/toy?cell=no", "#scores?cell=write.stores/no"),
    ):
        expect_view(page, "Scores")
        expect(page.locator(".stale")).to_be_visible()
        follow(page, "#matrix?level=no&hide=no&theme=no&legend=no&cell.finding1=-9")
        expect(page.locator(".stale")).to_be_hidden()
        follow(page, stale)
    expect_view(page, "Scores")


def test_the_legend_explains_each_mark_above_the_matrix(visit):
    page = visit("#matrix", size=PHONE)
    kinds = "all => [...new Set(all.map((mark) => mark.className))].sort()"
    explained = page.locator(".legend .mark:visible").evaluate_all(kinds)
    assert explained == page.locator("#grid .mark").evaluate_all(kinds)
    page.get_by_text("How to read the cells").press("Enter")
    page.wait_for_url("**#matrix?legend=shut")


def test_the_keyboard_reaches_a_cell_and_comes_back(visit):
    page = visit("#matrix")
    page.get_by_text("How to read the cells").focus()
    press(page, "Tab", "ArrowDown", "ArrowDown", "End", "Enter")
    expect(page.get_by_role("dialog")).to_contain_text("the adapter has no move")
    press(page, "Escape")
    expect(page.locator("[id='move.ties'] .unsupported")).to_be_focused()
    press(page, "ArrowLeft", "Enter")
    expect(page.get_by_role("dialog")).to_contain_text("by-design: It is documented.")


def test_a_framework_has_its_bugs_by_cause_and_then_its_choices(visit):
    page = visit(size=PHONE)
    page.get_by_role("link", name="toy").press("Enter")
    expect(page.locator(".profile:visible h2")).to_be_focused()
    for part in ("toy 1.2 at 31424cda71 does not conform", "0 of 2 MUST", COMMIT):
        expect(page.locator(".profile:visible")).to_contain_text(part)
    expect(page.locator(".group h3")).to_have_text(["Bugs 1", "By design 1", "Choices 1"])
    bug = page.locator(".bugs .cause")
    expect(bug.locator("summary")).to_contain_text("A write by a is lost")
    expect(bug.locator("summary")).to_contain_text("write.stores and 1 other clause, in 3 cases")
    expect(bug.get_by_role("link", name=BUG.link)).to_have_attribute("href", BUG.link)
    expect(page.locator(".choices")).to_contain_text("It takes the shape.")
    bug.get_by_role("button", name="Copy").press("Enter")
    expect(bug).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == finding().reproducer

    page.locator(".designs > summary").press("Enter")
    page.locator(".designs .cause summary").press("Enter")
    page.wait_for_url("**#framework/toy?designs=open&cause-*=open")
    shared = page.url
    page.goto("about:blank")
    page.goto(shared)
    expect(page.locator(".designs pre")).to_be_in_viewport()
    expect_no_sideways_scroll(page)


def test_one_run_opens_at_what_is_new_against_its_baseline(visit):
    new = failure(TIES, "move=b", finding("it moves: device"))
    lost = Change(kind=ChangeKind.LOST, message="the route write.data is gone")
    page = visit(runs=[report(*TOY.results[:3], new, gate=gate(*news(new), lost))])
    expect_view(page, "Findings")
    expect(page.locator(".profile")).to_contain_text("Gate failed")
    expect(page.locator(".framework .notice")).to_contain_text(lost.message)
    expect(page.locator(".cause[open]")).to_contain_text("move=b")
    expect(page.locator(".news .cause, .bugs .cause")).to_have_count(2)


def test_portability_says_what_changes_and_keeps_its_place_under_the_evidence(visit):
    page = visit("#portability/toy/good", size=PHONE)
    expect(page.locator(".lede")).to_contain_text("other behaviour in 4 of the 4 situations")
    titles = page.locator(".group h3")
    expect(titles).to_have_text(
        ["good refuses what toy allows 1", "Holds in good, but not in toy 3"]
    )
    sides = page.locator(".refused .side")
    expect(sides).to_contain_text(["It takes the shape.", "It raises."])
    expect_no_sideways_scroll(page)
    for side, run in enumerate(("toy", "good")):
        sides.nth(side).get_by_role("link", name="Evidence").press("Enter")
        expect(page.locator("dialog h3")).to_contain_text(run)
        assert address(page) == f"#portability/toy/good?cell=move.shape/{run}"
        page.reload()
        expect(page.get_by_role("dialog")).to_be_visible()
        press(page, "Escape")
        expect(sides.nth(side).get_by_role("link")).to_be_focused()

    page.get_by_role("button", name="Swap").click()
    expect(page.locator(".lost .side").nth(1)).to_contain_text("A write by a is lost")
    page.locator(".portability select").last.select_option("cut")
    expect(page.locator(".portability")).to_contain_text("The run of cut is incomplete")
    expect(titles).to_have_text(["Only one of them answered 1"])
    page.go_back()
    expect(page.locator(".lede")).to_contain_text("from good to toy")


def test_a_partial_run_shows_what_did_not_run(visit):
    musts = [clause for clause in all_clauses().values() if clause.level is Level.MUST]
    musts = [clause for clause in musts if clause.since == GOOD.spec_version]
    run = replace(GOOD.run, clauses=(musts[0].id,))
    part = report(result(musts[0]), name="part", clauses=(musts[0],), run=run)
    page = visit(runs=[GOOD, part], size=PHONE)
    row = page.locator("tr[data-run=part]")
    for words in (f"{len(musts) - 1} not run", f"only the clauses “{musts[0].id}”", "Not shown"):
        expect(row).to_contain_text(words)
    held, unrun = (box.bounding_box()["width"] for box in row.locator(".must i").all())
    assert held < unrun / 10
    follow(page, "#matrix")
    expect(page.locator("#grid thead th:has(.flag)")).to_contain_text("part 1.2 partial")


def test_releases_open_at_their_history(visit):
    page = visit(runs=RELEASES, size=PHONE)
    expect_view(page, "History")
    expect(page.locator(".releases tbody th")).to_have_text(["0.9", "0.10", "0.11"])
    expect(page.locator(".releases .verdict b")).to_have_text(
        ["Conforms", "Does not conform", "Conforms"]
    )
    tallies = ["1 broken", "1 mended", "1 chosen differently"]
    expect(page.locator(".releases .turn")).to_have_text(tallies)
    expect_rows(page, STORES, SHAPE)
    turns = ["broken in 0.10", "mended in 0.11", "chosen differently in 0.11"]
    expect(page.locator(".clause .turn")).to_have_text(turns)
    expect_no_sideways_scroll(page)
    page.get_by_label("Show unchanged clauses").press("Space")
    expect_rows(page, STORES, FITS, SHAPE)
    press(page, "Tab", "Tab", "ArrowRight", "ArrowRight", "Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Since 0.9: broken in 1 case.")
    assert address(page) == "#history?all=on&cell=write.stores/toy-0.10"


def test_the_theme_follows_the_system_until_it_is_chosen(visit):
    page = visit(scheme="dark")
    expect(page.locator("body")).not_to_have_css("background-color", "rgb(255, 255, 255)")
    page.get_by_role("button", name="Dark theme").click()
    page.get_by_role("link", name="Matrix").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_text_stays_text_in_what_a_script_builds(visit):
    run = filled_with(AWKWARD, gated=True)
    page = visit("#matrix", [run, replace(run, adapter=replace(run.adapter, commit=COMMIT))])
    page.locator(".clause .fail").first.click()
    expect(page.locator("dialog dl")).to_contain_text("</script><img src=x>")
    expect(page.locator("dialog pre")).to_contain_text(r"\x1b[31m")
    press(page, "Escape")
    for view in ("Findings", "Portability", "History"):
        page.get_by_role("link", name=view, exact=True).click()
        expect_view(page, view)
        expect(page.locator("main > section:visible")).to_contain_text("变量 é 🙂")
    assert page.locator("img, a:not([href^='#'])").count() == 0
