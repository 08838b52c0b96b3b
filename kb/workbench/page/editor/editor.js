// The text, in CodeMirror.

import { afterPause, askQuietly, oneAtATime } from "../api.js";
import { EditorView, basicSetup, foldService, isolateHistory, undo } from "../codemirror/index.js";
import { follow, state, update } from "../state.js";
import { measuredRules } from "../rules.js";
import { assists, offerFixes } from "./assists.js";
import { margin, withFigures } from "./margin.js";
import { colouring, marks, underlining } from "./marks.js";

const KEYSTROKES = 30; // milliseconds in which they are read as one

export class Editor {
  #view;

  constructor(parent) {
    const extensions = [
      basicSetup,
      marks,
      state.table ? margin : [],
      assists,
      foldService.of(indentedUnder),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "The rules" }),
      EditorView.updateListener.of(({ docChanged, state: { doc, selection } }) => {
        update({ line: doc.lineAt(selection.main.head).number, ...(docChanged && { text: doc.toString() }) });
      }),
    ];
    this.#view = new EditorView({ parent, doc: state.text, extensions });
    const read = oneAtATime(() => this.#read());
    follow(["text", "changesSeen"], afterPause(KEYSTROKES, read));
    follow(["findings"], () =>
      this.#mark(state.findings.text, (doc) => underlining(doc, state.findings.diagnostics)),
    );
    follow(["figures"], () => this.#mark(state.figures.text, (doc) => withFigures(doc, measuredRules())));
    follow(["wantedLine"], () => this.#goTo(state.wantedLine.line));
    read();
  }

  async #read() {
    const text = state.text;
    const read = await askQuietly("read", { text });
    if (!read) return;
    this.#mark(text, (doc) => [
      colouring(doc, read.tokens, read.token_types),
      underlining(doc, read.diagnostics),
    ]);
  }

  /** Marks that were worked out for another text would stand in the wrong places. */
  #mark(text, effectsFor) {
    if (text === state.text) this.#view.dispatch({ effects: effectsFor(this.#view.state.doc) });
  }

  #goTo(number) {
    const { doc } = this.#view.state;
    const line = doc.line(Math.min(number, doc.lines));
    const anchor = line.from + Math.max(line.text.search(/\S/), 0);
    this.#view.dispatch({
      selection: { anchor },
      effects: EditorView.scrollIntoView(anchor, { y: "nearest", yMargin: 80 }),
    });
    this.focus();
  }

  /** One step for Undo. It touches only the stretch that differs, so the cursor and the scroll stay. */
  replace(text, { reveal = false } = {}) {
    const old = state.text;
    if (text === old) return;
    const shortest = Math.min(old.length, text.length);
    let [from, tail] = [0, 0];
    while (from < shortest && old[from] === text[from]) from++;
    while (tail < shortest - from && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
    this.#view.dispatch({
      changes: { from, to: old.length - tail, insert: text.slice(from, text.length - tail) },
      annotations: isolateHistory.of("full"),
      ...(reveal && { selection: { anchor: text.length - tail }, scrollIntoView: true }),
    });
    if (reveal) this.focus();
  }

  fixAt(line) {
    this.#goTo(line);
    offerFixes(this.#view);
  }

  undo() {
    undo(this.#view);
  }

  focus() {
    this.#view.focus();
  }
}

/** A line that ends in a colon folds away the lines that are indented under it. */
function indentedUnder({ doc }, start) {
  const head = doc.lineAt(start);
  if (!/^[^#]*:\s*(#.*)?$/.test(head.text)) return null;
  const depth = (line) => line.text.search(/\S/);
  let to = head.to;
  for (let number = head.number + 1; number <= doc.lines; number++) {
    const line = doc.line(number);
    if (depth(line) > depth(head)) to = line.to;
    else if (depth(line) >= 0) break;
  }
  return to > head.to ? { from: head.to, to } : null;
}
