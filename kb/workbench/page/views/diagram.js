// The diagram, linked both ways with the text. Whatever stands for lines of the file has `data-lines`.

import { ask } from "../api.js";
import { note } from "../banners.js";
import { byId, fill, h } from "../dom.js";
import { ruleAtCursor } from "../rules.js";
import { showLine, state } from "../state.js";
import { clearCaseLink, decisionShown, select } from "../widgets.js";
import { picture } from "./picture.js";
import { Tree } from "./tree.js";

const VIEWS = [
  ["tree", "Tree"],
  ["rules", "Rules"],
  ["overlaps", "Overlaps"],
  ["dependencies", "What feeds what"],
];
const FORMATS = [
  ["", "Download"],
  ...["svg", "png", "pdf", "dot"].map((format) => [format, format.toUpperCase()]),
];
const ZOOM_STEP = 1.25;

function start(panel) {
  const [toolbar, canvas] = [h("div.toolbar"), h("div.canvas", { onclick: goToLine })];
  const tree = new Tree();
  let chosen = null;
  let zoom = 1;
  panel.body.classList.add("diagram");
  fill(panel.body, toolbar, canvas);

  function question() {
    const view = chosen ?? (decisionShown()?.is_tree ? "tree" : "rules");
    return { text: state.working, decision: state.measured, record: state.record, view };
  }

  function goToLine(event) {
    const lines = event.target.closest("[data-lines]")?.dataset.lines;
    if (lines) showLine(parseInt(lines));
  }

  function markCursor() {
    const line = ruleAtCursor()?.line ?? state.line;
    tree.reveal(line);
    for (const element of canvas.querySelectorAll(".at-cursor")) element.classList.remove("at-cursor");
    const marked = canvas.querySelectorAll(`[data-lines~="${line}"]`);
    for (const element of marked) element.classList.add("at-cursor");
    scrollTo(marked[0]);
  }

  /** Not `scrollIntoView`, which on a small screen would move the whole page away from the text. */
  function scrollTo(element) {
    if (!element) return;
    const [inner, outer] = [element.getBoundingClientRect(), canvas.getBoundingClientRect()];
    const beyond = (start, end) =>
      Math.min(inner[start] - outer[start] - 40, Math.max(inner[end] - outer[end] + 40, 0));
    canvas.scrollBy(beyond("left", "right"), beyond("top", "bottom"));
  }

  function zoomButton(sign, label, factor) {
    const onclick = () =>
      canvas.style.setProperty("--zoom", (zoom = Math.min(Math.max(zoom * factor, 0.2), 8)));
    return h("button", { onclick, "aria-label": label, "data-key": label }, sign);
  }

  async function download(format) {
    toolbar.querySelector("[aria-label=Download]").value = "";
    try {
      const drawn = await ask("download", { ...question(), format });
      if (!drawn) return;
      const href = URL.createObjectURL(
        new Blob([Uint8Array.from(atob(drawn.base64), (byte) => byte.charCodeAt(0))]),
      );
      h("a", { href, download: byId("name").textContent.replace(/(\.rules)?$/, `.${format}`) }).click();
      URL.revokeObjectURL(href);
    } catch (error) {
      note("download", "warning", error.message);
    }
  }

  async function draw() {
    const asked = question();
    fill(
      toolbar,
      select({ "aria-label": "Kind of diagram" }, VIEWS, asked.view, (view) => {
        chosen = view;
        draw();
      }),
      state.record && h("span.muted", `In bold: ${(state.recordTitle || "your case").toLowerCase()}`),
      state.record && clearCaseLink(),
      h(
        "span.end",
        zoomButton("−", "Zoom out", 1 / ZOOM_STEP),
        zoomButton("+", "Zoom in", ZOOM_STEP),
        select({ "aria-label": "Download" }, FORMATS, "", download),
      ),
    );
    const render = (drawn) =>
      drawn.tree
        ? [drawn.note && h("p.muted", drawn.note), tree.draw(drawn.tree, asked.decision)]
        : picture(drawn);
    if (!(await panel.load(canvas, "diagram", asked, render))) return;
    markCursor();
    scrollTo(canvas.querySelector(".leaf.on-path"));
  }

  panel.follow(["working", "measured", "record", "changesSeen"], draw);
  panel.follow(["line"], () => requestAnimationFrame(markCursor));
}

export const diagramView = { id: "diagram", title: "Diagram", start };
