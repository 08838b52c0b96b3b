// Starting from a table: its columns, what to decide, and how.

import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { state } from "../state.js";
import { count, plural, select } from "../widgets.js";

const HELD_OUT = [
  ["0.1", "10%"],
  ["0.25", "25%"],
  ["0.33", "33%"],
  ["0.5", "50%"],
  ["0", "none"],
];

export async function learnView(screen, leave, use) {
  const shown = screen.querySelector("form .back");
  if (shown) {
    // it keeps the choices of the last time
    shown.hidden = !state.text;
    return screen.querySelector("select").focus();
  }
  const back = h(
    "span.back",
    { hidden: !state.text },
    h("button", { type: "button", onclick: leave }, "Back to the rules"),
    h("span.muted", "New rules replace the text in the editor. Undo brings it back."),
  );
  fill(screen, h("div.sheet", { "aria-busy": "true" }));
  try {
    fill(screen, form(await ask("columns"), back, leave, use));
    screen.querySelector("select").focus();
  } catch (error) {
    fill(screen, h("div.sheet", h("p.failure", error.message), back));
  }
}

function form(table, back, leave, use) {
  const names = table.columns.map(({ name }) => [name, name]);
  const methods = table.methods.map(({ name, summary }) => [name, `${name}: ${summary}`]);
  const target = select({}, names, table.target, refresh);
  const method = select({}, methods, table.method, refresh);
  const held = select({}, HELD_OUT, "0.25");
  const most = h("input", { type: "number", min: 1, step: 1, placeholder: "no limit" });
  const ticks = table.columns.map(({ name, left_out }) =>
    h("input", { type: "checkbox", value: name, checked: !left_out, "aria-label": `Learn from ${name}` }),
  );
  const submit = h("button.primary", "Learn rules");
  const progress = h("span.muted", { role: "status" });
  const failure = h("p.failure", { hidden: true, role: "alert" });

  function refresh() {
    most.disabled = !table.methods.find(({ name }) => name === method.value).limits_rules;
    for (const tick of ticks)
      tick.closest("tr").classList.toggle("target", (tick.hidden = tick.value === target.value));
  }

  async function onsubmit(event) {
    event.preventDefault();
    failure.hidden = true;
    const question = {
      target: target.value,
      method: method.value,
      columns: ticks.filter((tick) => tick.checked).map((tick) => tick.value),
      held_share: Number(held.value),
      max_rules: most.disabled ? null : Number(most.value) || null,
    };
    progress.textContent = "Learning… The first time on a computer takes longer.";
    progress.classList.add("working");
    try {
      const learned = await ask("learn", question);
      if (!learned) return;
      if (!sheet.parentElement.hidden) use(learned.text); // unless the person has gone back to editing
      leave();
    } catch (error) {
      Object.assign(failure, { hidden: false, textContent: error.message });
    }
    progress.textContent = "";
    progress.classList.remove("working");
  }

  const field = (words, control) => h("label.field", h("span", words), control);
  const row = ({ name, type, values, blanks, left_out }, at) =>
    h(
      "tr",
      h("td", ticks[at], h("span.tag", "to decide")),
      h("th", { scope: "row" }, name),
      h("td", type),
      h("td.muted", left_out ? `Left out: ${left_out}` : values),
      h("td.number", blanks ? count(blanks) : ""),
    );
  const headings = [
    h("th", "Use"),
    h("th", "Column"),
    h("th", "Type"),
    h("th", "Values"),
    h("th.number", "Blanks"),
  ];
  const sheet = h(
    "form.sheet",
    { onsubmit },
    h("h2", `Learn rules from ${state.table}`),
    h(
      "p.lead",
      `${plural(table.rows, "row")}, ${plural(names.length, "column")}. Rows that are held out take no part in learning, so they are a fair test.`,
    ),
    h(
      "div.choices",
      field("Decide", target),
      field("Method", method),
      field("Most rules", most),
      field("Hold out", held),
    ),
    h("div.toolbar", submit, back, progress),
    failure,
    h("div.scroller", h("table.columns", h("thead", h("tr", headings)), h("tbody", table.columns.map(row)))),
  );
  refresh();
  return sheet;
}
