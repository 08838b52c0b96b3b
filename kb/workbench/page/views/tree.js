// A tree whose branches fold. What was folded stays so from one edit to the next.

import { fill, h } from "../dom.js";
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

/** The positions among their siblings of the nodes that lead to the first one of a line; or null. */
function wayTo(node, line) {
  if (node.lines.includes(line)) return [];
  for (const [at, child] of node.children.entries()) {
    const rest = wayTo(child, line);
    if (rest) return [at, ...rest];
  }
  return null;
}

export class Tree {
  #opened = new Map(); // by a branch's place in the tree, for those that were opened or folded
  #root = null;
  #element = null;

  draw(root, decision) {
    this.#root = { ...root, test: decision };
    this.#element = h("ul.tree", this.#branch(this.#root, [decision], levelsThatFit(root)));
    return this.#element;
  }

  /** Opens the branches above the first node of a line. */
  reveal(line) {
    if (!this.#element?.isConnected) return;
    let item = this.#element.firstChild;
    for (const at of wayTo(this.#root, line) ?? []) {
      item.querySelector(":scope > .node > .fold[aria-expanded=false]")?.click();
      item = item.lastChild.children[at];
    }
  }

  #branch(node, place, levels) {
    const { children, on_path } = node;
    const item = on_path ? "li.on-path" : "li";
    const box = h(
      `button.box.${children.length ? "fork" : "leaf"}.${on_path ? "on-path" : ""}`,
      { "data-lines": node.lines.join(" ") },
      h("code", node.test),
      !children.length && chip(node.cut_short ? `${node.result} …` : node.result, node.colour),
      shares(node.counts),
    );
    if (!children.length) return h(item, h("div.node", box));
    const key = place.join("/");
    const [list, summary] = [h("ul"), h("span.muted", plural(leavesOf(node), "path"))];
    const fold = h("button.fold", { "aria-label": `Branches of ${node.test}`, "data-key": key });
    const show = (open) => {
      fold.ariaExpanded = open;
      summary.hidden = open;
      fill(list, open && children.map((child, at) => this.#branch(child, [...place, at], levels)));
    };
    fold.onclick = () => {
      this.#opened.set(key, !list.firstChild);
      show(!list.firstChild);
    };
    show(on_path || (this.#opened.get(key) ?? place.length <= levels));
    return h(item, h("div.node", fold, box, summary), list);
  }
}

function shares(counts) {
  const total = counts.reduce((sum, [, rows]) => sum + rows, 0);
  if (!total) return null;
  const title = `In the file's counts: ${counts.map(([name, rows]) => `${name} ${count(rows)}`).join(", ")}`;
  const parts = counts.map(([, rows, colour]) => h("span", { "--share": rows / total, "--colour": colour }));
  return h("span.counts", { title }, counts.length > 0 && h("span.shares", parts), count(total));
}
