// Small pieces that several views use.

import { h } from "./dom.js";
import { openCase, showLine, showRows, state, update } from "./state.js";

export const count = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
export const plural = (number, noun) => `${count(number)} ${noun}${Math.round(number) === 1 ? "" : "s"}`;

/** Only all is 100%, and only none is 0%. */
export function percent(share, places = 1) {
  const least = 10 ** -(places + 2);
  const shown = share > 1e-12 && share < 1 - 1e-12 ? Math.min(Math.max(share, least), 1 - least) : share;
  return `${(100 * shown).toFixed(places)}%`;
}

export const decisionShown = () => state.outline?.decisions.find((each) => each.name === state.measured);
export const colourOf = (value) => decisionShown()?.colours.find(([name]) => name === value)?.[1];

export const chip = (words, colour = colourOf(words)) => h("span.chip", { "--colour": colour }, words);
export const bar = (share, colour) => h("span.bar", { "--share": share, "--colour": colour });
export const empty = (heading, ...more) =>
  h("div.empty", h("strong", heading), more.length > 0 && h("p", more));
export const link = (words, onclick, title) => h("button.link", { onclick, title }, words);
export const lineLink = (words, line) =>
  line ? link(words, () => showLine(line), `Go to line ${line}`) : words;
export const rowsLink = (words, selection, title) =>
  link(words, () => showRows(selection, title), "Show these rows");

export const clearCaseLink = () => link("Clear", () => update({ record: null, recordTitle: "" }));

export function exampleLink(example, decision) {
  return (
    example && link("Try an example", () => openCase(example.record, "An example", decision), example.words)
  );
}

/** `options` are pairs of a value and its words. */
export function select(attributes, options, chosen, choose) {
  const listed = options.map(([value, words]) => h("option", { value, selected: value === chosen }, words));
  const onchange = (event) => choose?.(event.target.value);
  return h("select", { "data-key": attributes["aria-label"], ...attributes, onchange }, listed);
}
