// What the parts of the page share. Each follows the keys that concern it.

export const state = {
  table: null, // its name, if there is one
  text: "", // in the editor
  saved: "", // the version to compare with
  changesSeen: 0, // goes up when the table changes, or a file that the rules name
  working: null, // the last text that could run; the views are about this one
  problem: null, // why the text does not run, or cannot be measured
  outline: null,
  figures: null,
  findings: null,
  decision: null, // the one that was chosen, if any
  measured: null, // the one that the views are about
  part: "held", // which rows count
  positive: null, // the class that a score looks for
  tab: "changes",
  line: 1, // of the cursor
  wantedLine: null,
  selection: { kind: "all", title: "All rows" },
  record: null,
  recordTitle: "",
};

const followers = [];

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const [keys, react] of followers) if (keys.some((key) => changed.includes(key))) react();
}

export function follow(keys, react) {
  followers.push([keys, react]);
}

export const MEASURING = ["working", "saved", "changesSeen", "decision", "part", "positive"];

export function measuring(text = state.working) {
  const { saved, decision, part, positive } = state;
  return { text, saved, decision, part, positive };
}

export const showLine = (line) => update({ wantedLine: { line } });
export const showRows = (selection, title) => update({ selection: { ...selection, title }, tab: "rows" });

export function openCase(record, recordTitle, decision) {
  const decided = state.outline?.decisions.some(({ name }) => name === decision); // it may be a LET
  update({ record, recordTitle, tab: "case", ...(decided && { decision, measured: decision }) });
}
