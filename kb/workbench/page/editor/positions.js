// Between the language server's places and the editor's. Both count characters in UTF-16 units.

import { Decoration, EditorView, StateEffect, StateField } from "../codemirror/index.js";

export function offsetOf(doc, { line, character }) {
  if (line >= doc.lines) return doc.length;
  const { from, to } = doc.line(line + 1);
  return Math.min(from + character, to);
}

export const rangeOf = (doc, { start, end }) => ({ from: offsetOf(doc, start), to: offsetOf(doc, end) });

export function questionAt(doc, offset) {
  const line = doc.lineAt(offset);
  return { text: doc.toString(), line: line.number - 1, character: offset - line.from };
}

/** Ranges that move with the text until the server gives new ones. */
export function movingRanges(provide = (field) => EditorView.decorations.from(field)) {
  const replace = StateEffect.define();
  const field = StateField.define({
    create: () => Decoration.none,
    update: (ranges, step) =>
      step.effects.find((each) => each.is(replace))?.value ?? ranges.map(step.changes),
    provide,
  });
  return { field, of: (ranges) => replace.of(Decoration.set(ranges, true)) };
}
