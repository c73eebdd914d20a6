// Which rows and columns of the matrix show. The address holds the choice, so it can be shared.

const filters = $(".matrix .filters");
const pickers = $$(".board input");

const isShown = (run) => pickers[run.index]?.checked ?? true;

function matches(clause, words) {
  const { level, failures, differences } = filters.elements;
  const cells = runs.filter(isShown).map((run) => clause.cells[run.index]);
  const answers = new Set(cells.map((cell) => cell.dataset.answer).filter(Boolean));
  clause.words ??= [$(".chapter", clause.row.parentNode), clause.row.cells[0]]
    .map((part) => part.textContent.toLowerCase())
    .join(" ");
  return (
    words.every((word) => clause.words.includes(word)) &&
    (!level.value || level.value === clause.level) &&
    (!failures.checked || cells.some((cell) => $(".fail, .differs, .raw, .error", cell))) &&
    (!differences.checked || answers.size > 1)
  );
}

function applyFilters() {
  const words = filters.elements.q.value.toLowerCase().split(/\s+/);
  for (const run of runs) run.head.hidden = !isShown(run);
  for (const clause of clauses) {
    clause.row.hidden = !matches(clause, words);
    for (const run of runs) clause.cells[run.index].hidden = run.head.hidden;
  }
  const columns = runs.filter(isShown).length;
  document.body.style.setProperty("--runs", columns);
  for (const chapter of $$(".grid tbody")) {
    chapter.hidden = !$(".clause:not([hidden])", chapter);
    $(".chapter th", chapter).colSpan = columns + 1;
  }
  const shown = clauses.filter((clause) => !clause.row.hidden).length;
  $("output", filters).value = `${shown} of ${count(clauses.length, "clause")}`;
  $(".nothing").hidden = shown > 0;
  keepTabStop();
}

function filtersAsAddress() {
  const query = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
  const hidden = runs.filter((run) => !isShown(run)).map((run) => run.slug);
  if (hidden.length) query.set("hide", hidden.join(" "));
  return `#matrix${String(query) && "?"}${query}`;
}

function setFilters(query = new URLSearchParams()) {
  const { q, level, failures, differences } = filters.elements;
  q.value = query.get("q") ?? "";
  level.value = query.get("level") ?? "";
  failures.checked = query.has("failures");
  differences.checked = query.has("differences");
  const hidden = (query.get("hide") ?? "").split(" ");
  for (const picker of pickers) picker.checked = !hidden.includes(picker.value);
  applyFilters();
}

function setUpFilters() {
  const changed = () => {
    applyFilters();
    if (!$(".matrix").hidden) history.replaceState(null, "", filtersAsAddress());
  };
  filters.oninput = $(".board").oninput = changed;
  filters.onsubmit = (event) => event.preventDefault();
  $(".nothing button").onclick = () => {
    setFilters();
    changed();
    filters.elements.q.focus();
  };
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === filters.elements.q || $("dialog").open) return;
    event.preventDefault();
    filters.elements.q.focus();
  });
  applyFilters();
}
