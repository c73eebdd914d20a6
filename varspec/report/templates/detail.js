// What a cell opens: the clause, and all that one run saw of it.

const dialog = $("dialog");
let opening = 0;

async function openDetail(clause, run) {
  const turn = ++opening;
  const details = (await detailsOf(run)).get(clause.id);
  if (turn !== opening) return;
  const level = $(".level", clause.row).cloneNode(true);
  $("h2", dialog).replaceChildren(element("code", {}, clause.id), " ", level);
  const hopping = dialog.open;
  const body = element(
    "div",
    { className: "body" },
    element("blockquote", {}, copies($(".text", clause.row).childNodes)),
    element("div", { className: "about" }, copies($(".more", clause.row).children)),
    runs.length > 1 && otherRuns(clause, run),
    element("h3", {}, run.title, " ", markOf(clause, run)),
    $(".flag", run.head) && notice("This run is incomplete: cases may be missing."),
    details?.cases.length ? evidence(details) : notice("This run has no result for the clause."),
  );
  for (const link of $$("a", body)) link.removeAttribute("tabindex");
  $(".body", dialog).replaceWith(body);
  if (hopping) $("[aria-current]", body)?.focus();
  else dialog.showModal();
}

function closeDetail() {
  opening++;
  dialog.close();
}

const notice = (text) => element("p", { className: "notice" }, text);

function markOf(clause, run) {
  const mark = $("a", clause.cells[run.index]);
  return element("span", { className: mark.className }, copies(mark.childNodes));
}

function otherRuns(clause, current) {
  const links = runs.map((run) => {
    const { className, hash } = $("a", clause.cells[run.index]);
    const title = clause.cells[run.index].textContent;
    const link = element("a", { className, href: hash, title }, element("span", {}, run.name));
    if (run === current) link.setAttribute("aria-current", "true");
    return link;
  });
  return element("nav", { className: "others", ariaLabel: "This clause in each run" }, links);
}

function evidence({ wording, changes, choices, symptoms, cases }) {
  return [
    wording && notice(`This run was judged by other words: “${wording}”`),
    ...changes.map((change) => notice(`Against the baseline: ${change}`)),
    choices.length > 0 && choiceList(choices),
    ...symptoms.map((symptom, index) => symptomView(symptom, index === 0)),
    caseTable(cases, symptoms.length === 0),
  ];
}

function choiceList(choices) {
  const items = choices.map((choice) =>
    element("li", {}, element("b", {}, choice.option), " ", element("small", {}, extent(choice))),
  );
  return element("ul", { className: "choices" }, items);
}

function symptomView(symptom, open) {
  const { findings } = symptom;
  const shown = element("div", {}, findingView(findings[0]));
  const options = findings.map((one) => element("option", {}, `${one.case} [${one.kind}]`));
  const picker = element("select", {}, options);
  picker.onchange = () => shown.replaceChildren(...findingView(findings[picker.selectedIndex]));
  return element(
    "details",
    { className: "symptom", open },
    element("summary", {}, element("b", {}, symptom.name), " ", element("small", {}, extent(symptom))),
    findings.length > 1 && element("label", {}, count(findings.length, "finding"), picker),
    shown,
  );
}

function findingView(finding) {
  const code = (text) => text && element("code", {}, text);
  const facts = [
    ["case", code(finding.case)],
    ["example", code(finding.example)],
    ["level", finding.level],
    ...finding.facts.map(([label, text]) => [label, code(text)]),
    ["baseline", finding.new ? element("b", {}, "new finding") : finding.known && known(finding.known)],
  ].filter(([, value]) => value);
  const list = facts.flatMap(([label, value]) => [element("dt", {}, label), element("dd", {}, value)]);
  return [element("dl", {}, list), finding.reproducer && reproducerView(finding.reproducer)].filter(Boolean);
}

function known([status, reason, href]) {
  const link = href && element("a", { href, rel: "noreferrer" }, href);
  return [element("b", {}, status), `: ${reason} `, link];
}

function reproducerView(script) {
  const text = element("pre", { tabIndex: 0 }, script);
  const said = element("output", {});
  const copy = element("button", { type: "button" }, "Copy");
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(script);
      said.value = "Copied";
    } catch {
      // A page served over plain HTTP gets no clipboard.
      getSelection().selectAllChildren(text);
      said.value = document.execCommand("copy") ? "Copied" : "Selected: press Ctrl+C";
    }
  };
  return element("figure", {}, element("figcaption", {}, "Reproducer", said, copy), text);
}

function caseTable(cases, open) {
  const order = ["error", "crash", "timeout", "fail", "blocked", "pass", "unsupported"];
  const groups = order
    .map((verdict) => [verdict, cases.filter((one) => one[1] === verdict)])
    .filter(([, members]) => members.length);
  const tally = groups.map(([verdict, members]) => `${members.length} ${verdict}`).join(", ");
  const rows = groups.flatMap(([, members]) => members.map(caseRow));
  return element(
    "details",
    { className: "cases", open },
    element("summary", {}, element("b", {}, count(cases.length, "case")), " ", element("small", {}, tally)),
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
    element("td", {}, element("span", { className }, element("span", {}, observed || verdict))),
    element("td", {}, element("code", {}, name), reason && element("small", {}, reason)),
  );
}
