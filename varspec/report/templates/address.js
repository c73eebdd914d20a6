// The address holds all that is shown, and the page changes only by a change of address.
//
//   #scores   #matrix   #CLAUSE   #CLAUSE/RUN   #framework/RUN   #portability/RUN/RUN   #history/RUN
//
// Its query has the view's filters, each fold that was moved, the theme, and `cell=CLAUSE/RUN` for a
// cell that is open over a view other than the matrix. The keys of an open cell start with `cell.`.

const SUBJECTS = { scores: 0, matrix: 0, framework: 1, portability: 2, history: 1 };
const HOME = document.body.dataset.home;

/** A state: the view, the runs that it is about, the marked clause, the open cell, the query. */
const stateOf = (fields) => ({ view: HOME, subjects: [], query: new URLSearchParams(), ...fields });

let state = stateOf();
let shown; // the state on the screen, which lags while evidence is unpacked

/** The state at an address, or null if this page has none there. */
function parse(address) {
  const [path, search] = address.slice(1).split(/\?(.*)/s);
  const query = new URLSearchParams(search);
  const [first, ...slugs] = path.split("/");
  const subjects = slugs.filter(Boolean).map(runCalled);
  if (subjects.includes(undefined)) return null;
  const view = first || HOME;
  if (Object.hasOwn(SUBJECTS, view)) {
    const cell = query.has("cell") ? cellAt(query.get("cell")) : undefined;
    query.delete("cell");
    if (cell === null || !$(`section.${view}`) || subjects.length > SUBJECTS[view]) return null;
    if (view === "history" && subjects.length && !historyOf(subjects[0])) return null;
    return stateOf({ view, subjects, cell, query });
  }
  const clause = clauses.find(({ id }) => encodeURIComponent(id) === first);
  if (!clause || subjects.length > 1) return null;
  const [run] = subjects;
  return stateOf({ view: "matrix", query, ...(run ? { cell: { clause, run } } : { clause }) });
}

function cellAt(path) {
  const [, id, slug] = path.match(/^(.*)\/(.*)$/s) ?? [];
  const [clause, run] = [clauseCalled(id), runCalled(slug)];
  return clause && run ? { clause, run } : null;
}

function format({ view, subjects, clause, cell, query }) {
  const pairs = new URLSearchParams(query);
  let path = `#${[view, ...subjects.map((run) => run.slug)].join("/")}`;
  if (cell && view === "matrix") path = cellAddress(cell.clause, cell.run);
  else if (cell) pairs.set("cell", `${cell.clause.id}/${cell.run.slug}`);
  else if (clause) path = `#${encodeURIComponent(clause.id)}`;
  return pairs.size ? `${path}?${String(pairs).replaceAll("%2F", "/")}` : path;
}

/** The present state with these values in its query. An empty value removes its key. */
function withQuery(values, from = state) {
  const query = new URLSearchParams(from.query);
  for (const [key, value] of Object.entries(values)) {
    if (value) query.set(key, value);
    else query.delete(key);
  }
  return { ...from, query };
}

function withCell(cell) {
  const kept = [...state.query].filter(([key]) => !key.startsWith("cell."));
  return { ...state, cell, query: new URLSearchParams(kept) };
}

const withSubjects = (subjects) => withTheme(stateOf({ view: state.view, subjects }));
const withTheme = (next) => withQuery({ theme: state.query.get("theme") }, next);

/** Where a link leads from here. A cell opens over the present view, and a clause keeps the filters. */
function destination(link) {
  const next = parse((link.dataset.to ??= link.hash)) ?? stateOf();
  if (next.cell) return withCell(next.cell);
  if (next.clause && state.view === "matrix") return { ...withCell(undefined), clause: next.clause };
  return withTheme(next);
}

/** Take a step that Back undoes, or with `amend` add to the last one. */
function go(next, { amend = false } = {}) {
  const address = format(next);
  if (address !== location.hash) history[amend ? "replaceState" : "pushState"](null, "", address);
  return show(parse(address));
}

function setUpAddress() {
  const linkAt = ({ target }) => target.closest?.("a[href^='#']");
  // A link is completed when it is reached, so that it is whole in a new tab or on the clipboard too.
  for (const type of ["pointerover", "focusin"]) {
    addEventListener(type, (event) => {
      const link = linkAt(event);
      if (link) link.href = format(destination(link));
    });
  }
  addEventListener("click", async (event) => {
    const link = linkAt(event);
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    const [before, next] = [state, destination(link)];
    await go(next);
    if (next.cell || next.clause) return;
    if (next.view !== before.view) scrollTo(0, 0);
    // The link went with its view, and the keyboard's place must not go with it.
    if (!link.checkVisibility()) $$("main h2").find((title) => title.checkVisibility()).focus();
  });
  addEventListener("toggle", ({ target }) => {
    const { key, start } = target.dataset;
    if (!key || state !== shown || target.open === isOpen(target)) return;
    const now = target.open ? "open" : "shut";
    go(withQuery({ [key]: now === start ? "" : now }));
  }, true);
  addEventListener("popstate", () => show(parse(location.hash)));
}

function isOpen({ dataset: { key, start } }) {
  const asked = state.query.get(key);
  return (["open", "shut"].includes(asked) ? asked : start) === "open";
}
