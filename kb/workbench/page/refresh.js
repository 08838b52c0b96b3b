// Follows each pause in typing: first the figures, and then the proofs.

import { afterPause, ask, askQuietly, oneAtATime } from "./api.js";
import { byId } from "./dom.js";
import { follow, measuring, state, update } from "./state.js";

const PAUSE = 200; // milliseconds

async function measure() {
  const text = state.text;
  if (!text.trim()) return update({ problem: "There are no rules yet." });
  performance.mark("pause");
  const asked = [ask("outline", { text }), state.table && ask("figures", measuring(text))];
  byId("figures").ariaBusy = "true";
  const [outline, figures] = await Promise.allSettled(asked);
  byId("figures").ariaBusy = null;
  if (outline.reason) return update({ problem: outline.reason.message });
  const names = outline.value.decisions.map((each) => each.name);
  update({
    working: text,
    outline: outline.value,
    figures: figures.value ? { ...figures.value, text } : state.figures,
    problem: figures.reason?.message ?? null,
    measured: [figures.value?.decision, state.decision].find((name) => names.includes(name)) ?? names.at(-1),
  });
  performance.measure("figures", "pause");
}

async function prove() {
  const text = state.text;
  const found = await askQuietly("findings", { text });
  if (found && text === state.text) update({ findings: { ...found, text } });
}

export function followTyping() {
  const refresh = oneAtATime(async () => {
    await measure();
    prove();
  });
  follow(["text"], afterPause(PAUSE, refresh));
  follow(["saved", "changesSeen", "decision", "part", "positive"], refresh);
  refresh();
}
