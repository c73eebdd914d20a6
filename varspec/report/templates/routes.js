// The address says what is shown:
//   #matrix?q=grad&level=MUST   #CLAUSE   #CLAUSE/RUN   #portability/RUN/RUN

const runCalled = (slug) => runs.find((run) => run.slug === slug);

function showView(name) {
  for (const view of ["matrix", "portability"]) $(`section.${view}`).hidden = view !== name;
  for (const link of $$(".views a")) {
    link.setAttribute("aria-current", link.dataset.view === name ? "page" : "false");
  }
}

function showClause(clause) {
  showView("matrix");
  if (clause.row.hidden) setFilters();
  clause.row.classList.add("linked");
  clause.row.scrollIntoView({ block: "center" });
}

function parseAddress() {
  const [path, query] = location.hash.slice(1).split(/\?(.*)/);
  try {
    return [path.split("/").map(decodeURIComponent), new URLSearchParams(query)];
  } catch {
    return [[""], new URLSearchParams()]; // a stray % in the address
  }
}

async function follow(event) {
  const [[first, ...slugs], query] = parseAddress();
  const [run, other] = slugs.map(runCalled);
  const clause = clauses.find((candidate) => candidate.id === first);
  $(".linked")?.classList.remove("linked");
  if (clause && run) {
    if (!event) {
      // The page was opened at this cell, so that is where closing should lead.
      showClause(clause);
      $("a", clause.cells[run.index]).focus({ preventScroll: true });
    }
    return openDetail(clause, run);
  }
  closeDetail();
  if (clause) {
    showClause(clause);
    $(".id", clause.row).focus({ preventScroll: true });
  } else if (first === "portability") {
    const { from, to } = porting.elements;
    showView("portability");
    await showPortability(run ?? runCalled(from.value), other ?? runCalled(to.value));
  } else {
    showView("matrix");
    setFilters(query);
  }
  // A shared link to a view should not open on a screenful of scoreboard.
  if (!event && !clause && first) $(".views")?.scrollIntoView();
}

function setUpRoutes() {
  addEventListener("hashchange", follow);
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  dialog.addEventListener("close", () => {
    const [[first, slug]] = parseAddress();
    if (dialog.open || first === "portability" || !runCalled(slug)) return;
    history.replaceState(null, "", $(".matrix").hidden ? portingAsAddress() : filtersAsAddress());
  });
  $("[data-view=matrix]")?.addEventListener("click", ({ target }) => (target.hash = filtersAsAddress()));
  $(".skip")?.addEventListener("click", ({ target }) => {
    target.hash = filtersAsAddress();
    $(".views").scrollIntoView();
    $(".views a").focus();
  });
  follow();
}

document.documentElement.classList.add("js");
setUpTheme();
setUpGrid();
setUpFilters();
setUpPortability();
setUpRoutes();
