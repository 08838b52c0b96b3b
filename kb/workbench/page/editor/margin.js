// Each rule's rows and precision, beside its line.

import { GutterMarker, gutter } from "../codemirror/index.js";
import { h } from "../dom.js";
import { count, percent, plural } from "../widgets.js";
import { showRuleRows } from "../rules.js";
import { movingRanges } from "./positions.js";

class Figures extends GutterMarker {
  constructor(rule) {
    super();
    this.rule = rule;
  }

  toDOM() {
    const { rows, precision, poor } = this.rule;
    const judged = precision !== null;
    const title = `${plural(rows, "row")}${judged ? `, ${percent(precision)} right` : ""}. Click to see them.`;
    return h(
      "div.rule-figures",
      { title, onclick: () => showRuleRows(this.rule) },
      h(rows ? "span" : "span.poor", count(rows)),
      judged && h(poor ? "span.share.poor" : "span.share", percent(precision, 0)),
    );
  }
}

const figures = movingRanges(() => []);

export const margin = [
  figures.field,
  gutter({ class: "figures-margin", markers: (view) => view.state.field(figures.field) }),
];

export function withFigures(doc, rules) {
  const counted = rules.filter((rule) => rule.line && rule.rows !== undefined);
  return figures.of(counted.map((rule) => new Figures(rule).range(doc.line(rule.line).from)));
}
