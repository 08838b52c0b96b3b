// The tabs. A view is a function of its Panel and the editor, and works only while it is open.

import { ask } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { follow, state, update } from "./state.js";

class Panel {
  #asked = 0;

  constructor(id) {
    this.id = id;
    this.badge = h("span.badge");
    this.body = h("div");
    const attributes = { id: `panel-${id}`, role: "tabpanel", "aria-labelledby": `tab-${id}`, tabindex: 0 };
    this.element = h("div.panel", attributes, this.body);
  }

  /** Calls `react` when one of the keys has changed, as soon as the panel is open and the text has run. */
  follow(keys, react, needsRules = true) {
    let due = true;
    const catchUp = () => {
      if (!due || state.tab !== this.id || (needsRules && state.working === null)) return;
      due = false;
      react();
    };
    follow(keys, () => {
      due = true;
      catchUp();
    });
    follow(["tab", "working"], catchUp);
  }

  /** Fills `target` with what `render` makes of the answer. The old content stays until then, dimmed. */
  async load(target, job, question, render) {
    const mine = ++this.#asked;
    target.setAttribute("aria-busy", "true");
    const [{ value, reason }] = await Promise.allSettled([ask(job, question)]);
    if (mine !== this.#asked) return;
    target.removeAttribute("aria-busy");
    if (reason) fill(target, h("p.failure", reason.message));
    else if (value) fill(target, render(value));
    return value;
  }

  /** Fills `target` without a question, and drops the answer to any that is on its way. */
  show(target, ...content) {
    this.#asked++;
    target.removeAttribute("aria-busy");
    fill(target, content);
  }
}

export function makeTabs(views, editor) {
  const tabs = views.map(({ id, title, offered = () => true, start }) => {
    const panel = new Panel(id);
    const attributes = { id: `tab-${id}`, role: "tab", "aria-controls": panel.element.id };
    const button = h("button", { ...attributes, onclick: () => update({ tab: id }) }, title, panel.badge);
    start(panel, editor);
    return { id, offered, button, panel: panel.element };
  });
  fill(
    byId("tabs"),
    tabs.map((tab) => tab.button),
  );
  fill(
    byId("panels"),
    tabs.map((tab) => tab.panel),
  );

  function refresh() {
    for (const { id, offered, button, panel } of tabs) {
      const open = id === state.tab;
      const hadFocus = panel.contains(document.activeElement);
      button.hidden = !open && !offered();
      button.ariaSelected = open;
      button.tabIndex = open ? 0 : -1;
      panel.hidden = !open;
      if (hadFocus && !open) queueMicrotask(() => byId(`panel-${state.tab}`).focus());
    }
  }

  byId("tabs").onkeydown = (event) => {
    const shown = tabs.filter((tab) => !tab.button.hidden);
    const at = shown.findIndex((tab) => tab.id === state.tab);
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % shown.length, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    update({ tab: shown.at(to).id });
    shown.at(to).button.focus();
  };
  follow(["tab", "figures"], refresh);
  refresh();
}
