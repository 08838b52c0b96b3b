// The rows behind a figure.

import { h } from "../dom.js";
import { MEASURING, follow, measuring, openCase, showRows, state, update } from "../state.js";
import { chip, count, empty, link, plural } from "../widgets.js";

function rowAsCase({ number, cells }, inputs) {
  openCase(Object.fromEntries(inputs.map(([name, at]) => [name, cells[at]])), `Row ${count(number)}`);
}

function start(panel) {
  let page = 0;
  const load = () =>
    panel.load(panel.body, "rows", { ...measuring(), selection: state.selection, page }, render);

  function pager({ total, page: shown, page_size: size }) {
    function turn(words, label, to) {
      const onclick = () => {
        page = to;
        load();
      };
      return h(
        "button",
        { onclick, "aria-label": label, "data-key": label, disabled: to < 0 || to * size >= total },
        words,
      );
    }
    const range = `${count(shown * size + 1)}–${count(Math.min((shown + 1) * size, total))} of ${count(total)}`;
    if (total <= size) return h("span.end.muted", plural(total, "row"));
    return h(
      "span.end",
      h("span.muted", range),
      turn("‹", "Previous rows", shown - 1),
      turn("›", "Next rows", shown + 1),
    );
  }

  function render(found) {
    const { selection } = state;
    const onchange = (event) => update({ selection: { ...selection, only_wrong: event.target.checked } });
    const onlyWrong = h("input", {
      type: "checkbox",
      checked: selection.only_wrong,
      onchange,
      "data-key": "wrong",
    });
    return [
      h(
        "div.toolbar",
        h("strong", selection.title),
        selection.kind !== "all" && link("Show all", () => showRows({ kind: "all" }, "All rows")),
        found.classified &&
          !["wrong", "missed"].includes(selection.kind) &&
          h("label", onlyWrong, " Only mistakes"),
        pager(found),
      ),
      found.total ? table(found) : empty("No such rows"),
    ];
  }

  follow(["selection"], () => (page = 0));
  panel.follow([...MEASURING, "selection"], load);
}

function table({ result, columns, rows, inputs, has_label }) {
  const isNumber = columns.map((_, at) => rows.every(({ cells }) => !Number.isNaN(Number(cells[at]))));
  const heading = (name, at) =>
    h(isNumber[at] ? "th.number" : "th", has_label && at === 0 ? `True ${name}` : name);
  const line = (row) =>
    h(
      "tr",
      h(
        "td.number",
        link(count(row.number), () => rowAsCase(row, inputs), "Open as a case"),
      ),
      h(
        "td",
        row.was !== null && [h("s.muted", row.was), " → "],
        chip(row.answer),
        row.wrong && h("span.worse", { title: "Wrong" }, " ✗"),
      ),
      row.cells.map((cell, at) => h(isNumber[at] ? "td.number" : "td", cell)),
    );
  const head = h("tr", h("th.number", "Row"), h("th", result), columns.map(heading));
  return h("table.grid.rows", h("thead", head), h("tbody", rows.map(line)));
}

export const rowsView = { id: "rows", title: "Rows", offered: () => state.table, start };
