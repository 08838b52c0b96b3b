// Edits that would make the rule at the cursor fit the table better.

import { afterPause } from "../api.js";
import { fill, h } from "../dom.js";
import { blockAtCursor, ruleAtCursor } from "../rules.js";
import { state } from "../state.js";
import { empty } from "../widgets.js";

const CURSOR_AT_REST = 250; // milliseconds

function start(panel, editor) {
  const [heading, list] = [h("div.toolbar"), h("div")];
  fill(panel.body, heading, list);
  let asked;

  function card({ summary, effect, patch, text }, from) {
    const line = ([sign, , words]) => h(sign === "+" ? "ins" : "del", words.trim().replace(/\s{2,}/g, " "));
    // It replaces the whole text, so it must not be applied over later typing.
    const onclick = () => state.text === from && editor.replace(text, { reveal: true });
    return h(
      "li",
      h("div.heading", h("strong", summary), h("button.apply", { onclick }, "Apply")),
      h("p.muted", effect),
      h("div.patch", patch.map(line)),
    );
  }

  function suggest() {
    const rule = ruleAtCursor() ?? blockAtCursor();
    const question = {
      text: state.working,
      decision: rule?.decision ?? state.measured,
      line: rule?.line ?? null,
    };
    const key = JSON.stringify([question, state.changesSeen]);
    if (key === asked) return;
    asked = key;
    const others = rule
      ? "Put the cursor outside a rule for all of them."
      : "Put the cursor on a rule for that one alone.";
    fill(
      heading,
      h("strong", rule ? `For ${rule.title}` : `For all rules of ${question.decision}`),
      h("span.muted", others),
    );
    panel.load(list, "suggest", question, ({ edits, notes }) => [
      edits.length
        ? h(
            "ul.items",
            edits.map((edit) => card(edit, question.text)),
          )
        : empty("Nothing to suggest"),
      notes.map((note) => h("p.muted", note)),
    ]);
  }

  panel.follow(["working", "line", "measured", "changesSeen"], afterPause(CURSOR_AT_REST, suggest));
  panel.follow(["text", "working"], () => (list.inert = state.text !== state.working));
}

export const suggestionsView = {
  id: "suggestions",
  title: "Suggestions",
  offered: () => state.figures?.labelled,
  start,
};
