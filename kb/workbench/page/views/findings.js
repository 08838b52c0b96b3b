// What is proved to be wrong, and what is proved to be right.

import { fill, h } from "../dom.js";
import { follow, state } from "../state.js";
import { count, empty, exampleLink, lineLink, link } from "../widgets.js";

const SEVERITIES = { error: "Error", warning: "Warning", info: "Advice" };

function start(panel, editor) {
  function item({ severity, code, message, line, rules, example, decision }) {
    const others = rules.filter((rule) => rule.line !== line);
    const here = rules.find((rule) => rule.line === line)?.title ?? `line ${line}`;
    return h(
      "li",
      h("p", h(`span.severity.${severity}`, { title: code }, SEVERITIES[severity]), message),
      h(
        "div.links",
        lineLink(here, line),
        others.map((rule) => lineLink(rule.title, rule.line)),
        exampleLink(example, decision),
        link("Fix…", () => editor.fixAt(line)),
      ),
    );
  }

  function render() {
    const busy = state.findings?.text !== state.text;
    panel.body.ariaBusy = busy ? "true" : null;
    if (busy) return;
    const { findings, total, conclusions } = state.findings;
    fill(
      panel.body,
      findings.length
        ? h("ul.items", findings.map(item))
        : empty("Nothing found", "No conflict, gap, dead rule or broken promise."),
      total > findings.length && h("p.muted", `${count(total - findings.length)} more are not shown.`),
      conclusions.length > 0 &&
        h(
          "section",
          h("h3", "What is proved"),
          conclusions.map((sentence) => h("p", sentence)),
        ),
    );
  }

  panel.follow(["findings", "text"], render, false);
  follow(["findings"], () => {
    const { findings, total } = state.findings;
    panel.badge.textContent = total ? count(total) : "";
    panel.badge.className = `badge ${findings[0]?.severity ?? ""}`;
  });
}

export const findingsView = { id: "findings", title: "Findings", start };
