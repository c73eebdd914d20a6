// A finding with its reproducer, and an answer to a CHOICE, as every view shows them.

/** A long one wraps after a comma. */
const caseName = (name) => element("code", {}, name.split(/(?<=,)/).map((part) => [part, element("wbr", {})]));

function extent({ count: cases, of, where }) {
  if (cases === of) return of === 1 ? "in the one case" : `in all ${of} cases`;
  return [`in ${cases} of ${of} cases`, where && [", with ", code(where)]];
}

/** What the specification says of each option that a run took, and where, if it took several. */
function answerList(clause, choices) {
  const items = choices.map((choice) => {
    const names = choice.option.split("+");
    const meanings = names.map((name) => {
      const option = $$(".options li", clause.row).find((item) => item.dataset.option === name);
      return option ? contents($("span", option)) : name;
    });
    const where = choices.length > 1 && [" ", extent(choice)];
    return element("li", {}, joined(meanings, " For other examples: "), small(code(names.join(", ")), where));
  });
  return element("ul", { className: "answers" }, items);
}

/** How a run differs from its baseline, but for new findings. */
const changeText = ({ message, count: cases }) => (cases > 1 ? `${message} (${cases} cases)` : message);

function findingView(finding, ...more) {
  const facts = [
    ...finding.facts.map(([label, text]) => [label, code(text)]),
    ["example", code(finding.example)],
    ["case", finding.case !== "default" && caseName(finding.case)],
    ...more,
  ].filter(([, value]) => value);
  const list = facts.map(([label, value]) => [element("dt", {}, label), element("dd", {}, value)]);
  const script = finding.reproducer ? reproducerView(finding.reproducer) : small("This finding has no reproducer.");
  return element("div", { className: "finding" }, element("dl", {}, list), script);
}

const webLink = (href) => href && element("a", { href, rel: "noreferrer" }, href);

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
