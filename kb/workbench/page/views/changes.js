// What the edits do: to the rows, and to all possible inputs.

import { fill, h } from "../dom.js";
import { state } from "../state.js";
import { bar, chip, colourOf, count, empty, exampleLink, plural, rowsLink } from "../widgets.js";

function start(panel) {
  const [flips, proved, outcomes] = [h("section"), h("section"), h("section")];
  const elsewhere = h("section");
  fill(panel.body, flips, elsewhere, proved, outcomes);
  panel.follow(["figures"], () => {
    fill(flips, state.figures?.flips?.rows > 0 && flipped(state.figures.flips));
    fill(
      elsewhere,
      state.figures?.flips?.elsewhere.length > 0 && otherResults(state.figures.flips.elsewhere),
    );
    fill(outcomes, state.figures?.outcomes.length > 0 && decided(state.figures));
  });
  panel.follow(["working", "saved", "changesSeen"], () => {
    const { working: text, saved } = state;
    if (text !== saved) panel.load(proved, "changes", { text, saved }, forAllInputs);
    else
      panel.show(
        proved,
        empty(
          "No edits yet",
          "Change a rule. This shows which decisions change, for the table and for every possible input.",
        ),
      );
  });
}

const arrow = (old, now, colour) =>
  h("span.arrow", chip(old, colour?.(old)), " → ", chip(now, colour?.(now)));

function flipped({ rows, kinds }) {
  const line = (kind) =>
    h(
      "tr",
      h("td", arrow(kind.old, kind.new)),
      h(
        "td.number",
        rowsLink(plural(kind.rows, "row"), kind.selection, `Rows that flip from ${kind.old} to ${kind.new}`),
      ),
      h("td.number.better", kind.mended ? `${count(kind.mended)} now right` : ""),
      h("td.number.worse", kind.broken ? `${count(kind.broken)} now wrong` : ""),
    );
  const all = h(
    "p",
    rowsLink(plural(rows, "row"), { kind: "changed" }, "Rows that flip"),
    " with a new value.",
  );
  return [h("h3", "Rows that flip"), kinds.length ? h("table.plain", h("tbody", kinds.map(line))) : all];
}

function otherResults(results) {
  const line = ({ name, rows, means }) =>
    h(
      "tr",
      h("td", h("strong", name)),
      h("td.muted", means.every(Boolean) && `on average ${means.join(" → ")}`),
      h(
        "td.number",
        rowsLink(plural(rows, "row"), { kind: "changed", decision: name }, `Rows where ${name} changes`),
      ),
    );
  return [h("h3", "Other results that change"), h("table.plain", h("tbody", results.map(line)))];
}

function forAllInputs({ equivalent, notes, regions }) {
  const [usual, unusual] = [false, true].map((kind) =>
    regions.filter((each) => each.unusual === kind).map(region),
  );
  const aside = `${plural(unusual.length, "change")} for blanks or values outside the declared types`;
  return [
    h("h3", "For all possible inputs"),
    equivalent && h("p.proved", "Proved: every input gets the same decisions as in the saved version."),
    usual.length > 0 && h("ul.items", usual),
    unusual.length > 0 && h("details", { open: !usual.length }, h("summary", aside), h("ul.items", unusual)),
    notes.map((note) => h("p.muted", note)),
  ];
}

function region({ decision, old, new: now, when, varies, merged, example }) {
  const { decisions } = state.outline;
  const colour = (value) =>
    decisions.find(({ name }) => name === decision)?.colours.find(([name]) => name === value)?.[1] ?? null;
  const change =
    merged && !varies
      ? ["Now always ", chip(now, colour(now)), h("span.muted", ` where some got ${old}`)]
      : [varies && "for example ", arrow(old, now, colour)];
  const where = when.map((part, at) => [at ? ", and " : "when ", h("code", part)]);
  const everywhere = varies ? "for some or all inputs " : !when.length && "for every input";
  return h(
    "li",
    h(
      "div.heading",
      h("span", decisions.length > 1 && h("strong", `${decision}: `), change),
      exampleLink(example, decision),
    ),
    h("p", everywhere, where),
  );
}

function decided({ outcomes, rows: total, labelled }) {
  const line = ({ value, words, rows, was, wrong }) =>
    h(
      "tr",
      h("td", chip(words)),
      h("td.wide", bar(rows / total, colourOf(words))),
      h("td.number", rowsLink(plural(rows, "row"), { kind: "outcome", value }, `Rows decided as ${words}`)),
      h(
        "td.number.muted",
        was !== null && was !== rows ? `${rows > was ? "+" : "−"}${count(Math.abs(rows - was))}` : "",
      ),
      labelled &&
        h(
          "td.number",
          wrong > 0 &&
            rowsLink(
              `${count(wrong)} wrong`,
              { kind: "outcome", value, only_wrong: true },
              `Rows decided as ${words}`,
            ),
        ),
    );
  return [h("h3", "How the rows are decided"), h("table.plain", h("tbody", outcomes.map(line)))];
}

export const changesView = { id: "changes", title: "Changes", start };
