// The matrix is one stop of the Tab key, and the arrow keys move inside it.

const grid = $(".grid");
const STOPS = ".id, td:not([hidden]) > a";
let tabStop = null;

function moveTabStop(link) {
  if (tabStop) tabStop.tabIndex = -1;
  tabStop = link;
  if (link) link.tabIndex = 0;
}

function keepTabStop() {
  if (!tabStop || tabStop.closest("[hidden]")) moveTabStop($(".clause:not([hidden]) .id", grid));
}

function neighbour(link, key) {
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

function setUpGrid() {
  for (const link of $$("a", grid)) link.tabIndex = -1;
  grid.addEventListener("focusin", ({ target }) => target.matches(STOPS) && moveTabStop(target));
  grid.addEventListener("keydown", (event) => {
    const next = !event.altKey && !event.metaKey && neighbour(event.target, event.key);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
  // A table that fits scrolls with the page. One that is too wide needs a scroller of its own,
  // or its head and first column could not both stay in view.
  const scroller = grid.parentNode;
  const measure = () => scroller.classList.toggle("fits", grid.offsetWidth <= scroller.offsetWidth);
  const observer = new ResizeObserver(measure);
  observer.observe(grid);
  observer.observe(scroller);
  measure(); // now, because a link to a clause is about to scroll whichever of them scrolls
}
