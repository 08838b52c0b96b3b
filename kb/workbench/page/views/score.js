// The gains curve of a score, and a cut-off to drag along it.

import { ask } from "../api.js";
import { note } from "../banners.js";
import { fill, h, svg } from "../dom.js";
import { MEASURING, measuring, state, update } from "../state.js";
import { count, percent, plural, rowsLink, select } from "../widgets.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [600, 300, 70, 24, 12, 46];
const x = (share) => LEFT + share * (WIDTH - LEFT - RIGHT);
const y = (share) => HEIGHT - BOTTOM - share * (HEIGHT - TOP - BOTTOM);

function start(panel, editor) {
  let cutoff = 0.5; // it outlasts edits

  async function addRules(positive, probability) {
    const text = state.text;
    try {
      const added = await ask("cutoff", { ...measuring(text), positive, probability });
      if (state.text === text) editor.replace(added.text, { reveal: true });
    } catch (error) {
      note("cutoff", "warning", error.message);
    }
  }

  function render({ positive, classes, stops, saved }) {
    const all = stops.at(-1);
    const shares = sharesOf(stops);
    const [handle, readout] = [
      svg("g.handle", svg("line", { y1: y(0), y2: y(1) }), svg("circle", { r: 7 })),
      h("div.readout"),
    ];
    let chosen;

    function choose(at) {
      chosen = Math.min(Math.max(at, 0), stops.length - 1);
      const [{ probability, points, rows, positives }, [taken, caught]] = [stops[chosen], shares[chosen]];
      const limit = `${Number((100 * probability).toPrecision(12))}%`;
      handle.setAttribute("transform", `translate(${x(taken)})`);
      handle.lastChild.setAttribute("cy", y(caught));
      Object.assign(chart, {
        ariaValueNow: chosen,
        ariaValueText: `${limit}: takes ${percent(taken)}, catches ${percent(caught)}`,
      });
      const figure = (label, value, more) =>
        h("div.tile", h("span.label", label), h("span.value", value), h("span.change", more));
      fill(
        readout,
        figure(
          "From a chance of",
          limit,
          points !== null && `points ${positive === classes[0] ? "from" : "up to"} ${points}`,
        ),
        figure(
          "Takes",
          percent(taken),
          rowsLink(
            plural(rows, "row"),
            { kind: "above", value: positive, probability },
            `Rows from ${limit} up`,
          ),
        ),
        figure("Catches", percent(caught), `${count(positives)} of ${count(all.positives)} ${positive}`),
        figure("False alarms", count(rows - positives), `${percent(1 - positives / rows)} of those taken`),
      );
    }

    function move(at) {
      choose(at);
      cutoff = stops[chosen].probability;
    }

    function drag(event) {
      if (event.type === "pointerdown") chart.setPointerCapture(event.pointerId);
      if (!chart.hasPointerCapture(event.pointerId)) return;
      const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(
        chart.getScreenCTM().inverse(),
      );
      const distances = shares.map(([taken]) => Math.abs(x(taken) - point.x));
      move(distances.indexOf(Math.min(...distances)));
    }

    function onkeydown(event) {
      const step = {
        ArrowLeft: -1,
        ArrowRight: 1,
        PageDown: -10,
        PageUp: 10,
        Home: -stops.length,
        End: stops.length,
      }[event.key];
      if (!step) return;
      event.preventDefault();
      move(chosen + step);
    }

    const slider = {
      role: "slider",
      tabindex: 0,
      "aria-label": "Cut-off",
      "aria-valuemin": 0,
      "aria-valuemax": stops.length - 1,
    };
    const events = { onpointerdown: drag, onpointermove: drag, onkeydown };
    const chart = svg(
      "svg.gains",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "data-key": "chart", ...slider, ...events },
      axes(positive),
      curve("chance", [[1, 1]]),
      saved && curve("saved", sharesOf(saved)),
      curve("now", shares),
      handle,
    );
    choose(stops.findLastIndex((stop) => stop.probability >= cutoff));
    const choice = select(
      { "aria-label": "Class to look for" },
      classes.map((name) => [name, name]),
      positive,
      (name) => update({ positive: name }),
    );
    const add = h(
      "button.end",
      { onclick: () => addRules(positive, stops[chosen].probability) },
      "Add this cut-off to the rules",
    );
    const key = h(
      "p.key",
      h("span.now", "these rules"),
      saved && h("span.saved", "saved version"),
      h("span.chance", "picking at random"),
    );
    return [h("div.toolbar", h("span", "Looking for ", choice), add), readout, chart, key];
  }

  panel.follow(MEASURING, () => panel.load(panel.body, "score", measuring(), render));
}

function sharesOf(stops) {
  const all = stops.at(-1);
  return stops.map(({ rows, positives }) => [rows / all.rows, positives / all.positives]);
}

function curve(kind, shares) {
  return svg(`polyline.${kind}`, {
    points: [[0, 0], ...shares].map(([taken, caught]) => `${x(taken)},${y(caught)}`).join(" "),
  });
}

function axes(positive) {
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => [
    svg("line", { x1: x(0), x2: x(1), y1: y(share), y2: y(share) }),
    svg("text", { x: x(0) - 8, y: y(share) + 4, "text-anchor": "end" }, percent(share, 0)),
    svg("text", { x: x(share), y: y(0) + 17, "text-anchor": "middle" }, percent(share, 0)),
  ]);
  return svg(
    "g.axes",
    ticks,
    svg(
      "text",
      { x: x(0.5), y: HEIGHT - 5, "text-anchor": "middle" },
      "Share of the rows taken, likeliest first",
    ),
    svg(
      "text",
      { transform: `translate(13 ${y(0.5)}) rotate(-90)`, "text-anchor": "middle" },
      `Share of “${positive}” caught`,
    ),
  );
}

export const scoreView = { id: "score", title: "Score", offered: () => state.figures?.has_score, start };
