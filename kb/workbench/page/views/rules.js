// The rules as a table, to sort and filter.

import { fill, h } from "../dom.js";
import { measuredRules, showRuleRows } from "../rules.js";
import { state } from "../state.js";
import { chip, count, decisionShown, lineLink, link, percent, plural } from "../widgets.js";

const MOST_SHOWN = 500;
const WITHOUT_CONDITION = { DEFAULT: "no other rule applies", ALWAYS: "always" };
const condition = (rule) =>
  rule.condition ? h("code", rule.condition) : h("span.muted", WITHOUT_CONDITION[rule.role]);

// A column is shown if some rule has a value for its key.
const COLUMNS = [
  { key: "place", title: "Rule", cell: (rule) => lineLink(rule.title, rule.line) },
  {
    key: "condition",
    title: "If",
    cell: (rule) => [rule.role === "OVERRIDE" && h("span.tag", "override"), condition(rule)],
  },
  { key: "conclusion", title: "Then", cell: (rule) => chip(rule.conclusion, rule.colour) },
  { key: "weight", title: "Points", number: true, cell: (rule) => rule.weight },
  {
    key: "rows",
    title: "Rows",
    number: true,
    cell: (rule) => link(count(rule.rows), () => showRuleRows(rule), "Show these rows"),
  },
  {
    key: "precision",
    title: "Right",
    number: true,
    cell: (rule) => h(rule.poor ? "span.worse" : "span", percent(rule.precision)),
  },
];

function start(panel) {
  let order = { key: "place", sign: 1 };
  const filter = h("input", {
    type: "search",
    placeholder: "Filter the rules",
    "aria-label": "Filter the rules",
    oninput: render,
  });
  const [summary, table] = [h("span.muted"), h("table.grid.rules")];
  fill(panel.body, h("div.toolbar", filter, summary), table);

  function compare(first, second) {
    const [a, b] = [first[order.key], second[order.key]];
    if (a == null || b == null) return (a == null) - (b == null);
    return order.sign * (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
  }

  function heading({ key, title, number }) {
    function onclick() {
      order = { key, sign: order.key === key ? -order.sign : number ? -1 : 1 };
      render();
    }
    const sorted = order.key === key && (order.sign > 0 ? "ascending" : "descending");
    return h(
      number ? "th.number" : "th",
      { "aria-sort": sorted },
      h("button", { onclick, "data-key": key }, title),
    );
  }

  function render() {
    const all = measuredRules()
      .filter((rule) => rule.decision === state.measured)
      .map((rule, place) => ({ ...rule, place }));
    const words = filter.value.toLowerCase().split(/\s+/);
    const matches = (rule) =>
      words.every((word) =>
        `${rule.title} ${rule.condition ?? ""} ${rule.conclusion}`.toLowerCase().includes(word),
      );
    const shown = all.filter(matches).sort(compare).slice(0, MOST_SHOWN);
    const columns = COLUMNS.filter(({ key }) => all.some((rule) => rule[key] != null));
    const cell = (rule, { key, number, cell }) =>
      h(number ? "td.number" : "td", (rule[key] != null || key === "condition") && cell(rule));
    const part = shown.length < all.length ? `${count(shown.length)} of ` : "";
    summary.textContent = `${part}${plural(all.length, "rule")}: ${decisionShown()?.meaning}`;
    fill(
      table,
      h("thead", h("tr", columns.map(heading))),
      h(
        "tbody",
        shown.map((rule) =>
          h(
            "tr",
            columns.map((column) => cell(rule, column)),
          ),
        ),
      ),
    );
  }

  panel.follow(["outline", "figures", "measured"], render);
}

export const rulesView = { id: "rules", title: "Rules", start };
