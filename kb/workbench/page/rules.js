// The rules of the last text that ran, with their figures.

import { showRows, state } from "./state.js";

export function measuredRules() {
  const { outline, figures, working } = state;
  const coverage = new Map(figures?.text === working ? figures.coverage : []);
  return (outline?.decisions ?? []).flatMap(({ name, rules, is_vote }) =>
    rules.map((rule, place) => {
      const [rows, precision] = coverage.get(name)?.[place] ?? [];
      const poor = !is_vote && precision !== null && precision < 0.5; // in a vote, a weak sign still helps
      return { ...rule, decision: name, rows, precision, poor };
    }),
  );
}

export const ruleAtCursor = () =>
  measuredRules().find((rule) => rule.line <= state.line && state.line <= rule.last_line);

export function blockAtCursor() {
  const { outline, line } = state;
  const owner = outline?.decisions.find(({ blocks }) => blocks.includes(line));
  return owner && { decision: owner.name, line, title: `the branch on line ${line}` };
}

export function showRuleRows({ decision, title }) {
  showRows({ kind: "rule", decision, rule: title }, `Rows of ${title}`);
}
