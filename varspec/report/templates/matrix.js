// Which rows and columns of the matrix show.

const filters = $(".matrix .filters");
const toggles = $$(".columns input");

function showMatrix() {
  const { query } = state;
  const { q, level, failures, differences } = filters.elements;
  q.value = query.get("q") ?? "";
  level.value = query.get("level") ?? "";
  level.selectedIndex = Math.max(level.selectedIndex, 0);
  failures.checked = query.has("failures");
  differences.checked = query.has("differences") && runs.length > 1;
  const hidden = (query.get("hide") ?? "").split(" ");
  for (const toggle of toggles) toggle.checked = !hidden.includes(toggle.value);
  const columns = runs.filter((run) => toggles[run.index]?.checked ?? true);
  showColumns(columns);
  showRows(columns);
}

function showColumns(columns) {
  for (const run of runs.filter((run) => run.head.hidden === columns.includes(run))) {
    run.head.hidden = !run.head.hidden;
    for (const clause of clauses) clause.marks[run.index].parentNode.hidden = run.head.hidden;
  }
  $(".matrix").style.setProperty("--runs", columns.length);
  for (const chapter of $$("#grid .chapter th")) chapter.colSpan = columns.length + 1;
  $(".columns summary span")?.replaceChildren(`${columns.length} of ${runs.length}`);
}

function showRows(columns) {
  for (const clause of clauses) {
    const isLinked = clause === state.clause;
    clause.row.classList.toggle("linked", isLinked);
    clause.row.hidden = !isLinked && !matches(clause, columns);
  }
  const number = tidyGrid($("#grid"));
  $("output", filters).value = `${number} of ${count(clauses.length, "clause")}`;
  $(".matrix .nothing").hidden = number > 0;
}

function matches(clause, columns) {
  const { q, level, failures, differences } = filters.elements;
  const kinds = columns.map((run) => kindOf(clause, run));
  clause.words ??= `${clause.chapter} ${clause.row.cells[0].textContent}`.toLowerCase();
  return (
    q.value.toLowerCase().split(/\s+/).every((word) => clause.words.includes(word)) &&
    (!level.value || level.value === clause.level) &&
    (!failures.checked || kinds.some((kind) => [...BREACHED, "error"].includes(kind))) &&
    (!differences.checked || new Set(columns.map((run) => answerOf(clause, run)).filter(Boolean)).size > 1)
  );
}

function withFilters() {
  const { q, level, failures, differences } = filters.elements;
  const values = {
    q: q.value,
    level: level.value,
    failures: failures.checked && "on",
    differences: differences.checked && "on",
    hide: toggles.filter((toggle) => !toggle.checked).map((toggle) => toggle.value).join(" "),
  };
  return { ...withQuery(values), clause: undefined };
}

function setUpMatrix() {
  for (const clause of clauses) {
    for (const run of runs) clause.marks[run.index].href = cellAddress(clause, run);
  }
  setUpGrid($("#grid"));
  const { q } = filters.elements;
  let typed; // the state that the last keystroke led to: a whole search is one step for Back
  filters.oninput = ({ target }) => {
    go(withFilters(), { amend: target === q && typed === state });
    typed = target === q && state;
  };
  q.onblur = () => (typed = null);
  filters.onsubmit = (event) => event.preventDefault();
  for (const button of $$(".columns button")) {
    button.onclick = () => {
      for (const toggle of toggles) toggle.checked = button.value === "all";
      go(withFilters());
    };
  }
  $(".matrix .nothing button").onclick = () => {
    go(withSubjects([]));
    q.focus();
  };
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === q || state.cell) return;
    event.preventDefault();
    if (state.view !== "matrix") go(destination($("[data-view=matrix]")));
    q.focus();
  });
}
