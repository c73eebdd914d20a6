// Shows a state: its view, its open cell, its folds and its theme.

const VIEWS = {
  scores() {},
  matrix: showMatrix,
  framework: showFramework,
  portability: showPortability,
  history: showHistory,
};
const PAGE_TITLE = document.title;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

async function show(asked) {
  const before = state;
  const next = (state = asked ?? stateOf());
  const subjects = subjectsOf(next);
  const needed = [...(next.view === "history" ? [] : subjects), next.cell?.run].filter(Boolean);
  // Without a wait where none is needed, what was just typed is never overwritten.
  const evidence = needed.length ? await Promise.all(needed.map(evidenceOf)) : [];
  if (next !== state) return;
  shown = next;
  showTheme();
  showTabs(subjects);
  $(".stale").hidden = asked !== null;
  for (const section of $$("main > section")) section.hidden = !section.classList.contains(next.view);
  VIEWS[next.view](subjects, evidence);
  showDetail(next.cell, evidence.at(-1));
  for (const part of $$("details[data-key]")) part.open = isOpen(part);
  fitGrids();
  if (next.clause && !next.cell && next.clause !== before.clause) reveal($(".id", next.clause.row));
}

/** The runs that a view is about: those of the address, and for the rest the first that have something to show. */
function subjectsOf({ view, subjects }) {
  const hasFindings = (run) => clauses.some((clause) => BREACHED.includes(kindOf(clause, run)));
  const worthShowing = { history: historyOf, framework: hasFindings }[view];
  const candidates = worthShowing ? [runs.find(worthShowing) ?? runs[0]] : runs;
  const all = [...subjects, ...candidates.filter((run) => !subjects.includes(run))];
  return all.slice(0, SUBJECTS[view]);
}

/** Each tab leads back to where its view was left. */
function showTabs(subjects) {
  for (const tab of $$("nav.views a")) {
    const isCurrent = tab.dataset.view === state.view;
    tab.ariaCurrent = isCurrent ? "page" : null;
    if (!isCurrent) continue;
    tab.href = tab.dataset.to = format(withCell(undefined));
    const about = state.view === "history" ? [] : subjects.map((run) => run.name);
    document.title = [tab.textContent, about.join(" to "), PAGE_TITLE].filter(Boolean).join(" · ");
  }
}

function isDark() {
  const theme = state.query.get("theme");
  return ["dark", "light"].includes(theme) ? theme === "dark" : prefersDark.matches;
}

function showTheme() {
  document.documentElement.style.colorScheme = isDark() ? "dark" : "light";
  $(".theme").ariaPressed = isDark();
}

function setUpTheme() {
  prefersDark.onchange = showTheme;
  $(".theme").onclick = () => {
    const other = isDark() ? "light" : "dark";
    go(withQuery({ theme: isDark() === prefersDark.matches ? other : "" }));
  };
}

function reveal(node) {
  node?.scrollIntoView({ block: "center", inline: "nearest" });
  node?.focus({ preventScroll: true });
}

/** A browser would restore the scroll position before the view is built, and a table's not at all. */
function keepPlace() {
  const boxes = [document.documentElement, ...$$(".scroller")];
  const opened = $$("section:not([hidden]) [data-start=shut][open] > summary").at(-1);
  if (history.state) history.state.forEach((place, index) => boxes[index]?.scrollTo(...place));
  else opened?.scrollIntoView(); // a shared link opens at the fold that its sender opened
  const note = () => history.replaceState(boxes.map((box) => [box.scrollLeft, box.scrollTop]), "");
  addEventListener("scrollend", note, true);
}

document.documentElement.classList.add("js");
setUpTheme();
setUpMatrix();
setUpPickers();
setUpDetail();
setUpAddress();
await show(parse(location.hash));
keepPlace();
