// Each clause across the releases of one framework. history.py found where it changed.

const historyOf = (run) => $$(".releases").find((table) => $$("[data-run]", table).some((row) => row.dataset.run === run.slug));

function showHistory([run]) {
  const table = historyOf(run);
  const releases = $$("[data-run]", table).map((row) => runCalled(row.dataset.run));
  const { all } = $(".history .filters:not(.pickers)").elements;
  showPickers("history", [releases[0].slug]);
  $(".history h2").textContent = `${table.dataset.name}, from release to release`;
  for (const other of $$(".releases")) other.hidden = other !== table;
  $(".history").style.setProperty("--runs", releases.length);
  fill($(".history .scroller"), releases, () => [historyGrid(releases)]);
  all.checked = state.query.has("all");
  all.oninput = () => go(withQuery({ all: all.checked && "on" }));
  const rows = $$(".history .clause");
  const changed = rows.filter((row) => $("[data-turn]", row));
  for (const row of rows) row.hidden = !all.checked && !changed.includes(row);
  $(".history .nothing").hidden = tidyGrid($(".history .grid")) > 0;
  $(".history output").value = `${changed.length} of ${count(rows.length, "clause")} changed`;
}

function historyGrid(releases) {
  const heads = releases.map((run) => element("th", { scope: "col" }, element("b", {}, run.release), $(".flag", run.head)?.cloneNode(true)));
  const tested = clauses.filter((clause) => releases.some((run) => kindOf(clause, run) !== "not-run"));
  const chapters = [...new Set(tested.map((clause) => clause.chapter))].map((title) => {
    const head = element("th", { scope: "rowgroup", colSpan: releases.length + 1 }, element("h3", {}, title));
    const rows = tested.filter((clause) => clause.chapter === title).map((clause) => historyRow(clause, releases));
    return element("tbody", {}, element("tr", { className: "chapter" }, head), rows);
  });
  const head = element("thead", {}, element("tr", {}, element("th", { scope: "col" }, "Clause"), heads));
  const grid = element("table", { className: "grid" }, head, chapters);
  setUpGrid(grid);
  return grid;
}

function historyRow(clause, releases) {
  const head = clause.row.cells[0].cloneNode(true);
  const marks = releases.map((run) => clause.marks[run.index].cloneNode(true));
  const turns = releases.map((run, place) => {
    const { turn } = marks[place].dataset;
    return turn && element("span", { className: "turn", data: { turn } }, `${turn} in ${run.release}`);
  });
  head.append(element("p", { className: "turns" }, turns));
  return element("tr", { className: "clause" }, head, marks.map((mark) => element("td", {}, mark)));
}
