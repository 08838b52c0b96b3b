// Completion, hover and fixes, as the language server gives them.

import { askQuietly } from "../api.js";
import {
  EditorState,
  EditorView,
  Prec,
  StateEffect,
  StateField,
  hoverTooltip,
  keymap,
  showTooltip,
} from "../codemirror/index.js";
import { h } from "../dom.js";
import { underlinesIn } from "./marks.js";
import { questionAt, rangeOf } from "./positions.js";

async function complete({ state, pos, explicit }) {
  const before = state.sliceDoc(pos - 1, pos);
  if (!explicit && !/[\p{L}_"{ ]/u.test(before)) return null;
  const found = await askQuietly("complete", {
    ...questionAt(state.doc, pos),
    own_words: !explicit && before === " ",
  });
  if (!found?.items.length) return null;
  const options = found.items.map((item) => ({
    label: item.filterText,
    displayLabel: item.label,
    detail: item.detail,
    sortText: item.sortText,
    apply: item.textEdit.newText,
  }));
  // Enter after a finished word must start a line, and not take a longer word.
  const { from } = rangeOf(state.doc, found.items[0].textEdit.range);
  const finished = options.some((option) => option.apply === state.sliceDoc(from, pos));
  return finished && !explicit ? null : { from, options };
}

/** What is known about a place: its findings, their fixes, and what its name or rule is. */
async function card(view, offset, { withFixes, withHover }) {
  const { doc } = view.state;
  const line = doc.lineAt(offset);
  const underlines = withFixes
    ? underlinesIn(view.state, line.from, line.to)
    : underlinesIn(view.state, offset, offset);
  const question = questionAt(doc, offset);
  const [about, offered] = await Promise.all([
    withHover && askQuietly("hover", question),
    underlines.length > 0 && askQuietly("fixes", question),
  ]);
  if (view.state.doc !== doc) return null;

  function apply({ edits }) {
    view.dispatch({ changes: edits.map((edit) => ({ ...rangeOf(doc, edit.range), insert: edit.newText })) });
    view.focus();
  }

  const parts = [
    ...underlines.map(({ message, severity }) => h(`p.said.${severity}`, message)),
    ...(offered?.fixes ?? []).map((fix) => h("button.fix", { onclick: () => apply(fix) }, fix.title)),
    ...(about?.hover ? [h("p.about", about.hover.contents.value)] : []),
  ];
  return parts.length ? h("div.card", parts) : null;
}

// A pointer that was left on the text must not bring up a card while one types.
let typing = false;
const hover = [
  EditorView.domEventObservers({ beforeinput: () => (typing = true), mousemove: () => (typing = false) }),
  hoverTooltip(
    async (view, pos) => {
      const dom = typing ? null : await card(view, pos, { withHover: true });
      return dom && { pos, create: () => ({ dom }) };
    },
    { hideOnChange: true, hoverTime: 500 },
  ),
];

const pin = StateEffect.define();
const pinned = StateField.define({
  create: () => null,
  update(tooltip, step) {
    const effect = step.effects.find((each) => each.is(pin));
    return effect ? effect.value : step.docChanged || step.selection ? null : tooltip;
  },
  provide: (field) => showTooltip.from(field),
});

function unpin(view) {
  if (!view.state.field(pinned)) return false;
  view.dispatch({ effects: pin.of(null) });
  view.focus();
  return true;
}

/** The same card at the cursor, for the keyboard. */
async function pinCard(view, contents, otherwise) {
  const pos = view.state.selection.main.head;
  const dom = (await card(view, pos, contents)) ?? h("div.card", h("p", otherwise));
  dom.role = "dialog";
  dom.onkeydown = (event) => {
    if (event.key === "Escape") unpin(view);
    const next = { ArrowDown: event.target.nextSibling, ArrowUp: event.target.previousSibling }[event.key];
    if (next !== undefined) event.preventDefault();
    next?.focus();
  };
  view.dispatch({ effects: pin.of({ pos: Math.min(pos, view.state.doc.length), create: () => ({ dom }) }) });
  requestAnimationFrame(() => dom.querySelector("button")?.focus({ preventScroll: true }));
}

export const offerFixes = (view) =>
  pinCard(view, { withFixes: true }, "There is nothing to fix on this line.");
const tellAbout = (view) => pinCard(view, { withHover: true }, "Put the cursor on a name or a rule.");
const languageData = [
  { autocomplete: complete, commentTokens: { line: "#" }, closeBrackets: { brackets: [] } },
];

export const assists = [
  EditorState.languageData.of(() => languageData),
  hover,
  pinned,
  Prec.high(
    keymap.of([
      { key: "Mod-.", run: (view) => Boolean(offerFixes(view)) },
      { key: "Mod-i", run: (view) => Boolean(tellAbout(view)) },
      { key: "Escape", run: unpin },
    ]),
  ),
];
