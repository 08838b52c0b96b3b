// One case: a form made from the INPUT lines, with its decision and why.

import { afterPause } from "../api.js";
import { fill, h } from "../dom.js";
import { openCase, state, update } from "../state.js";
import { chip, clearCaseLink, empty, lineLink, link, percent, select } from "../widgets.js";

const TYPING = 150; // milliseconds
const FORMATS = { DATE: "yyyy-mm-dd", DATETIME: "yyyy-mm-dd hh:mm", TIME: "hh:mm", TEXT: "text" };

function range(low, high) {
  if (low && high) return `${low} to ${high}`;
  return low ? `${low} or more` : high ? `up to ${high}` : "a number";
}

function fillWithSamples() {
  openCase(
    Object.fromEntries(state.outline.inputs.map(({ name, sample }) => [name, sample])),
    "A made-up case",
  );
}

function start(panel) {
  const [title, form, answer] = [
    h("div.toolbar"),
    h("form.case", { onsubmit: (event) => event.preventDefault() }),
    h("div.answer"),
  ];
  fill(panel.body, title, form, answer);
  let typed; // the record as this form last gave it, which needs no new form

  function enter(name, value) {
    typed = { ...state.record, [name]: value };
    update({
      record: typed,
      recordTitle: state.recordTitle.replace(/(, changed)?$/, state.recordTitle && ", changed"),
    });
  }

  function control({ name, kind, values, optional, type, bounds }) {
    const value = Object.hasOwn(state.record ?? {}, name) ? state.record[name] : "";
    if (kind === "SET") {
      const options = [...new Set(["", ...values, value])].map((each) => [
        each,
        each || (optional ? "(blank)" : ""),
      ]);
      return select({ "data-key": name }, options, value, (chosen) => enter(name, chosen));
    }
    return h("input", {
      value,
      placeholder: FORMATS[kind] ?? range(...bounds),
      title: type,
      "data-key": name,
      autocomplete: "off",
      oninput: (event) => enter(name, event.target.value),
    });
  }

  function makeForm() {
    fill(
      form,
      state.outline.inputs.map((input) => h("label.field", h("span", input.name), control(input))),
    );
  }

  function explain() {
    if (state.record)
      return panel.load(
        answer,
        "case",
        { text: state.working, decision: state.measured, record: state.record },
        explanation,
      );
    const others = state.table
      ? "Or click a row's number under Rows."
      : "Or open the example of a finding or a change.";
    panel.show(
      answer,
      empty("Fill in a case", `You get its decision, the reason, and what would change it. ${others}`),
    );
  }

  panel.follow(["outline"], makeForm);
  panel.follow(["record"], () => {
    if (state.record !== typed) makeForm();
    fill(
      title,
      h("strong", state.recordTitle || "Your case"),
      state.record ? clearCaseLink() : link("Fill in made-up values", fillWithSamples),
    );
  });
  panel.follow(["record", "working", "measured", "changesSeen"], afterPause(TYPING, explain));
}

function explanation({ decision, value, outputs, confidence, rules, sections, counterfactual }) {
  const tryIt =
    counterfactual &&
    link("Try this change", () =>
      openCase({ ...state.record, ...counterfactual.record }, "The changed case"),
    );
  const section = ({ title, body }) =>
    h("section", h("h3", title), body.split("\n").map(printed), title === "What would change it" && tryIt);
  return [
    h(
      "div.decision",
      h("span.outcome", `${decision} `, chip(value)),
      confidence !== null && confidence < 1 && h("span.muted", `${percent(confidence)} confidence`),
      h(
        "span.links",
        rules.map((rule) => lineLink(rule.title, rule.line)),
      ),
      h("button.end", { onclick: () => update({ tab: "diagram" }) }, "Show its path"),
      outputs.length > 0 &&
        h(
          "dl",
          outputs.map(([name, words]) => h("div", h("dt", name), h("dd", words))),
        ),
    ),
    sections.map(section),
  ];
}

function printed(line) {
  const linedUp = /\S {2}|^ {4}/.test(line); // in columns, for a terminal
  const words = line.trimStart();
  return h(linedUp ? "p.printed.columns" : "p.printed", { "--indent": line.length - words.length }, words);
}

export const caseView = { id: "case", title: "Case", start };
