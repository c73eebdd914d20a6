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
  const shown = runs.filter((run) => toggles[run.index]?.checked ?? true);
  showColumns(shown);
  showRows(shown);
}

function showColumns(shown) {
  for (const run of runs.filter((run) => run.head.hidden === shown.includes(run))) {
    run.head.hidden = !run.head.hidden;
    for (const clause of clauses) clause.marks[run.index].parentNode.hidden = run.head.hidden;
  }
  $(".matrix").style.setProperty("--runs", shown.length);
  for (const chapter of $$("#grid .chapter th")) chapter.colSpan = shown.length + 1;
  $(".columns summary span")?.replaceChildren(`${shown.length} of ${runs.length}`);
}

function showRows(shown) {
  for (const clause of clauses) {
    const isLinked = clause === state.clause;
    clause.row.classList.toggle("linked", isLinked);
    clause.row.hidden = !isLinked && !matches(clause, shown);
  }
  const number = tidyGrid($("#grid"));
  $("output", filters).value = `${number} of ${count(clauses.length, "clause")}`;
  $(".matrix .nothing").hidden = number > 0;
}

function matches(clause, shown) {
  const { q, level, failures, differences } = filters.elements;
  const kinds = shown.map((run) => kindOf(clause, run));
  clause.words ??= `${clause.chapter} ${clause.row.cells[0].textContent}`.toLowerCase();
  return (
    q.value.toLowerCase().split(/\s+/).every((word) => clause.words.includes(word)) &&
    (!level.value || level.value === clause.level) &&
    (!failures.checked || kinds.some((kind) => [...BREACHED, "error"].includes(kind))) &&
    (!differences.checked || new Set(shown.map((run) => answerOf(clause, run)).filter(Boolean)).size > 1)
  );
}

/** Equal where two runs agree, and empty where this one gave no answer. */
function answerOf(clause, run) {
  const kind = kindOf(clause, run);
  if (kind === "choice") return clause.marks[run.index].firstChild.textContent.trim();
  return kind === "pass" || BREACHED.includes(kind) ? kind : "";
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
