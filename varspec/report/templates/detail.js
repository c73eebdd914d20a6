// What a cell opens: the clause, and all that one run saw of it.

const dialog = $("dialog");
let detailed; // the cell that the dialog holds

function showDetail(cell, evidence) {
  const last = detailed;
  detailed = cell;
  if (!cell) return last && closeDetail(last);
  if (cell.clause !== last?.clause || cell.run !== last?.run) fillDetail(cell, evidence);
  for (const picker of $$("select", dialog)) picker.pick(Number(state.query.get(picker.name)) - 1);
  if (!dialog.open) dialog.showModal();
  else if (!dialog.contains(document.activeElement)) $(".others [aria-current]", dialog)?.focus();
}

function closeDetail({ clause, run }) {
  dialog.close();
  // The browser gives the focus back to what opened the cell. If an address did, find its link.
  if (document.activeElement.closest("section:not([hidden])")) return;
  const leadsHere = (link) => (link.dataset.to ?? link.hash) === cellAddress(clause, run);
  reveal($$("section:not([hidden]) a").find((link) => leadsHere(link) && link.checkVisibility()));
}

function fillDetail({ clause, run }, evidence) {
  const details = evidence.clauses.get(clause.id);
  const cell = clause.marks[run.index];
  const mark = element("span", { className: cell.className }, contents(cell));
  $("h2", dialog).replaceChildren(code(clause.id), " ", $(".level", clause.row).cloneNode(true));
  const body = element(
    "div",
    { className: "body" },
    element("blockquote", {}, textOf(clause)),
    element("div", { className: "about" }, contents($(".more", clause.row))),
    element("h3", {}, element("a", { href: `#framework/${run.slug}` }, run.title), " ", mark),
    caveatOf(run),
    cell.dataset.step && notice(cell.dataset.step),
    details?.cases.length ? detailsView(clause, details) : notice("This run has no result for the clause."),
    runs.length > 1 && otherRuns(clause, run),
  );
  for (const link of $$("a", body)) link.removeAttribute("tabindex");
  $(".body", dialog).replaceWith(body);
}

function otherRuns(clause, current) {
  const links = runs.map((run) => {
    const { className, textContent } = clause.marks[run.index];
    const ariaCurrent = run === current ? "true" : null;
    return cellLink(clause, run, { className, ariaCurrent, title: textContent }, run.name);
  });
  const label = "This clause in each run";
  return element("nav", { className: "others", ariaLabel: label }, small(label), links);
}

function detailsView(clause, { wording, changes, choices, symptoms, cases }) {
  return [
    wording && notice(`This run was judged by other words: “${wording}”`),
    changes.map((change) => notice(`Against the baseline: ${changeText(change)}`)),
    choices.length > 0 && answerList(clause, choices),
    symptoms.map(symptomView),
    caseTable(cases, symptoms.length === 0),
  ];
}

function symptomView(symptom, index) {
  const { findings } = symptom;
  const options = findings.map((one) => element("option", {}, `${one.case} [${one.kind}]`));
  const picker = element("select", { name: `cell.finding${index + 1}` }, options);
  const slot = element("div", {});
  let picked;
  picker.pick = (place) => {
    picker.selectedIndex = place in findings ? place : 0;
    if (picked === findings[picker.selectedIndex]) return;
    picked = findings[picker.selectedIndex];
    slot.replaceChildren(findingView(picked, ["level", picked.level], ["baseline", baselineNote(picked)]));
  };
  picker.onchange = () => go(withQuery({ [picker.name]: picker.selectedIndex && picker.selectedIndex + 1 }));
  return fold(
    { key: `cell.symptom${index + 1}`, open: index === 0, className: "card" },
    [element("b", {}, sentence(symptom.name)), " ", small(extent(symptom))],
    element("label", { hidden: findings.length === 1 }, count(findings.length, "finding"), picker),
    slot,
  );
}

function baselineNote(finding) {
  if (finding.new) return element("b", {}, "not recorded");
  const [status, reason, href] = finding.known ?? [];
  return status && [element("b", {}, status), ": ", sentence(reason), ". ", webLink(href)];
}

function caseTable(cases, open) {
  const order = ["error", "crash", "timeout", "fail", "blocked", "pass", "unsupported"];
  const groups = order
    .map((verdict) => [verdict, cases.filter((one) => one[1] === verdict)])
    .filter(([, members]) => members.length);
  const tally = groups.map(([verdict, members]) => `${members.length} ${verdict}`).join(", ");
  const rows = groups.map(([, members]) => members.map(caseRow));
  return fold(
    { key: "cell.cases", open, className: "card cases" },
    [element("b", {}, count(cases.length, "case")), " ", small(tally)],
    element("table", {}, element("tbody", {}, rows)),
  );
}

function caseRow([name, verdict, choice, reason]) {
  const kind = ["crash", "timeout"].includes(verdict) ? "fail" : verdict;
  const observed = verdict === "pass" && choice;
  const className = `mark ${observed ? "choice" : kind}`;
  return element(
    "tr",
    {},
    element("td", {}, element("span", { className }, observed || verdict)),
    element("td", {}, caseName(name), reason && small(reason)),
  );
}

function setUpDetail() {
  const close = () => go(withCell(undefined));
  $(".top button", dialog).onclick = close;
  dialog.onclick = ({ target }) => target === dialog && close();
  dialog.oncancel = (event) => {
    event.preventDefault();
    close();
  };
}
