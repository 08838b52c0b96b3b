// Messages across the top of the page, one for each topic.

import { byId, h } from "./dom.js";

const shown = new Map();

/** `actions` are functions by the words of their buttons. */
export function banner(topic, tone, message, actions = {}) {
  if (shown.get(topic)?.firstChild.textContent === message) return;
  const buttons = Object.entries(actions).map(([words, onclick]) => h("button", { onclick }, words));
  dismiss(topic);
  shown.set(topic, byId("banners").appendChild(h(`div.banner.${tone}`, h("span", message), buttons)));
}

export function note(topic, tone, message, actions = {}) {
  banner(topic, tone, message, { ...actions, OK: () => dismiss(topic) });
}

export function dismiss(topic) {
  shown.get(topic)?.remove();
  shown.delete(topic);
}
