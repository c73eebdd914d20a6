// What will behave differently when code moves from one framework to another.

/** By key: the title, and what it means for code that is ported. */
const groupsFor = (from, to) => ({
  refused: [`${to} refuses what ${from} allows`, "Expect an exception where you had none."],
  other: ["They behave differently", "Both answers are legal. Code that relies on the first may go wrong."],
  lost: [`Holds in ${from}, but not in ${to}`, "You can no longer rely on these, at least in the cases named."],
  allowed: [`${to} allows what ${from} refuses`, "An exception that you know will no longer warn you."],
  gained: [`Holds in ${to}, but not in ${from}`, "A workaround for these may be needless."],
  varies: ["It depends on how you write it", "They share an answer, but some calls give another."],
  same: ["They make the same choice", "Nothing changes here."],
  unknown: ["Only one of them answered", "The other’s adapter lacks the operation, or its run did not get there."],
});
const HAZARDS = ["refused", "other", "lost"];
const DIFFERENCES = [...HAZARDS, "allowed", "gained"];

function groupOf([from, to]) {
  const [a, b] = [from, to].map(({ choices }) => choices.flatMap(({ option }) => option.split("+")));
  if (BREACHED.includes(to.kind) && ["pass", "choice"].includes(from.kind)) return "lost";
  if (BREACHED.includes(from.kind) && ["pass", "choice"].includes(to.kind)) return "gained";
  if (!a.length || !b.length) return a.length + b.length > 0 && "unknown";
  if (a.some((option) => b.includes(option))) return new Set([...a, ...b]).size > 1 ? "varies" : "same";
  // The specification names an option so if a framework raises under it.
  const isRefusal = (option) => /refuse[ds]$/.test(option);
  if (b.every(isRefusal) && !a.some(isRefusal)) return "refused";
  return a.every(isRefusal) && !b.some(isRefusal) ? "allowed" : "other";
}

function showPortability(pair, evidence) {
  showPickers("portability", pair.map((run) => run.slug));
  fill($(".portability .built"), pair, () => {
    const [from, to] = pair.map((run) => run.name);
    if (from === to) return [notice("Choose two different frameworks.")];
    const compared = clauses.map((clause) => {
      const sides = pair.map((run, side) => {
        const { choices = [], symptoms = [] } = evidence[side].clauses.get(clause.id) ?? {};
        return { run, kind: kindOf(clause, run), choices, symptoms };
      });
      return { clause, sides, key: groupOf(sides) };
    });
    const groups = Object.entries(groupsFor(from, to)).map(([key, [title, hint]]) => {
      const members = compared.filter((one) => one.key === key).map(comparison);
      return members.length > 0 && group({ key, title, hint, number: members.length, open: HAZARDS.includes(key) }, members);
    });
    return [element("p", { className: "lede" }, portingLede(pair, compared)), pair.map(caveatOf), groups];
  });
}

function portingLede(pair, compared) {
  const [from, to] = pair.map((run) => run.name);
  const tested = compared.filter(({ clause }) => pair.every((run) => answerOf(clause, run)));
  if (!tested.length) return `No clause was tested in both ${from} and ${to}.`;
  const differing = tested.filter(({ key }) => DIFFERENCES.includes(key)).length;
  const varying = tested.filter(({ key }) => key === "varies").length;
  return [
    `Code that moves from ${from} to ${to} meets other behaviour in `,
    element("b", {}, `${differing} of the ${count(tested.length, "situation")}`),
    " in which both were tested.",
    varying > 0 && ` In ${varying} more, it depends on how the code is written.`,
  ];
}

function comparison({ clause, sides }) {
  const link = element("a", { className: "id", href: `#${encodeURIComponent(clause.id)}` }, clause.id);
  const question = element("div", {}, element("p", {}, textOf(clause)), link);
  return element("article", {}, question, sides.map((side) => sideView(clause, side)));
}

function sideView(clause, { run, kind, choices, symptoms }) {
  const [first, ...others] = symptoms;
  const ariaLabel = `Evidence for ${clause.id} in ${run.name}`;
  const mark = element("span", { className: `mark ${kind}` }, wordOf(clause, run));
  const more = others.length > 0 && `, and fails in ${count(others.length, "other way")}`;
  const breach = first && [sentence(first.findings[0].known?.[1] ?? first.name), small(extent(first), more)];
  return element(
    "div",
    { className: "side" },
    element("h4", {}, `In ${run.name}`, cellLink(clause, run, { ariaLabel }, "Evidence")),
    kind !== "choice" && element("p", {}, mark, " ", kind === "pass" && "This holds.", breach),
    choices.length > 0 && answerList(clause, choices),
  );
}
