// Colours, and the underlines of errors and findings.

import { Decoration } from "../codemirror/index.js";
import { movingRanges, offsetOf, rangeOf } from "./positions.js";

const SEVERITIES = [null, "error", "warning", "info"];
const colours = movingRanges();
const underlines = movingRanges();

export const marks = [colours.field, underlines.field];

/** A line that wraps goes on a little to the right of its indent. */
const hanging = (indent) =>
  Decoration.line({ attributes: { style: `--hang: ${Math.min(indent, 40) + 2}ch` } });

/** From semantic tokens: five numbers each, with places counted from the token before. */
export function colouring(doc, tokens, types) {
  const styles = types.map((type) => Decoration.mark({ class: `token-${type}` }));
  const ranges = [];
  for (let at = 0, line = 0, character = 0; at < tokens.length; at += 5) {
    const [down, along, length, type] = tokens.slice(at, at + 4);
    line += down;
    character = down ? along : character + along;
    const from = offsetOf(doc, { line, character });
    if (down || !at) ranges.push(hanging(character).range(from - character));
    ranges.push(styles[type].range(from, from + length));
  }
  return colours.of(ranges);
}

export function underlining(doc, diagnostics) {
  const ranges = diagnostics.flatMap(({ range, message, severity }) => {
    const { from, to } = rangeOf(doc, range);
    const spec = { class: `underline ${SEVERITIES[severity]}`, message, severity: SEVERITIES[severity] };
    const start = from < to ? from : Math.max(from - 1, doc.lineAt(from).from); // something is missing here
    return start < to ? [Decoration.mark(spec).range(start, to)] : [];
  });
  return underlines.of(ranges);
}

/** The `message` and `severity` of each underline in a stretch of the text. */
export function underlinesIn(editorState, from, to) {
  const found = [];
  editorState.field(underlines.field).between(from, to, (_from, _to, { spec }) => void found.push(spec));
  return found;
}
