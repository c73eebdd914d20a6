// What the views of one or two runs are made of.

/** Fills the part of a view that a script builds, unless it already shows these runs. */
function fill(part, subjects, build) {
  const key = subjects.map((run) => run.slug).join("/");
  if (part.dataset.shows === key) return;
  part.dataset.shows = key;
  part.replaceChildren(...build().flat(Infinity).filter(Boolean));
}

/** Each view's pickers choose the runs that it is about. */
function setUpPickers() {
  for (const form of $$(".pickers")) {
    const picked = () => $$("select", form).map((select) => runCalled(select.value));
    form.onchange = () => go(withSubjects(picked()));
    $("button", form)?.addEventListener("click", () => go(withSubjects(picked().reverse())));
  }
}

function showPickers(view, slugs) {
  $$(`.${view} .pickers select`).forEach((select, index) => (select.value = slugs[index]));
}

function group({ key, open = true, title, hint, number }, ...members) {
  const head = [element("h3", {}, title, " ", element("span", { className: "number" }, `${number}`)), small(hint)];
  return fold({ key, open, className: `group ${key}` }, head, members);
}
