// html.py joins these scripts into one module. Text reaches the page only as text nodes.

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

/** An element with these properties and children. A child that is empty or false is left out. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const copies = (nodes) => [...nodes].map((node) => node.cloneNode(true));

const runs = $$(".grid thead [data-slug]").map((head, index) => ({ ...head.dataset, head, index }));
const clauses = $$(".grid .clause").map((row) => ({
  id: row.id,
  level: row.dataset.level,
  row,
  cells: $$("td", row),
}));

/** What details.py packed for a run, by clause. It is unpacked when it is first needed. */
function detailsOf(run) {
  return (run.details ??= unpack($$(".packed")[run.index].textContent));
}

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Map(Object.entries(await new Response(stream).json()));
}

function extent({ count: cases, of, where }) {
  const share = cases === of ? (of === 1 ? "the one case" : `all ${of} cases`) : `${cases} of ${of} cases`;
  return where ? `${share}, with ${where}` : share;
}

function setUpTheme() {
  const button = $(".theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = (dark) => {
    document.documentElement.style.colorScheme = dark ? "dark" : "light";
    button.setAttribute("aria-pressed", dark);
  };
  button.onclick = () => apply(button.getAttribute("aria-pressed") !== "true");
  system.onchange = () => apply(system.matches);
  apply(system.matches);
}
