// A tree whose branches fold. What was folded stays so from one edit to the next.

import { h } from "../dom.js";
import { chip, count, plural } from "../widgets.js";

const ROOM = 32; // nodes that are shown at first

/** How many levels can start open. */
function levelsThatFit(root) {
  let [levels, level, shown] = [1, root.children, root.children.length];
  while (level.length) {
    level = level.flatMap((node) => node.children);
    shown += level.length;
    if (shown > ROOM) break;
    levels++;
  }
  return levels;
}

const leavesOf = (node) =>
  node.children.length ? node.children.reduce((sum, child) => sum + leavesOf(child), 0) : 1;

export class Tree {
  #opened = new Map(); // by a branch's place in the tree, for those that were opened or folded
  #element = null;

  draw(root, decision) {
    const levels = levelsThatFit(root);
    return (this.#element = h("ul.tree", this.#branch({ ...root, test: decision }, [decision], levels)));
  }

  /** Opens the branches above the first node of a line. */
  reveal(line) {
    const own = this.#element?.querySelector(`[data-lines~="${line}"]`)?.closest("li");
    for (let item = own?.parentElement.closest("li"); item; item = item.parentElement.closest("li")) {
      item.querySelector(":scope > .node > .fold[aria-expanded=false]")?.click();
    }
  }

  #branch(node, place, levels) {
    const { children, on_path } = node;
    const box = h(
      `button.box.${children.length ? "fork" : "leaf"}.${on_path ? "on-path" : ""}`,
      { "data-lines": node.lines.join(" ") },
      h("code", node.test),
      !children.length && chip(node.cut_short ? `${node.result} …` : node.result, node.colour),
      shares(node.counts),
    );
    if (!children.length) return h(on_path ? "li.on-path" : "li", h("div.node", box));
    const key = place.join("/");
    const list = h(
      "ul",
      children.map((child, at) => this.#branch(child, [...place, at], levels)),
    );
    const hiddenPart = h("span.muted", plural(leavesOf(node), "path"));
    const fold = h("button.fold", { "aria-label": `Branches of ${node.test}`, "data-key": key });
    const show = (open) => {
      fold.ariaExpanded = open;
      [list.hidden, hiddenPart.hidden] = [!open, open];
    };
    fold.onclick = () => {
      this.#opened.set(key, list.hidden);
      show(list.hidden);
    };
    show(on_path || (this.#opened.get(key) ?? place.length <= levels));
    return h(on_path ? "li.on-path" : "li", h("div.node", fold, box, hiddenPart), list);
  }
}

function shares(counts) {
  const total = counts.reduce((sum, [, rows]) => sum + rows, 0);
  if (!total) return null;
  const title = `In the file's counts: ${counts.map(([name, rows]) => `${name} ${count(rows)}`).join(", ")}`;
  const parts = counts.map(([, rows, colour]) => h("span", { "--share": rows / total, "--colour": colour }));
  return h("span.counts", { title }, counts.length > 0 && h("span.shares", parts), count(total));
}
