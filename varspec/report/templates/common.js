// html.py joins these scripts into one module. Text reaches the page only as text nodes.

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

/** An element with these properties and children. A child that is empty or false is left out. */
function element(tag, { data, ...properties }, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  Object.assign(made.dataset, data);
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const contents = (node) => [...node.childNodes].map((child) => child.cloneNode(true));
const code = (text) => text && element("code", {}, text);
const small = (...children) => element("small", {}, children);
const notice = (...children) => element("p", { className: "notice" }, children);
const joined = (items, separator) => items.flatMap((item, index) => [index > 0 && separator, item]);

/** A sentence of a finding or a baseline, with what it has in backticks set as code. */
function sentence(text) {
  const parts = text.replace(/(?<!\.)\.$/, "").split(/`([^`]+)`/);
  return parts.map((part, index) => (index % 2 ? code(part) : part));
}

/** A part that opens and shuts. The address notes it under its key, if it is not as it began. */
function fold({ key, open, className }, summary, ...children) {
  const data = { key, start: open ? "open" : "shut" };
  return element("details", { className, data }, element("summary", {}, summary), children);
}

const runs = $$("#grid [data-slug]").map((head, index) => ({ ...head.dataset, head, index }));
const clauses = $$("#grid .clause").map((row) => ({
  id: row.id,
  level: $(".level", row).textContent,
  chapter: $("h3", row.parentNode).textContent,
  row,
  marks: $$("td > a", row),
}));

/** A framework's bare name stands for its first run, so a link outlives the adding of a second. */
const runCalled = (name) => runs.find((run) => run.slug === name) ?? runs.find((run) => run.framework === name);
const clauseCalled = (id) => clauses.find((clause) => clause.id === id);

const cellAddress = (clause, run) => `#${encodeURIComponent(clause.id)}/${run.slug}`;
const cellLink = (clause, run, properties, ...children) =>
  element("a", { ...properties, href: cellAddress(clause, run) }, children);

const BREACHED = ["fail", "differs", "raw"];
const kindOf = (clause, run) => clause.marks[run.index].classList[1];
const wordOf = (clause, run) => clause.marks[run.index].firstChild.textContent.trim();
const textOf = (clause) => contents($(".text", clause.row));

/** Equal where two runs agree, and empty where this one gave no answer. */
function answerOf(clause, run) {
  const kind = kindOf(clause, run);
  if (kind === "choice") return wordOf(clause, run);
  return kind === "pass" || BREACHED.includes(kind) ? kind : "";
}

/** What packing.py packed for a run. It is unpacked when it is first needed. */
function evidenceOf(run) {
  return (run.evidence ??= unpack($$(".packed")[run.index].textContent));
}

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const evidence = await new Response(stream).json();
  return { ...evidence, clauses: new Map(Object.entries(evidence.clauses)) };
}

/** A warning for a run that did not cover the whole suite. */
const caveatOf = (run) => run.caveat && notice(`The run of ${run.name} is ${run.caveat}.`);
