// A table of clauses by runs is one stop of the Tab key, and the arrow keys move inside it.

const STOPS = ".id, td:not([hidden]) > a";

function moveTabStop(grid, link) {
  for (const stop of $$("a[tabindex='0']", grid)) stop.tabIndex = -1;
  if (link) link.tabIndex = 0;
}

/** After rows were hidden: hides empty chapters, keeps a tab stop, and counts the rows that show. */
function tidyGrid(grid) {
  for (const chapter of grid.tBodies) chapter.hidden = !$(".clause:not([hidden])", chapter);
  const stop = $("a[tabindex='0']", grid);
  if (!stop || stop.closest("tr[hidden], td[hidden]")) moveTabStop(grid, $(".clause:not([hidden]) .id", grid));
  return $$(".clause:not([hidden])", grid).length;
}

function neighbour(grid, link, key) {
  const rows = $$(".clause:not([hidden])", grid);
  const row = link.closest("tr");
  const links = $$(STOPS, row);
  const [y, x] = [rows.indexOf(row), links.indexOf(link)];
  const [toY, toX] = {
    ArrowUp: [y - 1, x],
    ArrowDown: [y + 1, x],
    ArrowLeft: [y, x - 1],
    ArrowRight: [y, x + 1],
    Home: [y, 0],
    End: [y, links.length - 1],
  }[key] ?? [];
  return rows[toY] && $$(STOPS, rows[toY])[toX];
}

function setUpGrid(grid) {
  for (const link of $$("tbody a", grid)) link.tabIndex = -1;
  grid.addEventListener("focusin", ({ target }) => target.matches(STOPS) && moveTabStop(grid, target));
  grid.addEventListener("keydown", (event) => {
    const next = !event.altKey && !event.metaKey && neighbour(grid, event.target, event.key);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
}

/**
 * A table that fits scrolls with the page. One that is too wide needs a scroller of its own, or its
 * head and first column could not both stay in view.
 */
function fitGrids() {
  for (const scroller of $$("section:not([hidden]) .scroller")) {
    scroller.classList.toggle("fits", scroller.firstElementChild.offsetWidth <= scroller.offsetWidth);
  }
}

addEventListener("resize", fitGrids);
