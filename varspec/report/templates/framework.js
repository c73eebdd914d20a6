// One run for its maintainer: what is wrong, by cause, and then what it chose.

const SORTS = {
  news: ["Not in the baseline", "The gate reports these findings, because the baseline does not record them."],
  bugs: ["Bugs", "Each breaches a MUST, fits no option of a CHOICE, or is recorded as a bug in the baseline."],
  departures: ["Departures from a recommendation", "Each breaches a SHOULD, where a framework may knowingly differ."],
  designs: ["By design", "The baseline records these as intended."],
};

function showFramework([run], [evidence]) {
  showPickers("framework", [run.slug]);
  for (const profile of $$(".profile")) profile.hidden = profile.dataset.run !== run.slug;
  fill($(".framework .built"), [run], () => [
    changeList(run, evidence.changes),
    causeLists(run, evidence),
    choiceList(run, evidence),
  ]);
}

/** The first changes of the whole adapter, such as a lost route, stand out: they may explain the rest. */
function changeList(run, changes) {
  const general = changes.filter((change) => !change.clause).slice(0, 3);
  const items = changes.filter((change) => !general.includes(change)).map((change) => {
    const clause = clauseCalled(change.clause);
    return element("li", {}, clause && [cellLink(clause, run, {}, code(clause.id)), ": "], changeText(change));
  });
  const head = { key: "changes", title: "Changes against the baseline", number: items.length, open: items.length <= 10 };
  return [
    general.map((change) => notice(`Against the baseline: ${changeText(change)}`)),
    items.length > 0 && group(head, element("ul", {}, items)),
  ];
}

function causeLists(run, evidence) {
  const causes = evidence.causes.map((cause) => {
    const [id, name, signature] = cause.example;
    const symptom = evidence.clauses.get(id).symptoms.find((one) => one.findings.some(isExample));
    return { ...cause, symptom, finding: symptom.findings.find(isExample) };

    function isExample(finding) {
      return finding.case === name && finding.signature === signature;
    }
  });
  const lists = Object.keys(SORTS).map((key) => [key, causes.filter((cause) => sortOf(cause) === key)]);
  const [first] = lists.flatMap(([, members]) => members);
  return lists.map(([key, members]) => {
    const [title, hint] = SORTS[key];
    const views = members.map((cause) => causeView(cause, run, cause === first));
    if (key === "bugs" && !causes.some((cause) => cause.finding.level !== "SHOULD") && !views.length) {
      return group({ key, title, number: 0 }, small("No case that ran breaches a MUST."));
    }
    return views.length > 0 && group({ key, title, hint, number: views.length, open: key !== "designs" }, views);
  });
}

function sortOf({ finding }) {
  const [status] = finding.known ?? [];
  if (finding.new) return "news";
  if (status === "by-design") return "designs";
  return status === "bug" || finding.level !== "SHOULD" ? "bugs" : "departures";
}

function causeView(cause, run, open) {
  const { finding, symptom } = cause;
  const breached = cause.clauses.map(clauseCalled);
  const links = breached.map((clause) => cellLink(clause, run, {}, code(clause.id)));
  const [status, , href] = finding.known ?? [];
  const others = breached.length > 1 && ` and ${count(breached.length - 1, "other clause")}`;
  const mark = `mark ${finding.level === "SHOULD" ? "differs" : "fail"}`;
  return fold(
    { key: `cause-${cause.id}`, open, className: "card cause" },
    [
      element("span", { className: mark }, finding.level),
      element("b", {}, sentence(cause.title)),
      small(code(breached[0].id), others, `, in ${count(cause.cases, "case")}`, status === "flaky" && ", not in every run"),
    ],
    element("blockquote", {}, textOf(breached[0])),
    findingView(finding, ["symptom", status && sentence(symptom.name)], ["breaches", joined(links, ", ")], ["see also", webLink(href)]),
  );
}

function choiceList(run, evidence) {
  const made = clauses.filter((clause) => evidence.clauses.get(clause.id)?.choices.length);
  const rows = made.map((clause, index) => [
    clause.chapter !== made[index - 1]?.chapter && element("h4", {}, clause.chapter),
    element(
      "article",
      {},
      element("div", {}, element("p", {}, textOf(clause)), cellLink(clause, run, { className: "id" }, clause.id)),
      element("div", { className: "side" }, answerList(clause, evidence.clauses.get(clause.id).choices)),
    ),
  ]);
  const hint = "Frameworks rightly differ here. This is what this one does.";
  return made.length > 0 && group({ key: "choices", title: "Choices", hint, number: made.length }, rows);
}
