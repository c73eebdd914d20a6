// The CHOICE clauses of two runs, side by side: what changes when code is ported.

const porting = $(".portability .filters");
let comparing = 0;

const GROUPS = {
  changes: ["Changes when you port", "Each answer is legal; code that relies on one may break."],
  varies: ["Depends on how you write it", "Both take the same options, each by its own routes and cases."],
  same: ["Stays the same", ""],
  unknown: ["Cannot be compared", "At least one of the two gave no answer."],
};

const optionsOf = (choices) => new Set(choices.flatMap((choice) => choice.option.split("+")));

function groupOf(one, other) {
  const [a, b] = [optionsOf(one), optionsOf(other)];
  if (!a.size || !b.size) return "unknown";
  if (a.size !== b.size || [...a].some((option) => !b.has(option))) return "changes";
  return a.size > 1 ? "varies" : "same";
}

async function showPortability(from, to) {
  const turn = ++comparing;
  const pair = [from, to];
  porting.elements.from.value = from.slug;
  porting.elements.to.value = to.slug;
  const details = await Promise.all(pair.map(detailsOf));
  if (turn !== comparing) return;
  const groups = Object.fromEntries(Object.keys(GROUPS).map((name) => [name, []]));
  const questions = clauses.filter((clause) => clause.level === "CHOICE");
  for (const clause of questions) {
    const choices = details.map((run) => run.get(clause.id)?.choices ?? []);
    groups[groupOf(...choices)].push(comparison(clause, pair, choices));
  }
  $("output", porting).value = `${groups.changes.length} of ${count(questions.length, "choice")} differ`;
  const unfinished = [...new Set(pair)].filter((run) => $(".flag", run.head));
  $(".answers").replaceChildren(
    ...unfinished.map((run) => notice(`The run of ${run.name} is incomplete: answers may be missing.`)),
    ...Object.entries(groups).filter(([, members]) => members.length).map(groupView),
  );
}

function groupView([name, members]) {
  const [title, hint] = GROUPS[name];
  return element(
    "details",
    { className: `group ${name}`, open: name === "changes" || name === "varies" },
    element("summary", {}, element("h2", {}, `${title} (${members.length})`), " ", element("small", {}, hint)),
    members,
  );
}

function comparison(clause, pair, choices) {
  const link = element("a", { className: "id", href: $(".id", clause.row).hash }, clause.id);
  const text = element("p", {}, copies($(".text", clause.row).childNodes));
  const sides = pair.map((run, side) => answerView(clause, run, choices[side]));
  return element("article", {}, element("div", {}, link, text), sides);
}

function answerView(clause, run, choices) {
  const meanings = $$(".options li", clause.row);
  const items = choices.map((choice) => {
    const meaning = meanings.find((item) => item.dataset.option === choice.option);
    return element(
      "li",
      {},
      element("b", {}, choice.option),
      meaning && [": ", ...copies($("span", meaning).childNodes)],
      choices.length > 1 && element("small", {}, extent(choice)),
    );
  });
  const link = element("a", { href: $("a", clause.cells[run.index]).hash }, run.name);
  const plain = $(".choice", clause.cells[run.index]);
  const head = element("h3", {}, link, " ", !plain && markOf(clause, run));
  return element("div", { className: "answer" }, head, element("ul", {}, items));
}

const portingAsAddress = () => `#portability/${porting.elements.from.value}/${porting.elements.to.value}`;

function setUpPortability() {
  const { from, to, swap } = porting.elements;
  to.selectedIndex = Math.min(1, runs.length - 1);
  porting.onchange = () => location.replace(portingAsAddress());
  swap.onclick = () => location.replace(`#portability/${to.value}/${from.value}`);
}
