// The few figures that matter, above the tabs.

import { fill, h } from "../dom.js";
import { follow, showRows, state, update } from "../state.js";
import { count, plural, select } from "../widgets.js";

const PARTS = [
  ["held", "held-out rows"],
  ["learned", "rows learned from"],
  ["all", "all rows"],
];

export function showFigures(place) {
  function render() {
    const { figures, problem, table } = state;
    document.body.classList.toggle("stale", problem !== null);
    document.body.classList.toggle("broken", problem !== null && state.working !== state.text);
    fill(
      place,
      h("div.scope", decisionChoice(), table && figures ? scope(figures) : withoutFigures()),
      figures && tiles(figures),
      verdict(),
    );
  }
  follow(["figures", "outline", "problem", "measured"], render);
  render();
}

function decisionChoice() {
  const names = state.outline?.decisions.map(({ name }) => [name, name]) ?? [];
  if (names.length < 2) return state.measured && h("strong", state.measured);
  return h(
    "label",
    "Decision ",
    select({ "aria-label": "Decision" }, names, state.measured, (decision) => update({ decision })),
  );
}

function withoutFigures() {
  if (state.table) return !state.problem && h("span.muted.working", `Reading ${state.table}…`);
  return h("span.end.muted", "For figures, start with ", h("code", "--data TABLE"));
}

function scope({ rows, holds_out, cutoff }) {
  const part =
    holds_out &&
    select({ "aria-label": "Rows to measure on" }, PARTS, state.part, (part) => update({ part }));
  const start = cutoff ? `at the cut-off in ${cutoff}, on ` : "on ";
  return h("span", start, part ? [count(rows), " ", part] : plural(rows, "row"), ` of ${state.table}`);
}

function verdict() {
  const { figures, problem, working } = state;
  if (problem) {
    const last = figures
      ? "These are the last good figures. "
      : working
        ? "This is the last version that ran. "
        : "";
    return h("p.verdict.problem", { role: "status" }, h("strong", last), problem);
  }
  if (!figures) return null;
  if (!figures.labelled)
    return h(
      "p.verdict",
      `The table has no true values of ${figures.decision}, so no row is right or wrong.`,
    );
  return h(figures.fair ? "p.verdict.fair" : "p.verdict", figures.verdict);
}

function tiles({ tiles, flips, rows }) {
  const changed = flips && {
    label: "Rows that flip",
    value: count(flips.rows),
    note: flips.rows ? `of ${count(rows)}` : "no change",
    meaning: "Rows that the saved version decides differently",
    rows: { kind: "changed", title: "Rows that flip" },
  };
  return h("div.tiles", [...tiles, changed].filter(Boolean).map(tile));
}

function tile({ label, value, was, step, merit, note, meaning, rows }) {
  const tone = merit > 0 ? "better" : merit < 0 ? "worse" : "";
  return h(
    "button.tile",
    { title: meaning, "data-key": label, onclick: () => showRows(rows, rows.title) },
    h("span.label", label),
    h("span.value", value),
    h(
      `span.change.${tone}`,
      step
        ? `${step > 0 ? "▲" : "▼"} ${was === value ? "slightly" : `from ${was}`}`
        : (note ?? (state.figures.flips ? "no change" : "")),
    ),
  );
}
